package kubetrace_test

import (
	"testing"

	"github.com/retrospan/retrospan/convert/internal/parse/kubetrace"
	"github.com/retrospan/retrospan/convert/internal/parse/parsetest"
)

func FuzzBlocks(f *testing.F) {
	parsetest.Seed(f, "../../../../testdata", "k8s-*")
	f.Fuzz(func(t *testing.T, text string) {
		out := parsetest.NewOutput()
		parser := kubetrace.New(&out.Output)
		parsetest.Scan(t, text, parser)
		lines := len(parser.Lines)
		rest := parser.Assemble()
		kubetrace.Assemble(rest, &out.Batch, true)
		out.Check(t)
		if lines > 0 && len(out.Records)+len(out.Damage) == 0 {
			t.Errorf("%d lines gave neither a record nor damage", lines)
		}
	})
}
