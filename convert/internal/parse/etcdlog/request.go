package etcdlog

import (
	"strconv"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/convert/internal/secret"
)

// redacted stands for a string that may be a token or a stored value.
const redacted = `"` + secret.Redacted + `"`

// A request is the fields that joining and diagnosis need from the protobuf text of an etcd request or response.
type request struct {
	operation                     string // the first field after the header: txn, put, lease_grant…
	id                            uint64
	key, rangeEnd                 string
	limit, countOnly, modRevision string
	keys, size                    string // the number of keys in a response, and its size
	compares, puts, deletes       bool
}

func (r *request) txnOp() record.Op {
	switch {
	case r.puts && r.modRevision == "0":
		return record.OpCreate
	case r.puts:
		return record.OpUpdate
	case r.deletes:
		return record.OpDelete
	}
	return record.OpTxn
}

// read parses protobuf text into an empty request. It returns the text with its secrets removed.
//
// etcd 3.3.1 to 3.3.7 print whole values, and every version prints auth tokens. So a
// string is kept only under a name that is known to be harmless.
func (r *request) read(text string) (safe string) {
	var out strings.Builder
	copied, depth := 0, 0
	name := ""
	for at := 0; at < len(text); {
		start := at
		switch text[at] {
		case ' ', ':':
			at++
		case '<', '{':
			if depth == 0 && name != "header" && r.operation == "" {
				r.operation = name
			}
			r.compares = r.compares || name == "compare" || name == "success"
			r.puts = r.puts || name == "request_put"
			r.deletes = r.deletes || name == "request_delete_range"
			at, depth, name = at+1, depth+1, ""
		case '>', '}':
			at, depth, name = at+1, depth-1, ""
		case '"':
			value, n := envelope.Unescape(text[at+1:])
			at += 1 + n
			if harmless(name) {
				r.set(name, value)
			} else {
				out.WriteString(text[copied:start] + redacted)
				copied = at
			}
			name = ""
		default:
			for at < len(text) && !isSeparator[text[at]] {
				at++
			}
			word := text[start:at]
			switch {
			case at < len(text) && text[at] == ':':
				name, at = word, at+1
			case name == "":
				name = word
			default:
				r.set(name, word)
				name = ""
			}
		}
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}

var isSeparator = [256]bool{' ': true, ':': true, '<': true, '>': true, '{': true, '}': true, '"': true}

func harmless(name string) bool {
	switch name {
	case "key", "range_end", "username", "name", "user", "role", "Method", "Path":
		return true
	}
	return false
}

// set keeps the first value of each field: a transaction names its key in its comparison.
func (r *request) set(name, value string) {
	var field *string
	switch name {
	case "key":
		field = &r.key
	case "range_end":
		field = &r.rangeEnd
	case "limit":
		field = &r.limit
	case "count_only":
		field = &r.countOnly
	case "mod_revision":
		field = &r.modRevision
	case "range_response_count":
		field = &r.keys
	case "size":
		field = &r.size
	case "ID":
		if r.id == 0 && r.operation == "" {
			r.id, _ = strconv.ParseUint(value, 10, 64)
		}
		return
	default:
		return
	}
	if *field == "" {
		*field = value
	}
}
