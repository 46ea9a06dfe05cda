package tree

import (
	"math"
	"net"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/internal/attrlist"
)

// addFields adds logged fields as typed attributes: under a stable semantic-convention
// name where there is one, and otherwise as logged. Of two with one name the first is kept.
func addFields(attrs *attrlist.List, fields record.Fields) {
	for field := range fields.All() {
		switch {
		case fieldKeys[field.Name] != nil:
			addField(attrs, fieldKeys[field.Name], field.Name, field.Value)
		// A log must not be able to pass its own text for one of our attributes.
		case field.Logged != "" && !strings.HasPrefix(field.Logged, "retrospan."):
			addField(attrs, attrlist.NewKey(attribute.Key(field.Logged)), field.Name, field.Value)
		}
	}
}

// fieldKeys has the key of each listed field. It is nil for unlisted fields and for notes.
var fieldKeys = func() [math.MaxUint8 + 1]*attrlist.Key {
	// These fields are logged in the form that OpenTelemetry's attributes ask for, so their values need no conversion.
	keys := [math.MaxUint8 + 1]*attrlist.Key{
		record.FieldURL:       urlPathKey,
		record.FieldQuery:     attrlist.NewKey(semconv.URLQueryKey),
		record.FieldUserAgent: attrlist.NewKey(semconv.UserAgentOriginalKey),
		record.FieldClient:    clientAddressKey,
		record.FieldMethod:    httpMethodKey,
		record.FieldCode:      attrlist.NewKey(semconv.HTTPResponseStatusCodeKey),
		record.FieldUser:      attrlist.NewKey(semconv.UserNameKey),
	}
	for name := record.OtherField; !name.IsNote(); name++ {
		if keys[name] == nil && name.Logged() != "" {
			keys[name] = attrlist.NewKey(attribute.Key(name.Logged()))
		}
	}
	return keys
}()

func addField(attrs *attrlist.List, key *attrlist.Key, name record.FieldName, value string) {
	switch {
	case name == record.FieldRemote:
		addRemote(attrs, value)
	case name == record.FieldProtocol:
		version := strings.Replace(strings.TrimPrefix(value, "HTTP/"), "2.0", "2", 1)
		attrs.AddString(httpVersionKey, version)
	case name == record.FieldVerb:
		attrs.AddString(key, value)
		attrs.AddIfKnown(httpMethodKey, httpMethod(value))
	case name.Type() == record.AsText:
		attrs.AddString(key, value)
	case name.Type() == record.AsDuration:
		addDuration(attrs, key, value)
	default:
		addAsItLooks(attrs, key, value)
	}
}

func addRemote(attrs *attrlist.List, address string) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host = address
	}
	attrs.AddString(clientAddressKey, host)
	if number := logtime.Digits(port); number >= 0 {
		attrs.AddInt(clientPortKey, int64(number))
	}
}

// addAsItLooks adds a bool, an integer or a string, according to the value's text. A number with a leading zero stays a
// string, to keep the zero.
func addAsItLooks(attrs *attrlist.List, key *attrlist.Key, value string) {
	switch {
	case value == "true", value == "false":
		attrs.AddBool(key, value == "true")
		return
	case value == "0", value != "" && (value[0] == '-' || value[0] > '0' && value[0] <= '9'):
		n, err := strconv.ParseInt(value, 10, 64)
		if err == nil {
			attrs.AddInt(key, n)
			return
		}
	}
	attrs.AddString(key, value)
}

// addDuration adds a duration in seconds, or else the text as it was logged.
func addDuration(attrs *attrlist.List, key *attrlist.Key, value string) {
	length, isDuration := logtime.Duration(value)
	if !isDuration {
		length, isDuration = logtime.Seconds(value)
	}
	if isDuration {
		attrs.AddFloat(key, length.Seconds())
	} else {
		attrs.AddString(key, value)
	}
}

// httpMethod returns the HTTP method for a verb as a Trace[N] block (upper case) or an audit event logs it, or "".
func httpMethod(verb string) string {
	switch verb {
	case "GET", "LIST", "WATCH", "get", "list":
		return "GET"
	case "POST", "create", "post":
		return "POST"
	case "PUT", "update":
		return "PUT"
	case "PATCH", "APPLY", "patch":
		return "PATCH"
	case "DELETE", "delete", "deletecollection":
		return "DELETE"
	}
	return ""
}
