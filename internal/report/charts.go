package report

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/interval"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/spans"
)

// The columns of the charts, which are indented by two.
const (
	lengthColumns = 9
	nameColumns   = 45
	barColumns    = columns - 2 - nameColumns - lengthColumns - 1
	deepestIndent = 10
	causeColumns  = 21
	axisColumns   = columns - 2 - causeColumns - lengthColumns
)

func lengthCell(d time.Duration) Sentence { return words(right(plain.Duration(d), lengthColumns)) }

// waterfall draws a trace's spans as bars, in at most n lines. If spans are left out, the last line counts them.
func waterfall(rows []analysis.Span, n int) (lines []Sentence) {
	if len(rows) > n {
		n--
	}
	for _, row := range analysis.Longest(rows, n) {
		name := strings.Repeat(" ", min(row.Depth, deepestIndent))
		if row.NewProcess {
			name += row.Service + ": "
		}
		name = plain.Text(name + row.Name)
		label, colour := words(left(name, nameColumns)), roleBar
		switch {
		case row.Error != "":
			const mark = " (failed)"
			colour = roleFailedBar
			label = Sentence{{left(Clip(name, nameColumns-len(mark))+mark, nameColumns), colour}}
		case row.Kind == spans.KindGap:
			colour = roleFaint
		case row.Service == "etcd":
			colour = roleEtcdBar
		}
		lines = append(lines, say("  {}{} {}", label, lengthCell(row.Length), bar(row.From, row.To, colour)))
	}
	return present(append(lines, onlyIf(len(rows) > n, faint("  and "+plain.Count(len(rows)-n, "shorter span"))))...)
}

// bar draws the stretch between two fractions of its width.
func bar(from, to float64, colour role) Sentence {
	start := min(int(math.Round(from*barColumns)), barColumns-1)
	drawn := strings.Repeat("▆", max(int(math.Round(to*barColumns))-start, 0))
	if drawn == "" || (to-from)*barColumns < 0.5 {
		drawn = "╷"
	}
	return Sentence{{strings.Repeat(" ", start) + drawn, colour}}
}

// chartSection draws when each of the first n causes stalled, over an axis with the numbers of some stalls.
func (s *Summary) chartSection(n int, marked []*analysis.Stall) section {
	if n == 0 || s.Stalls.Len < 2 {
		return section{}
	}
	start := s.Start.UnixNano()
	step := (s.End.UnixNano()-start)/axisColumns + 1
	spread := func(union []interval.Interval) []int64 {
		covered := make([]int64, axisColumns)
		for i := range covered {
			from := start + int64(i)*step
			covered[i] = interval.Covered(union, interval.Interval{Start: from, End: from + step})
		}
		for _, stalled := range union {
			column := (stalled.Start - start) / step
			covered[column] = max(covered[column], 1) // a stall with no length still shows
		}
		return covered
	}
	// Heights are relative to the fullest column. On an absolute scale, days of logs would look flat.
	fullest := slices.Max(spread(s.StalledTime))
	var lines []Sentence
	for _, total := range analysis.First(s.Causes, n) {
		name := words(left(string(total.Cause), causeColumns))
		heights := Sentence{{sparkline(spread(total.Periods), fullest), roleEtcdBar}}
		lines = append(lines, say("  {}{}{}", name, heights, lengthCell(total.Stalled)))
	}
	axis := []rune(strings.Repeat("─", axisColumns))
	for _, stall := range slices.Backward(marked) {
		digits := []rune(strconv.Itoa(stall.Number))
		middle := stall.Start.Add(stall.Length / 2).UnixNano()
		copy(axis[min(int((middle-start)/step), axisColumns-len(digits)):], digits)
	}
	lines = append(lines, faint("  "+left("worst stalls", causeColumns)+string(axis)))
	remark := words(s.Period()).andIf(len(s.Causes) > n, "; {} causes", words(OutOf(n, len(s.Causes))))
	return section{title: "Stalled time", remark: remark, chart: lines}
}

func sparkline(covered []int64, fullest int64) string {
	heights := []rune(" ▁▂▃▄▅▆▇") // no full block, which would touch the row above
	top := float64(len(heights) - 1)
	return string(analysis.Each(covered, func(length int64) rune {
		return heights[int(min(top, math.Ceil(top*float64(length)/float64(fullest))))]
	}))
}
