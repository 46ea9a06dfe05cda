package spans

import (
	"errors"
	"fmt"

	"go.opentelemetry.io/otel/trace"

	"github.com/retrospan/retrospan/internal/attrlist"
)

var unnamedKey, kindKey = attrlist.NewKey(""), attrlist.NewKey(KindKey)

// Validate reports the first way in which a sealed trace is not well made.
func (t *Trace) Validate() error {
	if !t.ID.IsValid() || t.Root == nil {
		return errors.New("trace has no id or no root")
	}
	seen := map[trace.SpanID]bool{}
	for span, parent := range t.All() {
		err := span.validate(parent)
		if seen[span.ID] {
			err = fmt.Errorf("id %s is used twice", span.ID)
		}
		if err != nil {
			return fmt.Errorf("trace %s: span %q: %w", t.ID, span.Name, err)
		}
		seen[span.ID] = true
	}
	return nil
}

func (s *Span) validate(parent *Span) error {
	switch {
	case !s.ID.IsValid():
		return errors.New("has no id")
	case s.Name == "" || s.Kind == "":
		return errors.New("has no name or no kind")
	case s.Process == nil || s.Process.Service == "":
		return errors.New("has no service")
	case s.Start.Unix() < 0:
		return fmt.Errorf("starts at %v, before 1970", s.Start)
	case s.End.Before(s.Start):
		return fmt.Errorf("ends at %v, before its start at %v", s.End, s.Start)
	case !attrlist.Fits(s.Name) || !attrlist.Fits(s.Error):
		return errors.New("its name or error is too long or not UTF-8")
	case parent == nil && len(s.Links) > 0:
		return errors.New("is a root with links, which Jaeger takes for parents")
	}
	if s.Kind == KindStep || s.Kind == KindNested || s.Kind == KindGap {
		if parent == nil {
			return fmt.Errorf("is a %s with no parent", s.Kind)
		}
		if s.Start.Before(parent.Start) || s.End.After(parent.End) {
			return fmt.Errorf("runs from %v to %v, outside its parent's %v to %v", s.Start, s.End, parent.Start,
				parent.End)
		}
	}
	if attrs := s.Attributes.list(); attrs.Has(unnamedKey) || attrs.Has(kindKey) {
		return errors.New("has an unnamed attribute, or its kind twice")
	}
	return nil
}
