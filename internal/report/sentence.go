package report

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/plain"
)

// A Sentence is wording that the formats share. Each styles and escapes its parts by role.
type Sentence []part

// A part is a stretch of a sentence with one role. It holds no control character. Its fields are exported for the HTML
// page.
type part struct {
	Text string `json:"text"`
	Role role   `json:"role,omitempty"`
}

type role string

const (
	roleStrong   role = "strong"
	roleAlarm    role = "alarm"
	roleLogged   role = "logged"   // text from a log, which may hold anything
	roleProse    role = "prose"    // our own words with names from a log among them
	roleCitation role = "citation" // a file and line, which is cut at its start because the end matters most
	roleVerbatim role = "command"  // what is copied whole, and so is never cut or wrapped
	roleLink     role = "link"
	// The rest only style what a terminal draws.
	roleFaint     role = "faint"
	roleBar       role = "bar"
	roleEtcdBar   role = "etcd bar"
	roleFailedBar role = "failed bar"
)

// longestText is how many columns of one text from a log are shown, which is more than any of our sentences takes.
const longestText = 400

func words(text string) Sentence  { return Sentence{{Text: text}} }
func strong(text string) Sentence { return Sentence{{text, roleStrong}} }
func alarm(text string) Sentence  { return Sentence{{text, roleAlarm}} }
func faint(text string) Sentence  { return Sentence{{text, roleFaint}} }
func logged(text string) Sentence { return Sentence{{Clip(plain.Text(text), longestText), roleLogged}} }
func prose(text string) Sentence  { return Sentence{{Clip(plain.Text(text), longestText), roleProse}} }

func verbatim(text string) Sentence { return Sentence{{plain.Text(text), roleVerbatim}} }

func cite(file string, line int) Sentence {
	return Sentence{{plain.Text(file) + ":" + strconv.Itoa(line), roleCitation}}
}

func number(n int) Sentence               { return words(plain.Number(n)) }
func length(d time.Duration) Sentence     { return words(plain.Duration(d)) }
func lasting(d time.Duration) Sentence    { return strong(plain.Duration(d)) }
func times(n int) Sentence                { return words(plain.Times(n)) }
func counted(n int, noun string) Sentence { return words(plain.Count(n, noun)) }

func alarming(n int, noun string) Sentence { return alarm(plain.Count(n, noun)) }

// onlyIf returns a sentence that applies, or else nil.
func onlyIf(applies bool, text Sentence) Sentence {
	if !applies {
		return nil
	}
	return text
}

// present leaves out the sentences that did not apply.
func present(all ...Sentence) []Sentence {
	return slices.DeleteFunc(all, func(text Sentence) bool { return text == nil })
}

// say replaces each {} of a pattern with a sentence.
func say(pattern string, fillings ...Sentence) Sentence { return Sentence{}.and(pattern, fillings...) }

// and appends a pattern to the sentence, with each {} replaced as in [say].
func (s Sentence) and(pattern string, fillings ...Sentence) Sentence {
	for i, text := range strings.Split(pattern, "{}") {
		if i > 0 {
			s = append(s, fillings[i-1]...)
		}
		if text != "" {
			s = append(s, part{Text: text})
		}
	}
	return s
}

// andIf is [Sentence.and] for what may not apply.
func (s Sentence) andIf(applies bool, pattern string, fillings ...Sentence) Sentence {
	return append(s, onlyIf(applies, say(pattern, fillings...))...)
}

// list names the first n items and counts the rest.
func list[T any](items []T, n int, name func(T) Sentence) Sentence {
	var s Sentence
	for i, item := range analysis.First(items, n) {
		s = append(s.andIf(i > 0, ", "), name(item)...)
	}
	return s.andIf(len(items) > n, " and {} more", number(len(items)-n))
}

// commas joins the sentences that apply with commas.
func commas(parts ...Sentence) Sentence {
	parts = present(parts...)
	return list(parts, len(parts), func(part Sentence) Sentence { return part })
}

func (s Sentence) String() string {
	if len(s) == 1 {
		return s[0].Text
	}
	var out strings.Builder
	for _, p := range s {
		out.WriteString(p.Text)
	}
	return out.String()
}
