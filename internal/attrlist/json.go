package attrlist

import (
	"strconv"

	"github.com/retrospan/retrospan/internal/jsonout"
)

// AppendJSON appends each attribute as OTLP JSON, with a comma before it.
//
// Constant text is appended in pieces of at most 16 bytes, which the compiler copies without a call.
func (l *List) AppendJSON(out []byte) []byte {
	for list, at := l.view(), 0; at < len(list); {
		isPlain := l.escapeFrom == 0 || at+1 < int(l.escapeFrom)
		pairStart, pairEnd := content(list, at)
		keyStart, keyEnd := content(list, pairStart)
		valueStart, _ := content(list, keyEnd)
		key, value := list[keyStart:keyEnd], value(list[valueStart:pairEnd])
		at = pairEnd

		out = append(out, `,{"key":"`...)
		if isPlain {
			out = append(out, key...)
		} else {
			out = jsonout.AppendText(out, key)
		}
		out = append(out, `","value":{"`...)
		switch value[0] {
		case intTag:
			out = append(jsonout.AppendInt(append(out, `intValue":"`...), value.int()), '"')
		case boolTag:
			out = strconv.AppendBool(append(out, `boolValue":`...), value.bool())
		case floatTag:
			out = jsonout.AppendFloat(append(out, `doubleValue":`...), value.float())
		case arrayTag:
			out = appendArray(out, value.strings())
		default:
			out = append(out, `stringValue":"`...)
			if isPlain {
				out = append(out, value.text()...)
			} else {
				out = jsonout.AppendText(out, value.text())
			}
			out = append(out, '"')
		}
		out = append(out, `}}`...)
	}
	return out
}

func appendArray(out []byte, texts []string) []byte {
	out = append(out, `arrayValue":{"values":[`...)
	for i, text := range texts {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(jsonout.AppendText(append(out, `{"stringValue":"`...), text), `"}`...)
	}
	return append(out, `]}`...)
}
