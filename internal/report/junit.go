package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/retrospan/retrospan/internal/analysis"
	"github.com/retrospan/retrospan/internal/plain"
)

// These types are the part of JUnit's XML that Prow, GitLab and Jenkins all read.

type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suite junitSuite `xml:"testsuite"`
}

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
}

type junitSuite struct {
	junitCounts
	Properties []junitProperty `xml:"properties>property"`
	Cases      []junitCase     `xml:"testcase"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    int           `xml:"time,attr"` // always 0, but some readers need it
	Failure *junitProblem `xml:"failure"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Details string `xml:",chardata"`
}

const junitName = "retrospan"

// A Gate is the outcome of a run, as a CI system shows it.
type Gate struct {
	// Document's title and findings go with every case.
	Document *Document
	Tags     map[string]string
	Checks   []analysis.Check
	// InputError is why the input calls for exit status 1, or nil. Caveats give its details.
	InputError error
	Caveats    []Sentence
}

// WriteJUnit writes a test case for each limit, or one that passes if there is no limit. Whatever makes the run exit
// with 1 or 3 fails a case. It writes <failure> and never <error>, because Prow does not print the latter.
func (g Gate) WriteJUnit(w io.Writer) error {
	lines := func(first Sentence, rest []Sentence) string {
		return strings.Join(analysis.Each(append([]Sentence{first}, rest...), Sentence.String), "\n") + "\n"
	}
	verdict := lines(g.Document.title, g.Document.findings)
	suite := junitSuite{Properties: []junitProperty{{"verdict", g.Document.title.String()}}}
	suite.Name = junitName
	for _, key := range slices.Sorted(maps.Keys(g.Tags)) {
		suite.Properties = append(suite.Properties, junitProperty{plain.Text(key), plain.Text(g.Tags[key])})
	}
	for _, check := range g.Checks {
		message := plain.Text(check.Measured)
		if check.Unjudged != "" {
			message = "cannot judge: " + plain.Text(check.Unjudged)
		}
		// GitLab shows only the details, so they repeat the message.
		details := fmt.Sprintf("--fail-if %s: %s\n\n%s", check.Limit, message, verdict)
		suite.add(check.Limit.String(), check.Exceeded || check.Unjudged != "", message, details)
	}
	if len(g.Checks) == 0 {
		suite.add("summary", false, "", verdict)
	}
	if g.InputError != nil {
		message := logged(g.InputError.Error())
		suite.add("input", true, message.String(), lines(message, g.Caveats))
	}
	text, err := xml.MarshalIndent(junitReport{junitCounts: suite.junitCounts, Suite: suite}, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	return err
}

func (s *junitSuite) add(name string, failed bool, message, details string) {
	test := junitCase{Name: name, Class: junitName, Output: details}
	if failed {
		test.Failure, test.Output = &junitProblem{message, details}, ""
		s.Failures++
	}
	s.Cases = append(s.Cases, test)
	s.Tests++
}
