package envelope

import "strings"

// maxScalar is the limit on a YAML scalar that is folded over several lines.
const maxScalar = 1 << 20

// yamlScalar reads a line such as "textPayload: 'text'" or "- 'text'", with the lines that
// the text is folded over, as gcloud and Ansible print them. n is 0 for any other line.
func yamlScalar(text string) (scalar string, n int) {
	indent := 0
	for indent < len(text) && text[indent] == ' ' {
		indent++
	}
	open := indent
	for open < len(text) && open < indent+32 && isWordByte(text[open]) {
		open++
	}
	isValue := strings.HasPrefix(text[open:], ": '")
	isListItem := open == indent && strings.HasPrefix(text[open:], "- '")
	if !isValue && !isListItem {
		return "", 0
	}
	var out strings.Builder
	n = open + len(": '")
	for blank := 0; n < min(len(text), maxScalar); {
		end := lineEnd(text, n)
		line := strings.TrimSpace(text[n:end])
		first := out.Len() == 0
		switch {
		case line == "":
			blank++
		case !first && !strings.HasPrefix(text[n:], text[:indent]+" ") && line != "'":
			return "", 0
		case blank > 0:
			out.WriteString(strings.Repeat("\n", blank))
			blank = 0
		case !first:
			out.WriteByte(' ')
		}
		// A quote inside is doubled, so the last line ends in an odd number of them.
		quotes := len(line) - len(strings.TrimRight(line, "'"))
		if quotes%2 == 1 {
			out.WriteString(line[:len(line)-1])
			return strings.ReplaceAll(out.String(), "''", "'"), end
		}
		out.WriteString(line)
		n = end + 1
	}
	return "", 0
}
