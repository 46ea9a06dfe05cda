package analysis

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/retrospan/retrospan/spans"
)

// A Limit is one --fail-if, such as "stall>5s".
type Limit struct {
	text   string
	figure string
	bound  float64
	// relative is set when a comparison's bound is a share of what was expected.
	relative bool
}

// anyReason is the limit of a comparison that fails whenever the run is worse.
const anyReason = "worse"

func (l Limit) String() string { return l.text }

// Limits are the values of --fail-if. An empty one is an error, since an unset variable must not turn a gate off.
type Limits []Limit

// UnmarshalText adds "stall>5s", or several limits with commas between them.
func (l *Limits) UnmarshalText(text []byte) error { return l.add(string(text), false) }

// ChangeLimits are the values of a comparison's --fail-if: "worse", or how much a figure may grow.
type ChangeLimits Limits

// UnmarshalText adds "worse", "stalled>30s" or "stalled>50%", or several with commas between them.
func (l *ChangeLimits) UnmarshalText(text []byte) error { return (*Limits)(l).add(string(text), true) }

func (l *Limits) add(text string, onChange bool) error {
	for part := range strings.SplitSeq(text, ",") {
		limit, err := parseLimit(strings.TrimSpace(part), onChange)
		if err != nil {
			return err
		}
		*l = append(*l, limit)
	}
	return nil
}

func parseLimit(text string, onChange bool) (Limit, error) {
	name, value, hasBound := strings.Cut(text, ">")
	name, value = strings.TrimSpace(name), strings.TrimSpace(value)
	figure, known := findFigure(name)
	switch {
	case onChange && text == anyReason:
		return Limit{text: text, figure: text}, nil
	case onChange && !known:
		return Limit{}, fmt.Errorf("cannot read %q: a limit on the change is 'worse', or like 'stalled>30s', "+
			"'stalled>50%%', 'stall>5s', 'request>10s', 'lease>20%%', 'etcd.disk>5s' or 'leader-lost>0'", text)
	case !known:
		return Limit{}, fmt.Errorf("cannot read %q: a limit is like 'stall>5s', 'stalled>30s', 'request>10s', "+
			"'lease>50%%' or 'condition>0', like 'etcd.disk>5s' for any cause, or like 'leader-lost>0' for any of %v",
			text, spans.EventKinds())
	}
	example := name + ">" + cmp.Or(examples[figure.unit], "0")
	if !hasBound {
		return Limit{}, fmt.Errorf("%q has no limit: put it in quotes, as in '%s', "+
			"or the shell takes > for a redirection", text, example)
	}
	limit, unit := Limit{text: name + ">" + value, figure: name}, figure.unit
	if onChange && unit != InShare && strings.HasSuffix(value, "%") {
		limit.relative, unit = true, InShare
	}
	var err error
	limit.bound, err = unit.parse(value)
	if err != nil || limit.bound < 0 || math.IsNaN(limit.bound) || math.IsInf(limit.bound, 0) {
		return Limit{}, fmt.Errorf("cannot read the limit in %q: write it as in '%s'", text, example)
	}
	return limit, nil
}

var examples = map[Unit]string{InSeconds: "5s", InShare: "50%"}

func (u Unit) parse(text string) (float64, error) {
	switch u {
	case InSeconds:
		length, err := time.ParseDuration(text)
		return Seconds(length), err
	case InShare:
		number, isPercent := strings.CutSuffix(text, "%")
		if !isPercent {
			return 0, errors.New("no percentage")
		}
		percent, err := strconv.ParseFloat(number, 64)
		return percent / 100, err
	}
	count, err := strconv.Atoi(text)
	return float64(count), err
}

// A Check is a limit set against a report or a comparison.
type Check struct {
	Limit    Limit
	Exceeded bool
	// Measured gives the figure in a sentence with no capital and no full stop. It may hold text from a log.
	Measured string
	// Unjudged says why the logs cannot show that the limit holds. It is empty if they can.
	Unjudged string
}

// Check tests a --fail-if limit against the report. A figure that equals the limit does not exceed it.
func (r *Report) Check(limit Limit) Check {
	figure, _ := findFigure(limit.figure)
	measured := figure.measure(r)
	// A condition known only from single log lines has no length, but still exceeds a limit of 0.
	exceeded := measured.total > limit.bound || limit.bound == 0 && measured.found
	check := Check{Limit: limit, Exceeded: exceeded, Measured: measured.words}
	if figure.unit == InShare {
		check.Exceeded = float64(r.WorstLease.Used()) > limit.bound
		if lost := TotalEvents(r.Events, spans.EventLeaderLost).First; lost != nil {
			check.Exceeded, check.Measured = true, describeEvent(lost) // a lost lease exceeds any limit on renewals
		}
	}
	if !check.Exceeded || r.Input.Unmatched != "" {
		check.Unjudged = r.cannotJudge(limit)
	}
	return check
}
