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
	// source is the bytes to decode, and is nil while encoding. text is a copy of it, which all decoded strings share.
	source []byte
	text   string
	offset int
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

// line encodes or decodes the fields of a fact that [details.cite] and [details.reason] need.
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

// pointers gives each encoded pointer an index, which is written in its place.
type pointers[T any] struct {
	all     []*T
	indexes map[*T]int64
}

func (p *pointers[T]) code(c *codec, pointer **T) {
	if c.source != nil {
		*pointer = p.all[c.number(0)]
		return
	}
	index, isKnown := p.indexes[*pointer]
	if !isKnown {
		index = int64(len(p.all))
		p.all, p.indexes[*pointer] = append(p.all, *pointer), index
	}
	c.number(index)
}

// number encodes a number and returns it or, while decoding, returns the next number.
func (c *codec) number(n int64) int64 {
	if c.source == nil {
		c.written = binary.AppendVarint(c.written, n)
		return n
	}
	n, size := binary.Varint(c.source[c.offset:])
	c.offset += size
	return n
}

func codeNumber[T ~uint8 | ~int | ~int32 | ~int64](c *codec, n *T) { *n = T(c.number(int64(*n))) }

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
	length := int(c.number(int64(len(*text))))
	if c.source == nil {
		c.written = append(c.written, *text...)
		return
	}
	*text = T(c.text[c.offset:][:length])
	c.offset += length
}

func codeList[T any](c *codec, list *[]T, codeItem func(*codec, *T)) {
	if length := int(c.number(int64(len(*list)))); length > len(*list) {
		*list = make([]T, length)
	}
	for i := range *list {
		codeItem(c, &(*list)[i])
	}
}
