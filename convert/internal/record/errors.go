package record

import (
	"github.com/retrospan/retrospan/convert/internal/logtime"
	"github.com/retrospan/retrospan/convert/internal/secret"
)

// An ErrorSite is what the error lines of one group have in common.
type ErrorSite struct {
	Source *Source
	// Caller is the file and line in the program's source, or else the message's first words.
	Caller secret.Text
	// Reason keeps apart the different failures that one line of a library reports.
	Reason Reason
	// Fatal is set if the process ends with the error.
	Fatal bool
}

// An ErrorGroup is the error lines of one site.
type ErrorGroup struct {
	ErrorSite
	Count int
	// First and Last are the stamps of its first and last dated lines, as they were printed.
	First, Last logtime.Stamp
	// Line and Text are the number and the text of the group's first line.
	Line int
	Text secret.Text
}

// These are the limits on [ErrorGroups]. A program has far fewer sites that fail in one run, so only made-up input
// reaches them.
const (
	maxErrorGroups         = 8192
	maxErrorGroupsOfSource = 256
)

// ErrorGroups holds groups in the order of their first lines, up to a limit. The zero value is empty.
type ErrorGroups struct {
	List     []*ErrorGroup
	bySite   map[ErrorSite]*ErrorGroup
	bySource map[*Source]int
}

// Find returns the group of a site, or nil.
func (g *ErrorGroups) Find(site ErrorSite) *ErrorGroup { return g.bySite[site] }

// Add merges a group of later lines into the group of the same site. Past the limits, a new site is left out.
func (g *ErrorGroups) Add(later ErrorGroup) {
	group := g.bySite[later.ErrorSite]
	if group != nil {
		group.Count += later.Count
		if group.First.Quality == logtime.None {
			group.First = later.First
		}
		if later.Last.Quality != logtime.None {
			group.Last = later.Last
		}
		return
	}
	// A fatal error is the last that a process logs, so half of each limit is reserved for fatal errors.
	divisor := 2
	if later.Fatal {
		divisor = 1
	}
	if len(g.List) >= maxErrorGroups/divisor || g.bySource[later.Source] >= maxErrorGroupsOfSource/divisor {
		return
	}
	if g.bySite == nil {
		g.bySite, g.bySource = map[ErrorSite]*ErrorGroup{}, map[*Source]int{}
	}
	group = new(later)
	g.List = append(g.List, group)
	g.bySite[later.ErrorSite] = group
	g.bySource[later.Source]++
}
