// Package advice says what to do about a cause, in commands that fit the cluster.
//
// The table in causes.go has a row for each cause. The commands that differ between distributions are in
// commands.go, and the PromQL is in queries.go.
package advice

import (
	"slices"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/cluster"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/spans"
)

// A Case is what the logs show of one stall or condition. Whatever they do not show is left zero.
type Case struct {
	Cluster *cluster.Model
	// AtFault are the processes at fault.
	AtFault []*record.Process
	// Culprit is the client that caused the load, or that throttled itself.
	Culprit string
	// Subject is what the cause is about: a webhook, a resource, an API service, a host's name, or a member
	// that has no log in the bundle.
	Subject string
	// Reason is what the text of the failures proves.
	Reason record.Reason
	Detail Detail
	// Candidates are the causes that the logs do not rule out. A check for each is advised after the main cause's
	// advice.
	Candidates []spans.Cause
	// Over is set if the logs show the end: the member is back, the alarm is cleared.
	Over bool
	// Planned is set if the stall or condition began with deliberate work, such as a rollout.
	Planned bool
}

// A Detail tells apart the forms of one cause that call for different advice.
type Detail uint8

// These forms of a cause have advice of their own.
const (
	NoDetail      Detail = iota
	ShortOfMemory        // a starved process waited for its pages, and not for a CPU
	SlowAdmission        // the apiserver's own time went to admission plugins
	SlowEncoding         // the apiserver's own time went to encoding responses
	ManyLogins           // etcd was flooded with logins, and not with writes
	LoneLeader           // the cause is unknown, and only the holder of a lease failed
)

// For returns what to do about a cause. The first advice is the check that would confirm it.
func For(cause spans.Cause, c Case) []spans.Advice {
	advice := c.advise(cause)
	for _, candidate := range c.Candidates {
		if candidate == cause {
			continue
		}
		// The subject and the culprit belong to the main cause, and would be wrong in a candidate's advice.
		other := Case{Cluster: c.Cluster, AtFault: c.AtFault, Over: c.Over}
		checks := other.advise(candidate)
		if len(checks) > 0 && !slices.Contains(advice, checks[0]) {
			advice = append(advice, checks[0])
		}
	}
	return advice
}

func (c *Case) advise(cause spans.Cause) []spans.Advice {
	if cause.Family() == spans.CauseEtcd && !c.hasEtcd() {
		cause = spans.CauseDatastore
	}
	steps := table[cause]
	advice := make([]spans.Advice, 0, len(steps))
	for _, step := range steps {
		next := step(c)
		if next.Text != "" {
			advice = append(advice, next)
		}
	}
	return slices.Clip(advice)
}

// A step gives one piece of advice, or the zero value where it does not apply.
type step func(*Case) spans.Advice

// onNodes stands in a step's text for words such as " on cp1", which are left out if no node is at fault.
const onNodes = "{on}"

// say is a step with a fixed command, which may be empty.
func say(text, command string) step {
	return sayWith(text, func(*Case) string { return command })
}

// sayWith is a step whose command depends on the case.
func sayWith(text string, command func(*Case) string) step {
	before, after, namesNodes := strings.Cut(text, onNodes)
	return func(c *Case) spans.Advice {
		if !namesNodes {
			return spans.Advice{Text: text, Command: command(c)}
		}
		return spans.Advice{Text: before + c.on() + after, Command: command(c)}
	}
}

// either returns a step that gives the first step's advice if the test holds, and otherwise the second's.
func either(test func(*Case) bool, then, otherwise step) step {
	return func(c *Case) spans.Advice {
		if test(c) {
			return then(c)
		}
		return otherwise(c)
	}
}

func when(test func(*Case) bool, then step) step { return either(test, then, nothing) }

func unless(test func(*Case) bool, then step) step { return either(test, nothing, then) }

func nothing(*Case) spans.Advice { return spans.Advice{} }

func isOver(c *Case) bool { return c.Over }

func isPlanned(c *Case) bool { return c.Planned }

// isManaged reports whether cluster operators restart the control plane, as on OpenShift, so that advice on the order
// or pace of restarts is of no use.
func isManaged(c *Case) bool { return c.distribution() == cluster.OpenShift }

func shows(detail Detail) func(*Case) bool {
	return func(c *Case) bool { return c.Detail == detail }
}

func failsWith(reasons ...record.Reason) func(*Case) bool {
	return func(c *Case) bool { return slices.Contains(reasons, c.Reason) }
}

func blames(component record.Component) func(*Case) bool {
	return func(c *Case) bool { return len(c.AtFault) > 0 && c.AtFault[0].Component == component }
}

func (c *Case) on() string {
	const most = 3
	var nodes []string
	for _, process := range c.AtFault {
		if process.Node != "" {
			nodes = append(nodes, process.Node)
		}
	}
	slices.Sort(nodes)
	nodes = slices.Compact(nodes)
	if len(nodes) == 0 || len(nodes) > most {
		return ""
	}
	return " on " + strings.Join(nodes, ", ")
}

// first returns the first of the processes at fault, or nil.
func (c *Case) first() *record.Process {
	if len(c.AtFault) == 0 {
		return nil
	}
	return c.AtFault[0]
}

func (c *Case) distribution() cluster.Distribution {
	if c.Cluster == nil {
		return ""
	}
	return c.Cluster.Distribution
}

func (c *Case) datastore() cluster.Datastore {
	if c.Cluster == nil {
		return cluster.UnknownDatastore
	}
	return c.Cluster.Datastore(c.first())
}

func (c *Case) hasEtcd() bool { return c.datastore() != cluster.Kine && !c.hasDqlite() }

func (c *Case) hasDqlite() bool { return c.datastore() == cluster.Dqlite }

// blamed returns the component's process that is at fault, or nil.
func (c *Case) blamed(component record.Component) *record.Process {
	for _, process := range c.AtFault {
		if process.Component == component {
			return process
		}
	}
	return nil
}

// peers returns the control plane's members or apiservers.
func (c *Case) peers(component record.Component) []*record.Process {
	switch {
	case c.Cluster == nil:
		return nil
	case component == record.Etcd:
		return c.Cluster.Members(c.first())
	case component == record.APIServer:
		return c.Cluster.APIServers(c.first())
	default:
		return nil
	}
}

// example returns a process that shows how the cluster runs a component: the one at fault, or any. It may be nil.
func (c *Case) example(component record.Component) *record.Process {
	blamed := c.blamed(component)
	if blamed != nil {
		return blamed
	}
	peers := c.peers(component)
	if len(peers) == 0 {
		return nil
	}
	return peers[0]
}
