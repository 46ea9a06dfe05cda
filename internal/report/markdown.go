package report

import (
	"regexp"
	"slices"
	"strings"
)

// bullets writes items as a Markdown bullet list. Markdown would renumber a numbered list that skips a stall.
func bullets(entries []item) string {
	var lines []string
	for _, entry := range entries {
		lead := "- "
		if entry.lead != "" {
			lead += "**" + strings.TrimSpace(entry.lead) + "** "
		}
		lines = append(lines, lead+inline(entry.text, "**"))
		for _, fact := range entry.facts {
			switch {
			case fact.Label == "":
				lines = append(lines, "  - "+inline(fact.Text, "**"))
			case len(fact.Text) == 1 && fact.Text[0].Role == roleLink:
				lines = append(lines, "  - [open in "+fact.Label+"](<"+fact.Text[0].Text+">)")
			default:
				lines = append(lines, "  - "+fact.Label+": "+inline(fact.Text, "**"))
			}
		}
	}
	return strings.Join(lines, "\n")
}

// inline writes a sentence as Markdown, with the given marker, such as **, around its emphasised parts.
func inline(s Sentence, stress string) string {
	var out strings.Builder
	for _, p := range s {
		switch p.Role {
		case roleStrong, roleAlarm:
			out.WriteString(stress + p.Text + stress)
		case roleLogged, roleCitation, roleVerbatim:
			out.WriteString(code(p.Text))
		case roleProse:
			out.WriteString(codeAmongWords(p.Text))
		default:
			out.WriteString(p.Text)
		}
	}
	return out.String()
}

// plainWord matches a word, a count or a duration that GitHub renders literally, even at the start of a line.
var plainWord = regexp.MustCompile(
	`^\(?(?:[A-Za-z]+(?:['-][A-Za-z]+)*\d?\)?|(?:\d+(?:[.,]\d+)*(?:[hmµn]?s|[hm%]))+\)?|` +
		`\d{1,6}(?:[.,]\d+)*|\d\dth)[,;:]?$`)

// codeAmongWords leaves plain words as they are, and sets each sequence of other words as inline code.
func codeAmongWords(text string) string {
	var out, others []string
	endCode := func() {
		if len(others) > 0 {
			out = append(out, code(strings.Join(others, " ")))
			others = nil
		}
	}
	for word := range strings.SplitSeq(text, " ") {
		if !plainWord.MatchString(word) {
			others = append(others, word)
			continue
		}
		endCode()
		out = append(out, word)
	}
	endCode()
	return strings.Join(slices.DeleteFunc(out, func(word string) bool { return word == "" }), " ")
}

func code(text string) string {
	if text == "" {
		return ""
	}
	ticks := fence(text, "`")
	if ticks != "`" {
		text = " " + text + " " // it may start or end with a backtick
	}
	return ticks + text + ticks
}

// fence lengthens a run of backticks until text has none as long.
func fence(text, ticks string) string {
	for strings.Contains(text, ticks) {
		ticks += "`"
	}
	return ticks
}
