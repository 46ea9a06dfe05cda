package diagnose

import (
	"github.com/retrospan/retrospan/convert/internal/advice"
	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/spans"
)

// A rule is all that is known of how one cause shows and what it does.
type rule struct {
	cause spans.Cause
	clues []clue
	// holds says which waits the cause can delay.
	holds path
	// bringsOn lists the causes whose symptoms this cause can produce, so that those are not reported by themselves.
	bringsOn []spans.Cause
	// lookAlikes lists the causes that remain candidates as long as this one is not proved.
	lookAlikes []spans.Cause
	// staysUntilMended is set if the cause does not pass by itself, as with a full disk.
	staysUntilMended bool
}

// A strength is how strongly a fact points to a cause.
type strength uint8

const (
	// A fact that only hints at a cause counts where nothing else explains it.
	hints strength = iota
	// A fact that suggests a cause has no likelier reason, and one that proves it has no other. One that closes a
	// cause shows that it has ended.
	suggests
	proves
	closes
)

// anyLine is the kind of a clue that fits any log line with a certain error, whatever else the line is.
const anyLine = record.NoEvent

// A clue describes the facts that are evidence for a cause, or that show its end.
type clue struct {
	kind   record.EventKind
	reason record.Reason
	when   func(*evidence.Fact) bool
	is     strength
	in     location
	// says is the sentence that users see as the reason. It may hold {length} of the cited line, and the fact's {time},
	// {number}, {subject}, {detail}, {error}, {about} and {writer}.
	says string
	// lookAlikes replaces the rule's, if it is set.
	lookAlikes []spans.Cause
	// detail picks the advice, where the cause has several forms.
	detail advice.Detail
	// lasts is how long the cause stays in force after such a fact, if another follows or closes it.
	// With 0, it is in force only for the time that the fact tells of.
	lasts int64
	// alone says when such facts are worth reporting though nobody waited.
	alone notability
	// fails is set if each such fact is a request, a call or a start that failed.
	fails bool
	// planned is set if such a fact always follows from a deliberate action, such as a defragmentation.
	planned bool
	// blamesWriter is set if each process that logs such a fact is at fault, though the whole cluster is held up.
	blamesWriter bool
}

// A notability says how often a sort of fact must occur to be reported when no request waited.
type notability uint8

const (
	never notability = iota
	once
	// repeated is for facts that a healthy cluster may log for a moment. They count only if they recur.
	repeated
	// lasting is for facts that a healthy cluster logs whenever a component starts. They count only if they go on.
	lasting
	// picked is for the weakest facts. They count only in a few pasted lines that show nothing else.
	picked
)

// isMetBy reports whether an episode has enough facts, over enough time, to be reported. It asks less of an excerpt,
// whose lines someone has picked, and of lines that have no date.
func (n notability) isMetBy(e *episode, isExcerpt bool) bool {
	switch {
	case n == never:
		return false
	case n == once || e.End <= 0:
		return true
	case isExcerpt:
		return n == repeated || len(e.matches) >= evidence.Repeated
	case n == repeated:
		return len(e.matches) >= evidence.Repeated && e.Length() >= evidence.LastingFailures
	default:
		return len(e.matches) >= evidence.ManyFailures && e.Length() >= evidence.QuickRestart
	}
}

func (c *clue) fits(fact *evidence.Fact) bool {
	return (c.kind == anyLine || c.kind == fact.Kind) && (c.reason == record.NoReason || c.reason == fact.Reason) &&
		(c.when == nil || c.when(fact))
}

// A location says which process a fact blames.
type location uint8

const (
	// By default, the cause is in the process that an inference is about, or else the one that wrote the line.
	_ location = iota
	// member and apiserver are like the default, but accept only the facts about that sort of process.
	member
	apiserver
	// peer is the member that the line names.
	peer
	// memberOnNode is the etcd member on the node that logged the line. It is for the kernel's and the kubelet's lines,
	// which say nothing of a member elsewhere.
	memberOnNode
	subject
	everywhere
)

// locate returns the scope of a fact, and whether the clue applies there.
func (c *clue) locate(frame *evidence.Timeframe, fact *evidence.Fact) (_ scope, applies bool) {
	about := fact.About
	if !fact.IsInferred() {
		about = fact.Process()
	}
	switch c.in {
	case member:
		return scope{process: about}, about == nil || about.Component == record.Etcd
	case apiserver:
		return scope{process: about}, about != nil && about.Component != record.Etcd
	case peer:
		if known := frame.Member(fact.Peer); known != nil {
			return scope{process: known}, true
		}
		return scope{name: fact.Peer}, true
	case memberOnNode:
		return scope{process: frame.MemberOn(fact.Process().Node)}, frame.MayHostMember(fact.Process().Node)
	case subject:
		return scope{name: fact.Subject}, true
	case everywhere:
		return scope{}, true
	default:
		return scope{process: about}, true
	}
}
