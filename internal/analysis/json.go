package analysis

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/spans"
)

// WriteJSON writes one of the documents that docs/schema.json describes. It holds few stalls at a time.
func WriteJSON[T *Report | *Comparison | *Timeline | *Detail | *List](w io.Writer, document T) error {
	encoder := jsontext.NewEncoder(plain.JSONWriter{Writer: w},
		jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true), jsontext.EscapeForHTML(true))
	return json.MarshalEncode(encoder, document, json.WithMarshalers(marshalers), json.Deterministic(true))
}

// timeLayout has nine decimals always, so that instants sort as text.
const timeLayout = "2006-01-02T15:04:05.000000000Z"

var marshalers = json.JoinMarshalers(
	writeAs(func(t time.Time) jsontext.Token {
		return unless(t.IsZero(), jsontext.String(t.UTC().Format(timeLayout)))
	}),
	writeAs(func(d time.Duration) jsontext.Token { return jsontext.Float(Seconds(d)) }),
	writeAs(func(n int) jsontext.Token { return unless(n == None, jsontext.Int(int64(n))) }),
	writeAs(func(name Optional) jsontext.Token { return unless(name == "", jsontext.String(string(name))) }),
	writeAs(func(cause spans.Cause) jsontext.Token { return unless(cause == "", jsontext.String(string(cause))) }),
	writeAs(func(err *error) jsontext.Token { return jsontext.String((*err).Error()) }),
	json.MarshalToFunc(func(out *jsontext.Encoder, c *Condition) error {
		type fields Condition // a type of its own, so that marshalling it does not call this function again
		return json.MarshalEncode(out, (*fields)(c.Whole()))
	}),
	json.MarshalToFunc(func(out *jsontext.Encoder, stalls Stalls) error {
		err := out.WriteToken(jsontext.BeginArray)
		for i := 0; i < stalls.Len && err == nil; i++ {
			err = json.MarshalEncode(out, stalls.At(i))
		}
		return cmp.Or(err, out.WriteToken(jsontext.EndArray))
	}),
)

func writeAs[T any](token func(T) jsontext.Token) *json.Marshalers {
	return json.MarshalToFunc(func(out *jsontext.Encoder, value T) error { return out.WriteToken(token(value)) })
}

func unless(isNull bool, token jsontext.Token) jsontext.Token {
	if isNull {
		return jsontext.Null
	}
	return token
}

// Unmarshalers read the values that [WriteJSON] encodes in a special way, such as durations as seconds and [None] as
// null.
var Unmarshalers = json.JoinUnmarshalers(
	readAs(FromSeconds),
	readAs(errors.New),
	readAs(func(n *int64) int { return int(*cmp.Or(n, new(int64(None)))) }),
	readAs(func(stalls []*Stall) Stalls { return Stalls{Len: len(stalls), Held: stalls} }),
)

func readAs[Written, T any](convert func(Written) T) *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(in *jsontext.Decoder, value *T) error {
		var written Written
		err := json.UnmarshalDecode(in, &written)
		*value = convert(written)
		return err
	})
}

var savedStart = regexp.MustCompile(`\A\s*\{\s*"version":\s*\d+,\s*"verdict":`)

// IsSaved reports whether a file that starts with head is a JSON summary, of any release.
func IsSaved(head []byte) bool { return savedStart.Match(head) }

// ReadSaved reads a JSON summary.
func ReadSaved(in io.Reader) (*Report, error) {
	r := new(Report)
	if err := json.UnmarshalRead(in, r, json.WithUnmarshalers(Unmarshalers)); err != nil {
		return nil, err
	}
	if r.Version != 1 {
		return nil, fmt.Errorf("it has version %d, which takes a newer retrospan", r.Version)
	}
	isEmpty := func(event spans.Event) bool { return event.Process == nil }
	if slices.Contains(r.Stalls.Held, nil) || slices.ContainsFunc(r.Events, isEmpty) {
		return nil, errors.New("one of its stalls or events has lost its keys")
	}
	r.lacks = map[string]bool{"conditions": r.Conditions == nil, "events": r.Events == nil, "clients": r.Clients == nil}
	periods := map[spans.Cause][]interval.Interval{}
	for _, stall := range r.Stalls.All {
		periods[stall.Cause] = append(periods[stall.Cause], Between(stall.Start, stall.End))
	}
	for i, total := range r.Causes {
		r.Causes[i].Periods = interval.Union(periods[total.Cause])
		r.StalledTime = interval.Union(append(r.StalledTime, r.Causes[i].Periods...))
	}
	r.Input.defaultServices()
	return r, nil
}
