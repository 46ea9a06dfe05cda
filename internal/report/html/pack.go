package html

import (
	"bytes"
	"encoding/json"

	"github.com/klauspost/compress/gzip"
)

// A payload is the page's data as the file holds it. Each part is JSON, gzipped, and written in base64.
type payload struct {
	Page []byte `json:"page"`
	// Waterfalls are batches of [waterfall], which the script unpacks only when one is opened.
	Waterfalls [][]byte `json:"waterfalls"`
}

func pack[T *page | []waterfall](value T) ([]byte, error) {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	if err := json.NewEncoder(zip).Encode(value); err != nil {
		return nil, err
	}
	err := zip.Close()
	return packed.Bytes(), err
}
