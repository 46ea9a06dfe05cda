package diagnose

import (
	"encoding/binary"

	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/spans"
)

// A codec writes values or reads them back, so that one list of fields serves both. encoding/gob would lose the
// identity of process pointers, and compile its decoder again for each stall.
type codec struct {
	*Packer
	isReading bool
	unread    string
}

func (c *codec) details(d *details) {
	codeList(c, &d.lines, (*codec).line)
	codeText(c, &d.says)
	codeText(c, &d.adviseOn)
	codeList(c, &d.known.AtFault, (*codec).process)
	codeList(c, &d.known.Candidates, codeText)
	codeText(c, &d.known.Culprit)
	codeText(c, &d.known.Subject)
	codeNumber(c, &d.known.Reason)
	codeNumber(c, &d.known.Detail)
	codeNumber(c, &d.missing.Members)
	c.flags(&d.known.Over, &d.known.Planned)
	c.flags(&d.missing.Etcd, &d.missing.OtherTime, &d.missing.APIServer, &d.missing.Traces)
	codeList(c, &d.slow, (*codec).request)
	codeList(c, &d.waiters, (*codec).process)
	codeList(c, &d.clients.values, (*codec).count)
	codeList(c, &d.resources.values, (*codec).count)
	codeList(c, &d.leases.values, (*codec).lease)
}

// line codes what [details.cite] and [details.reason] need of a fact.
func (c *codec) line(f *evidence.Fact) {
	c.sources.code(c, &f.Source)
	c.process(&f.About)
	codeNumber(c, &f.Line)
	codeNumber(c, &f.Ref)
	codeNumber(c, &f.Reason)
	codeNumber(c, &f.Start)
	codeNumber(c, &f.End)
	codeNumber(c, &f.Value)
	codeText(c, &f.Title)
	codeText(c, &f.Excerpt)
	codeText(c, &f.Failure)
	codeText(c, &f.Subject)
}

func (c *codec) request(r *slowRequest) {
	codeNumber(c, &r.ref)
	codeNumber(c, &r.milliseconds)
}

func (c *codec) count(count *spans.Count) {
	codeText(c, &count.Name)
	codeNumber(c, &count.Requests)
}

func (c *codec) lease(l *spans.Lease) {
	codeText(c, &l.Name)
	codeNumber(c, &l.Worst)
	codeNumber(c, &l.Deadline)
	c.flags(&l.Election, &l.Failed)
}

func (c *codec) process(process **record.Process) { c.processes.code(c, process) }

// pointers numbers the pointers that have been written.
type pointers[T any] struct {
	all     []*T
	indexes map[*T]int
}

func (p *pointers[T]) code(c *codec, pointer **T) {
	index, isKnown := p.indexes[*pointer]
	if !isKnown && !c.isReading {
		if p.indexes == nil {
			p.indexes = map[*T]int{}
		}
		index = len(p.all)
		p.all, p.indexes[*pointer] = append(p.all, *pointer), index
	}
	codeNumber(c, &index)
	*pointer = p.all[index]
}

func codeNumber[T ~uint8 | ~int | ~int32 | ~int64](c *codec, n *T) {
	if !c.isReading {
		c.written = binary.AppendVarint(c.written, int64(*n))
		return
	}
	value, size := binary.Varint([]byte(c.unread[:min(len(c.unread), binary.MaxVarintLen64)]))
	*n, c.unread = T(value), c.unread[size:]
}

func (c *codec) flags(flags ...*bool) {
	bits := 0
	for i, flag := range flags {
		if *flag {
			bits |= 1 << i
		}
	}
	codeNumber(c, &bits)
	for i, flag := range flags {
		*flag = bits>>i&1 == 1
	}
}

func codeText[T ~string](c *codec, text *T) {
	length := len(*text)
	codeNumber(c, &length)
	if c.isReading {
		*text, c.unread = T(c.unread[:length]), c.unread[length:]
	} else {
		c.written = append(c.written, *text...)
	}
}

func codeList[T any](c *codec, list *[]T, codeItem func(*codec, *T)) {
	length := len(*list)
	codeNumber(c, &length)
	if c.isReading && length > 0 {
		*list = make([]T, length)
	}
	for i := range *list {
		codeItem(c, &(*list)[i])
	}
}
