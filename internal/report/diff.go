package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/spans"
)

// wordedReasons is how many reasons follow the verdict as sentences. The tables mark the others.
const wordedReasons = 3

// Diff fills in a comparison's verdict and notes, and returns it in words, with at most n changes of each subject.
func Diff(c *analysis.Comparison, n int) *Document {
	reasons, notes := c.Reasons(), diffNotes(c)
	d := &Document{title: diffTitle(c, reasons), oneLine: len(c.NotCompared) > 0}
	c.Verdict, c.Notes = d.title.String(), analysis.Each(notes, Sentence.String)
	others := reasons[min(1, len(reasons)):]
	for _, reason := range analysis.First(others, wordedReasons) {
		d.findings = append(d.findings, say("Also, {}.", DescribeChange(reason)))
	}
	if len(others) > wordedReasons {
		d.findings = append(d.findings, say("In all, {} are worse.", counted(len(reasons), "figure")))
	}
	whole := newChangeTable("Whole run")
	whole.add(words("logs cover"), coverage(c.Base), onlyIf(c.Scale != 1, blank), coverage(c.Now), blank, blank)
	d.sections = []section{whole.withChanges(c, c.Totals, len(c.Totals))}
	for _, subject := range subjects {
		isOf := func(change analysis.Change) bool { return change.By == subject.by && change.Unit == subject.unit }
		changes := analysis.Where(c.Changes, isOf)
		d.sections = append(d.sections, newChangeTable(subject.title).withChanges(c, changes, n))
	}
	d.sections = append(d.sections, section{title: "Notes", items: items(notes)})
	return d
}

var subjects = []struct {
	by    analysis.Subject
	unit  analysis.Unit
	title string
}{
	{analysis.ByCause, analysis.InSeconds, "Causes, by stalled time"},
	{analysis.ByCondition, analysis.InFailures, "Conditions, by failures"},
	{analysis.ByEvent, analysis.InEvents, "Events"},
	{analysis.ByClient, analysis.InSeconds, "Clients, by time of requests"},
	{analysis.ByClient, analysis.InRequests, "Clients, by stalled requests"},
	{analysis.ByResource, analysis.InSeconds, "Resources, by time of requests"},
	{analysis.ByResource, analysis.InRequests, "Resources, by stalled requests"},
	{analysis.ByStep, analysis.InSeconds, "Steps, by wall time"},
}

var totalNames = map[string]string{
	"stalled": "stalled time", "stalls": "number of stalls", "stall": "longest stall",
	"request": "slowest request", "lease": "worst lease", "condition": "number of unplanned conditions",
}

func diffTitle(c *analysis.Comparison, reasons []analysis.Change) Sentence {
	title := words("Not worse: nothing of note changed")
	switch stalled := c.Stalled(); {
	case c.SameLogs:
		title = words("Not worse: the same logs, as another release read them")
	case len(reasons) > 0:
		title = say("Worse: {}", DescribeChange(reasons[0]))
	case stalled.Now < stalled.Expected/2:
		title = say("Not worse: {}", DescribeChange(stalled))
	case len(c.Changes) > 0 || slices.ContainsFunc(c.Totals, analysis.Change.Notable):
		title = words("Not worse: no stall or failure grew by enough to count")
	}
	lacking := strings.Join(c.NotCompared, " and ")
	return title.andIf(lacking != "", " ({} not compared)", words(lacking)).and(".")
}

// DescribeChange words a change of a total, a cause or an event, with no capital and no full stop.
func DescribeChange(change analysis.Change) Sentence {
	name, now := logged(change.Name), strong(amount(change.Now, change.Unit))
	var subject Sentence
	switch isNew := change.Base == 0 && change.Now > 0; {
	case change.By == analysis.ByRun:
		subject = words("the " + totalNames[change.Name])
	case change.By == analysis.ByEvent && isNew:
		return say("{} is a new event, seen {}", name, times(int(change.Now)))
	case change.By == analysis.ByEvent:
		subject = say("the number of {} events", name)
	case change.By == analysis.ByCondition && isNew:
		return say("{} is a new condition, with {}", name, counted(int(change.Now), "failure"))
	case change.By == analysis.ByCondition:
		subject = say("the number of failures from {}", name)
	case change.Name == string(spans.CauseUnknown):
		subject = words("the time stalled for unknown reasons")
	case isNew:
		return say("{} is a new cause, with {} of stalls", name, now)
	default:
		subject = say("the time lost to {}", name)
	}
	if change.Expected != change.Base {
		expected := words(amount(change.Expected, change.Unit))
		return say("{} was {}; over the same length of time, the base had {}", subject, now, expected)
	}
	return say("{} went from {} to {}", subject, words(amount(change.Base, change.Unit)), now)
}

