package html

import (
	"bytes"
	"cmp"
	"io"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/gzip"
)

// A payload is the page's data as the file holds it. Each part is JSON, gzipped, and written in base64.
type payload struct {
	Page []byte `json:"page"`
	// Waterfalls are batches of [waterfall], which the script unpacks only when one is opened.
	Waterfalls [][]byte `json:"waterfalls"`
}

// write needs no escapes for a script element, since base64 has no angle brackets.
func (p payload) write(w io.Writer) error {
	_, startErr := io.WriteString(w, `<script id="data" type="application/json">`)
	dataErr := json.MarshalWrite(w, p)
	_, endErr := io.WriteString(w, "</script>")
	return cmp.Or(startErr, dataErr, endErr)
}

// compressors are used again, since each has a megabyte of tables.
var compressors = sync.Pool{New: func() any {
	const level = 6                           // a higher one makes the page no smaller
	zip, _ := gzip.NewWriterLevel(nil, level) // which fails only for a level that does not exist
	return zip
}}

func pack[T *page | []waterfall](value T) ([]byte, error) {
	var packed bytes.Buffer
	zip := compressors.Get().(*gzip.Writer)
	defer compressors.Put(zip)
	zip.Reset(&packed)
	err := cmp.Or(json.MarshalWrite(zip, value, jsontext.AllowInvalidUTF8(true)), zip.Close())
	return bytes.Clone(packed.Bytes()), err
}
