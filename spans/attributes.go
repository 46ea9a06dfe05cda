package spans

import (
	"bytes"
	"iter"
	"slices"

	"go.opentelemetry.io/otel/attribute"

	"github.com/retrospan/retrospan/internal/attrlist"
)

// Attributes are a span's attributes, held in the compact form in which they are sent. The zero value has none.
//
// Of two with one key the first is kept. Text is made valid UTF-8 and cut to [MaxValueBytes]. A value that is no
// string, integer, float, boolean or list of strings becomes text.
type Attributes attrlist.List

func (a *Attributes) list() *attrlist.List { return (*attrlist.List)(a) }

// NewAttributes returns attributes in the given order.
func NewAttributes(attrs ...attribute.KeyValue) Attributes { return Attributes{}.With(attrs...) }

// With returns a copy that has more attributes at its end.
func (a Attributes) With(more ...attribute.KeyValue) Attributes {
	a.list().Clip(0)
	for _, attr := range more {
		a.list().Add(attr)
	}
	return a
}

// without returns a copy that lacks a key.
func (a Attributes) without(key attribute.Key) Attributes {
	isUnwanted := func(attr attribute.KeyValue) bool { return attr.Key == key }
	return NewAttributes(slices.DeleteFunc(slices.Collect(a.All()), isUnwanted)...)
}

// All yields the attributes in order.
func (a Attributes) All() iter.Seq[attribute.KeyValue] { return a.list().All() }

// Equal reports whether both have the same attributes in the same order.
func (a Attributes) Equal(other Attributes) bool {
	return bytes.Equal(a.list().Protobuf(), other.list().Protobuf())
}

// String returns the attributes as key=value pairs.
func (a Attributes) String() string {
	set := attribute.NewSet(slices.Collect(a.All())...)
	return set.Encoded(attribute.DefaultEncoder())
}
