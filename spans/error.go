package spans

import "time"

// An ErrorGroup is the fatal or repeated errors that one process logged from one place in its source.
type ErrorGroup struct {
	*Process
	Count int `json:"count"`
	// First and Last are zero if the lines have no date.
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
	// Fatal is set if the process ends with this error.
	Fatal bool `json:"fatal"`
	// Text is the message of the line that File and Line cite.
	Text string `json:"text"`
	File string `json:"file"`
	Line int    `json:"line"`
}
