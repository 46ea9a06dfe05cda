package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/spans"
)

// gateFlags let a CI job fail on slowness. Their types check them as the
// command line is parsed, before any input is read.
type gateFlags struct {
	FailIf analysis.Limits `group:"Gate" placeholder:"LIMIT" longhelp:"fail_if"`
}

// check names each limit that was exceeded or could not be judged, and returns the error for that.
// Call it after the output is written, and let any other error come first.
func (g *gateFlags) check(con *console, input *inputFlags, result *convert.Result) error {
	if len(g.FailIf) == 0 {
		return nil
	}
	return gateError(con, analysis.Each(g.FailIf, input.newReport(result).Check))
}

// keptServices returns the programs of the input that --service and --node keep.
// The stalls' own service stands for all.
func (f *inputFlags) keptServices(result *convert.Result) []string {
	keepsAll := len(f.Service) == 0 || slices.Contains(f.Service, spans.StallService)
	return analysis.Where(result.Services(), func(service string) bool {
		isOurs := strings.HasPrefix(service, "retrospan-")
		isService := func(process convert.ClusterProcess) bool { return process.Service == service }
		isElsewhere := len(f.Node) > 0 && analysis.IsControlPlane(service) &&
			!slices.ContainsFunc(result.Cluster.Processes, isService)
		return !isOurs && !isElsewhere && (keepsAll || slices.Contains(f.Service, f.pseudonyms().Reveal(service)))
	})
}

// unmatched says which filter matches nothing in the input, or returns "". With nothing kept, every limit would pass.
func (f *inputFlags) unmatched(result *convert.Result) string {
	if !f.hasFilter() {
		return ""
	}
	// The answer goes into the report, where a real name would undo --redact.
	flag := func(name string, values []string) string {
		if f.redacts() {
			return "a " + name
		}
		return name + " " + values[0]
	}
	services := f.unknownServices(result.Services())
	clients, objects := result.Unmatched()
	// A healthy client has no slow request, so a well-known client that matches nothing is not taken to be misspelt.
	clients = slices.DeleteFunc(clients, convert.IsPublicProgram)
	found := result.Account.Kept + len(result.Events) + result.StallCount() + result.ConditionCount()
	nodes := analysis.Where(f.Node, func(name string) bool { return !f.hasNode(result, name) })
	switch {
	case len(nodes) > 0:
		return flag("--node", nodes) + " is not in the input"
	case len(services) > 0:
		return flag("--service", services) + " is not in the input"
	case found == 0 && result.Account.Covered == 0 && f.Since+f.Until != "":
		return "no log covers the time that --since and --until keep"
	case len(clients) > 0:
		return "nothing in the logs names " + flag("--client", clients)
	case len(objects) > 0:
		return "nothing in the logs names " + flag("--object", objects)
	}
	return ""
}

// hasNode reports whether a control-plane process ran on a node, or an event happened there.
func (f *inputFlags) hasNode(result *convert.Result, name string) bool {
	filter := convert.Filter{Nodes: []string{name}}
	isOn := func(process *spans.Process) bool { return filter.KeepsNode(f.pseudonyms().Reveal(process.Node)) }
	ranOn := func(p convert.ClusterProcess) bool { return isOn(p.Process) }
	return slices.ContainsFunc(result.Cluster.Processes, ranOn) ||
		slices.ContainsFunc(result.Events, func(event spans.Event) bool { return isOn(event.Process) })
}

// gateError names each limit that was exceeded. It returns the error for status 1 if one
// could not be judged, or else that for status 3.
func gateError(con *console, checks []analysis.Check) error {
	var unjudged error
	exceeded := 0
	for _, check := range checks {
		if check.Exceeded {
			con.say("--fail-if %s: %s", check.Limit, check.Measured)
			exceeded++
		}
		if check.Unjudged != "" && unjudged == nil {
			unjudged = failure(fmt.Errorf("--fail-if cannot judge %s: %s", check.Limit, check.Unjudged))
		}
	}
	if unjudged != nil || exceeded == 0 {
		return unjudged
	}
	limits := plain.Count(exceeded, "--fail-if limit")
	return &exitError{error: fmt.Errorf("%s exceeded", limits), status: exitLimitExceeded}
}

// A deadline is a duration above zero.
type deadline time.Duration

// UnmarshalText reads "10s".
func (d *deadline) UnmarshalText(text []byte) error {
	length, err := time.ParseDuration(string(text))
	if err != nil || length <= 0 {
		return errors.New("want a duration above zero, such as 10s")
	}
	*d = deadline(length)
	return nil
}
