// Package jsonout appends the values of OTLP JSON. A bundle's spans have millions of short texts, numbers and ids, so
// these are worked on eight bytes at a time, which is two to three times as fast as the standard library.
package jsonout

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/bits"
	"strconv"
	"unicode/utf8"
)

// ones has a 1 in each byte, so a multiple of it repeats one byte eight times.
const ones = 0x0101010101010101

// IsPlain reports whether text is ASCII and needs no escape.
func IsPlain(text string) bool { return PlainPrefix(text) == len(text) }

// PlainPrefix returns the index of the first quote, backslash, control character or non-ASCII byte, or else the length.
func PlainPrefix(text string) int {
	if len(text) < 8 {
		for i := range len(text) {
			if c := text[i]; c == '"' || c == '\\' || c < ' ' || c >= utf8.RuneSelf {
				return i
			}
		}
		return len(text)
	}
	for rest := text; len(rest) > 8; rest = rest[8:] {
		if found := specialBytes(rest); found != 0 {
			return len(text) - len(rest) + bits.TrailingZeros64(found)/8
		}
	}
	// The last eight bytes may overlap those before them.
	return len(text) - 8 + bits.TrailingZeros64(specialBytes(text[len(text)-8:]))/8
}

// specialBytes marks the bytes that need an escape among the first eight of a text. Its lowest set bit is in the first
// such byte.
func specialBytes(text string) uint64 {
	// Subtracting sets the top bit of a byte that is too small, and a xor makes a byte zero if it is the one sought.
	word := binary.LittleEndian.Uint64([]byte(text[:8]))
	return (word | (word - ' '*ones) | (word ^ '"'*ones - ones) | (word ^ '\\'*ones - ones)) & (0x80 * ones)
}

// AppendText appends the inside of a string. The text must be valid UTF-8.
func AppendText(out []byte, text string) []byte {
	for {
		plain := PlainPrefix(text)
		out = append(out, text[:plain]...)
		if plain == len(text) {
			return out
		}
		switch c := text[plain]; {
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c < ' ':
			out = hex.AppendEncode(append(out, `\u00`...), []byte{c})
		default:
			out = append(out, c)
		}
		text = text[plain+1:]
	}
}

// AppendInt appends a number in decimal.
func AppendInt(out []byte, n int64) []byte {
	if n < 0 {
		return AppendUint(append(out, '-'), -uint64(n))
	}
	return AppendUint(out, uint64(n))
}

// AppendUint appends a number in decimal.
func AppendUint(out []byte, n uint64) []byte {
	// A time in nanoseconds has three groups of eight digits. They are converted independently, so the CPU can do them
	// at once.
	switch put := binary.LittleEndian; {
	case n < 1e8:
		return appendFirstGroup(out, n)
	case n < 1e16:
		return put.AppendUint64(appendFirstGroup(out, n/1e8), eightDigits(n%1e8)+'0'*ones)
	default:
		middle, last := eightDigits(n/1e8%1e8)+'0'*ones, eightDigits(n%1e8)+'0'*ones
		return put.AppendUint64(put.AppendUint64(appendFirstGroup(out, n/1e16), middle), last)
	}
}

// appendFirstGroup appends a number below 1e8.
func appendFirstGroup(out []byte, n uint64) []byte {
	digits := eightDigits(n)
	zeros := bits.TrailingZeros64(digits|1<<56) / 8 // those that lead, but never the last digit
	out = binary.LittleEndian.AppendUint64(out, (digits+'0'*ones)>>(8*zeros))
	return out[:len(out)-zeros]
}

// eightDigits spreads the digits of a number below 1e8 over eight bytes, the first digit in the lowest. It halves the
// number into groups of four, two and one. Each multiplication and shift divides all groups at once.
func eightDigits(n uint64) uint64 {
	fours := n/1e4 | n%1e4<<32
	hundreds := fours * 10486 >> 20 & 0x7f_0000007f
	twos := hundreds | (fours-100*hundreds)<<16
	tens := twos * 103 >> 10 & 0xf_000f_000f_000f
	return tens | (twos-10*tens)<<8
}

// AppendFloat appends a floating-point number, or the string that protobuf's JSON has for one that is not finite.
func AppendFloat(out []byte, x float64) []byte {
	switch {
	case math.IsNaN(x):
		return append(out, `"NaN"`...)
	case math.IsInf(x, 1):
		return append(out, `"Infinity"`...)
	case math.IsInf(x, -1):
		return append(out, `"-Infinity"`...)
	}
	return strconv.AppendFloat(out, x, 'g', -1, 64)
}

// AppendHex appends an id in hexadecimal. Its length must be a multiple of four.
func AppendHex(out, id []byte) []byte {
	for ; len(id) >= 4; id = id[4:] {
		// Each hex digit moves to a byte of its own. Adding 6 then carries exactly for the digits from 10 on, which
		// become letters.
		x := uint64(binary.LittleEndian.Uint32(id))
		x = (x | x<<16) & 0x0000ffff_0000ffff
		x = (x | x<<8) & 0x00ff00ff_00ff00ff
		x = (x>>4 | x<<8) & (0x0f * ones)
		letters := (x + 6*ones) >> 4 & ones
		out = binary.LittleEndian.AppendUint64(out, x+'0'*ones+letters*('a'-'0'-10))
	}
	return out
}
