package convert

import (
	"slices"
	"time"

	"github.com/retrospan/retrospan/spans"
)

// An Account says what became of the input. The filter changes only Kept, Filtered and Covered.
type Account struct {
	Files []File `json:"files"`
	// Traces counts the Trace[N] blocks and trace[N] records that were converted.
	Traces int `json:"traces"`
	// Companions counts etcd's slow records that are not traces, such as slow applies. AuditEvents counts the slow
	// requests of audit logs.
	Companions  int `json:"other_etcd_records"`
	AuditEvents int `json:"audit_events"`
	// RequestLines counts the slow requests of request logs, and KineRecords kine's statements and compactions.
	RequestLines int `json:"request_lines"`
	KineRecords  int `json:"kine_records"`
	// Events counts the log lines that tell of an event, such as a lost lease, before repeats are merged.
	Events     int `json:"events"`
	Duplicates int `json:"duplicates"`
	// Damaged counts cut records, those kept as incomplete spans included.
	// Damage lists the first thousand of them.
	Damaged int      `json:"damaged"`
	Damage  []Damage `json:"damage"`
	// LeftOut counts whole records that could not be placed in time. A note says why.
	LeftOut int `json:"left_out"`
	// Incomplete counts the cut records that still have their name, start and duration.
	Incomplete int `json:"-"`
	// Joined, Ambiguous and Alone count etcd's traces and kine's statements: those placed under a request, those that
	// fit several requests and are only linked from them, and the rest.
	Joined    int     `json:"joined"`
	Ambiguous int     `json:"ambiguous"`
	Alone     int     `json:"alone"`
	Clocks    []Clock `json:"clocks"`
	// Kept and Filtered count span trees, without those of stalls.
	Kept     int `json:"kept"`
	Filtered int `json:"filtered"`
	// Covered is the time for which there are logs, quiet stretches included. It is 0 if they do not show it.
	// If there are logs of etcd, kine or an apiserver, only those count.
	Covered time.Duration `json:"covered_seconds"`
	// Redacted is set when the names here and in the traces are pseudonyms.
	Redacted bool `json:"redacted,omitzero"`
	// Notes say what was assumed or corrected, and why nothing was found, a line each.
	Notes []string `json:"notes"`
}

// A File is one file of the bundle, and what it was taken for.
type File struct {
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"` // after decompression
	// Logs names the services whose log the file holds, and "audit".
	Logs    []string `json:"logs"`
	Records int      `json:"records"`
	Events  int      `json:"-"` // how many of its lines report an event
	// Skipped says why the file was passed over unread, such as "binary".
	Skipped string `json:"skipped,omitempty"`
	// OwnOutput is true for a file that was passed over because retrospan wrote it.
	OwnOutput bool `json:"-"`
	// Program is the program that the file's path suggests, such as "etcd". It may be empty.
	Program string `json:"-"`
	// MissingTarget is where a symbolic link leads, if that is not in the bundle. Links are not followed.
	MissingTarget string `json:"link_to,omitempty"`
	// Err says why the file could not be read to its end.
	Err error `json:"error,omitzero"`
}

// Damage is a record that was cut or is malformed.
type Damage struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Reason string `json:"reason"`
	// OverLimit is true for a record that is too large or too deep to read, and false for one that is cut or malformed.
	OverLimit bool `json:"-"`
}

// A Clock is how far an etcd member's clock is ahead of an apiserver's.
type Clock struct {
	APIServer *spans.Process `json:"apiserver"`
	Member    *spans.Process `json:"member"`
	// Offset includes the network's one-way delay, which the logs cannot tell from skew.
	Offset time.Duration `json:"offset_seconds"`
	Spread time.Duration `json:"spread_seconds"`
	Pairs  int           `json:"calls"` // the unambiguous calls that it was measured on
}

// Recognised reports whether any file looked like an etcd or Kubernetes log.
func (a *Account) Recognised() bool {
	for _, file := range a.Files {
		if len(file.Logs) > 0 {
			return true
		}
	}
	return false
}

// HasLog reports whether any file holds the log of this service.
func (a *Account) HasLog(service string) bool {
	return slices.ContainsFunc(a.Files, func(file File) bool { return slices.Contains(file.Logs, service) })
}

// UnreadLinks returns the links that lead outside the bundle. Those named like a known program's log come first.
func (a *Account) UnreadLinks() []File {
	var named, others []File
	for _, file := range a.Files {
		switch {
		case file.MissingTarget == "":
		case file.Program != "":
			named = append(named, file)
		default:
			others = append(others, file)
		}
	}
	return append(named, others...)
}

// Unreadable returns the files that could not be read to their end.
func (a *Account) Unreadable() []File {
	var files []File
	for _, file := range a.Files {
		if file.Err != nil {
			files = append(files, file)
		}
	}
	return files
}
