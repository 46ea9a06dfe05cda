package record

import "github.com/retrospan/retrospan/spans"

// A Source is one process's share of one file.
type Source struct {
	File    string
	Process *Process
	// What the process said of itself here: its version, and for etcd its member's name and id.
	Version, Member, MemberID string
}

// A Process is the program that wrote a record.
type Process struct {
	spans.Process
	// MemberID is an etcd member's id, in hex.
	MemberID string
	// Skew is how far its clock is ahead of the apiserver's, where that was measured.
	Skew int64
	// Moved is what was added to its times to take the skew out.
	Moved int64
	// ZoneAssumed is set when nothing showed the zone of its local clock.
	ZoneAssumed bool
	// Cluster is shared by the processes whose logs were found to belong together.
	Cluster int
}