// diffNotes explain how the comparison adjusted for unequal runs, and what it could not compare.
func diffNotes(c *analysis.Comparison) []Sentence {
	base, now := &c.Base.Input, &c.Now.Input
	return slices.Concat(present(
		onlyIf(base.Covered == 0 || now.Covered == 0,
			words("The length of a run is not known, so both are taken to be equally long.")),
		onlyIf(c.Scale != 1, say(`This run's logs cover {}, and the base's {}. `+
			`"Expected" is the base scaled to this run.`, coverage(c.Now), coverage(c.Base))),
		onlyIf(c.Base.Release != c.Now.Release,
			words("A summary is from another release, which may find more or less. Save it again from its logs.")),
		onlyIf(slices.Contains(c.NotCompared, analysis.SomeEvents),
			words("Events from a kind of log that the base has not read are left out.")),
		onlyIf(base.Redacted || now.Redacted,
			words("Pseudonyms differ between runs, so clients, resources and steps are not compared.")),
	), inputNotes("the base", base, now), inputNotes("this run", now, base))
}

func inputNotes(name string, of, other *analysis.Input) []Sentence {
	others, unreadable := other.Logs(), len(of.Unreadable())
	own := analysis.Where(of.Logs(), func(log string) bool { return !slices.Contains(others, log) })
	return present(
		onlyIf(len(own) > 0, say("Only {} has the log of {}, so it may show more.", words(name), list(own, 5, logged))),
		onlyIf(unreadable > 0, say("{} of {} could not be read.", alarming(unreadable, "input"), words(name))))
}

// blank is a cell that is empty on purpose, and so gets no dash.
var blank = words("")

func newChangeTable(title string) table {
	t := table{}.names(title).figures("base", "expected", "now", "change", "")
	for i, least := range []int{32, 8, 8, 8, 8, len("worse")} {
		t.columns[i].least = least
	}
	return t
}

// withChanges adds the first n changes. For runs of equal length it leaves out "expected", which would repeat the base.
func (t table) withChanges(c *analysis.Comparison, changes []analysis.Change, n int) section {
	for _, change := range analysis.First(changes, n) {
		cell := func(value float64) Sentence { return words(amount(value, change.Unit)) }
		name, growth := logged(change.Name), change.Growth()
		if change.By == analysis.ByRun {
			name = words(totalNames[change.Name])
		}
		signed := say("").andIf(growth > 0, "+{}", cell(growth)).andIf(growth < 0, "-{}", cell(-growth))
		t.add(name, cell(change.Base), onlyIf(c.Scale != 1, cell(change.Expected)), cell(change.Now),
			words(signed.String()), append(onlyIf(change.Worse, alarm("worse")), blank...))
	}
	if len(changes) > n {
		t.add(words("and "+plain.Number(len(changes)-n)+" more"),
			blank, onlyIf(c.Scale != 1, blank), blank, blank, blank)
	}
	return section{table: t}
}

func coverage(r *analysis.Run) Sentence {
	if r.Input.Covered == 0 {
		return words("?")
	}
	return words(amount(r.Input.Covered.Seconds(), analysis.InSeconds))
}

// amount formats a value briefly enough for a table cell, even a duration of many days.
func amount(value float64, unit analysis.Unit) string {
	length := analysis.FromSeconds(value)
	switch {
	case unit == analysis.InShare:
		return analysis.Share(value).String()
	case unit != analysis.InSeconds:
		return plain.Number(int(math.Round(value)))
	case length.Abs() >= 100*time.Hour:
		return fmt.Sprintf("%.0fh", length.Hours())
	case length.Abs() >= time.Hour:
		return strings.TrimSuffix(length.Round(time.Minute).String(), "0s")
	}
	return plain.Duration(length)
}
