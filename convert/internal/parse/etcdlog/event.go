package etcdlog

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/parse"
	"github.com/retrospan/retrospan/convert/internal/record"
)

// raft starts a message with the id of the member that writes it.
const idPattern = `([0-9a-f]{8,16}) (?:\[term \d+\] )?`

var (
	idThenMessage = regexp.MustCompile(`^` + idPattern)
	// loggerThenID finds the member id before a cue in a text log. The logger's or program's name must precede it,
	// which tells it from other hex words.
	loggerThenID = regexp.MustCompile(`(?:raft|etcd).*[ \t"]` + idPattern + `$`)
)

// longestProse limits the text that is read of an unstructured message. It fits a sentence with two URLs and an error.
const longestProse = 600

// event parses a message that has one of the [wordings], and reports whether e is one.
func (p *Parser) event(e *entry) bool {
	e.takeLeadingID()
	e.Native = e.namesEtcd()
	if e.Cue != "" {
		e.Prose = e.Text[:min(len(e.Text), longestProse)]
	}
	if !e.HasFields() {
		e.Set(isProse, "true")
	}
	row := wordings.Match(&e.Entry)
	if row == nil {
		p.seeMemberID(e)
		// Claim any etcd line that has no error, since no other parser could use it.
		return e.Cue == "" && !e.Fields.Cut && e.Fields.Get("error") == "" && e.IsEtcds()
	}
	isSpan := row.Kind.IsWork() && row.Length != ""
	if e.Klog && !isSpan && row.Kind != record.NoEvent {
		return false // etcd does not log with klog, so a line with a klog header is from a program that quotes etcd.
	}
	if _, timed := e.Duration(row.Length); isSpan && !timed {
		// Some versions print these messages with no length, which is no damage.
		if e.Fields.Cut {
			p.damaged(e, record.Background, row.Kind.String())
		}
		return e.Fields.Cut
	}
	if row.Needs == leadingID && row.Peer != leadingID {
		e.Set(ownID, e.Get(leadingID))
	}
	p.seeMemberID(e)
	event, isEvent := row.Read(p, &e.Entry)
	// A fatal line is an event already. It also counts as a disk error only if its error gives no known reason.
	isRepeat := event.Kind == record.DiskError && e.Line == p.out.LastFatal &&
		parse.ReasonOf(event.Failure) != record.NoReason
	if isEvent && !isRepeat && event.Kind != record.NoEvent {
		event.IsSpan = isSpan
		p.addEvent(e, *event)
	}
	return true
}

// takeLeadingID makes a field of the member id that stands before the message, if there is one.
func (e *entry) takeLeadingID() {
	if e.Cue != "" {
		match := loggerThenID.FindStringSubmatch(e.Head())
		if match != nil {
			e.Set(leadingID, match[1])
		}
		return
	}
	const shortestID = 8
	if strings.IndexByte(e.Msg, ' ') < shortestID {
		return
	}
	match := idThenMessage.FindStringSubmatch(e.Msg)
	if match != nil {
		e.Set(leadingID, match[1])
		e.Msg = e.Msg[len(match[0]):]
	}
}

func (p *Parser) addEvent(e *entry, event parse.Event) {
	event.LoggedName, event.Cut = loggedNames[event.Kind], e.Fields.Cut
	event.Peer = cmp.Or(event.Peer, e.Get("remote-peer-id"), e.Get("peer-id"), e.Get("remote-member-id"))
	for _, name := range eventFields {
		value := e.Get(name)
		if value != "" {
			event.Fields = append(event.Fields, record.Logged(name, value))
		}
	}
	p.out.AddEvent(parse.EtcdLog, e.Message, event)
}

// seeMemberID keeps the member's own id, by which its peers' lines name it.
func (p *Parser) seeMemberID(e *entry) {
	id := e.Get(ownID)
	if id == "" {
		return
	}
	source := p.source(e.Message)
	if source.MemberID != id {
		source.MemberID = strings.Clone(id)
	}
}

// namesEtcd reports whether the line's logger or caller is one of etcd's.
func (e *entry) namesEtcd() bool {
	caller, head := e.Get("caller"), e.Head()
	return holdsAny(caller, callers) || holdsAny(head, callers)
}

func holdsAny(text string, parts []string) bool {
	return text != "" && slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
