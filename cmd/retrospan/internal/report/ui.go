package report

import (
	"errors"
	"net/url"
	"strings"

	"go.opentelemetry.io/otel/trace"
)

// A UI is the address of a Jaeger UI, or empty. It is safe to put in any format as it is.
type UI string

// UnmarshalText reads an http or https address. One with no scheme is http.
func (u *UI) UnmarshalText(text []byte) error {
	address := string(text)
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	parsed, err := url.Parse(address)
	switch {
	case err != nil, parsed.Scheme != "http" && parsed.Scheme != "https", parsed.Hostname() == "",
		strings.ContainsAny(parsed.Host, `<>"`), strings.ContainsAny(address, "?#"):
		return errors.New("want the address of Jaeger's UI, such as http://localhost:16686")
	case parsed.User != nil:
		return errors.New("leave the user and password out of the address: reports get passed around")
	}
	*u = UI(strings.TrimRight(parsed.String(), "/"))
	return nil
}

func (u UI) trace(id trace.TraceID) string {
	if u == "" {
		return ""
	}
	return string(u) + "/trace/" + id.String()
}
