package bundle

import (
	"bufio"
	"bytes"
	"strconv"
	"strings"
)

// A format is what a stream holds, named as users know it.
type format string

const (
	formatText   format = "text"
	formatBinary format = "binary"
	formatTar    format = "tar"
	formatZip    format = "zip"
	formatGzip   format = "gzip"
	formatZstd   format = "zstd"
	formatXz     format = "xz"
	formatBzip2  format = "bzip2"
)

const (
	// headSize is how much of a stream decides what it is.
	headSize = 8 << 10
	// minHole is the shortest run of NULs that is a hole and not padding. Holes come
	// from logrotate's copytruncate, and from crashes.
	minHole = 16
)

var gzipMagic = []byte{0x1f, 0x8b, 8}

// sniff detects the format of r. It consumes nothing but a run of NULs at the start. A read error is left for the next
// read to return.
func sniff(r *bufio.Reader) format {
	head, _ := r.Peek(headSize)
	if f, ok := packedFormat(head); ok {
		return f
	}
	hole := false
	for n := leadingNULs(head); n >= minHole; n = leadingNULs(head) {
		hole = true
		_, _ = r.Discard(n &^ 1) // cannot fail after Peek; an even count keeps UTF-16 aligned
		head, _ = r.Peek(r.Size())
	}
	head = head[:min(len(head), headSize)]
	if hole && leadingNULs(head) == len(head) || !isText(head) {
		return formatBinary
	}
	return formatText
}

func leadingNULs(b []byte) int {
	if bytes.Count(b, []byte{0}) == len(b) { // Counting is far quicker than a loop where the whole buffer is NULs.
		return len(b)
	}
	return len(b) - len(bytes.TrimLeft(b, "\x00"))
}

// packedFormat recognises archives and compression.
func packedFormat(head []byte) (format, bool) {
	has := func(offset int, magic string) bool {
		return len(head) >= offset && bytes.HasPrefix(head[offset:], []byte(magic))
	}
	switch {
	case isTar(head): // first, as it starts with a file name, which can be anything
		return formatTar, true
	case bytes.HasPrefix(head, gzipMagic):
		return formatGzip, true
	case has(0, "PK\x03\x04"), has(0, "PK\x05\x06"):
		return formatZip, true
	case has(0, "\x28\xb5\x2f\xfd"), has(1, "\x2a\x4d\x18") && head[0]>>4 == 5: // pzstd starts with a skippable frame
		return formatZstd, true
	case has(0, "\xfd7zXZ\x00"):
		return formatXz, true
	case has(0, "BZh") && (has(4, "1AY&SY") || has(4, "\x17\x72\x45\x38\x50\x90")):
		return formatBzip2, true
	}
	return "", false
}

// isTar goes by the header's magic or, as the oldest format has none, its checksum.
func isTar(head []byte) bool {
	const block, sumAt, sumEnd, magicAt = 512, 148, 156, 257
	magic := head[min(magicAt, len(head)):]
	if bytes.HasPrefix(magic, []byte("ustar\x00")) || bytes.HasPrefix(magic, []byte("ustar  \x00")) {
		return true
	}
	if len(head) < block || bytes.IndexByte(head[:block], 0) < 0 {
		return false
	}
	stated, err := strconv.ParseInt(strings.Trim(string(head[sumAt:sumEnd]), " \x00"), 8, 64)
	var sum int64
	for i, b := range head[:block] {
		if sumAt <= i && i < sumEnd {
			b = ' '
		}
		sum += int64(b)
	}
	return err == nil && stated == sum
}

// isText tells a log in any encoding from a binary file by the share of control characters. They are a ninth of random
// bytes, and far more of a program or a database.
func isText(head []byte) bool {
	if bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff")) {
		return true
	}
	var plain, control int
	var between [2]int // lone NULs between characters, at even and odd offsets
	for i := 0; i < len(head); i++ {
		b := head[i]
		switch {
		case b >= ' ':
			plain++
		case b == 0:
			run := len(head[i:]) - len(bytes.TrimLeft(head[i:], "\x00"))
			if run == 1 {
				between[i%2]++
			} else {
				control += min(run, minHole) / 2 // one long hole counts little, but many short runs add up
			}
			i += run - 1
		case !strings.ContainsRune("\t\n\v\f\r\x1b", rune(b)):
			control++
		default:
			plain++
		}
	}
	// In UTF-16 without a byte order mark, every other byte is NUL.
	wide := max(between[0], between[1])
	if wide*4 >= plain*3 {
		control += min(between[0], between[1])
	} else {
		control += between[0] + between[1]
	}
	return control*20 <= plain
}
