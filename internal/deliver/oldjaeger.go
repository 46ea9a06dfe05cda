package deliver

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/retrospan/retrospan/spans/otlp"
)

// Jaeger 1 accepts OTLP from minor version 35 on, and does so by default from 46 on.
const firstWithOTLP, firstWithOTLPByDefault = 35, 46

// stockPorts are the endpoint ports that suggest a Jaeger with default ports. "" is an endpoint that names no port.
var stockPorts = []string{"", "4317", "4318", "14250", "14268", "16685"}

// Jaeger's server writes its version into the page of its UI.
var versionInPage = regexp.MustCompile(`JAEGER_VERSION = \{[^}]*"gitVersion":"v?1\.(\d+)\.`)

// oldJaegerHint looks for a Jaeger behind an endpoint that took no OTLP, and says so if its age is the reason.
func (s *Settings) oldJaegerHint(ctx context.Context, found otlp.Problem) (string, bool) {
	if found != otlp.Unreachable && found != otlp.WrongService {
		return "", false
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for _, ui := range s.likelyUIs(found) {
		minor, ok := minorOfJaeger1(ctx, ui)
		switch {
		case ok && minor < firstWithOTLP:
			return fmt.Sprintf(`the Jaeger at %s is 1.%d, which is too old: OTLP needs 1.%d or later, or any Jaeger 2`,
				ui.Host, minor, firstWithOTLP), true
		case ok && minor < firstWithOTLPByDefault:
			return fmt.Sprintf("the Jaeger at %s is 1.%d, which takes OTLP, on port 4317, only with %s",
				ui.Host, minor, "--collector.otlp.enabled"), true
		}
	}
	return "", false
}

// likelyUIs returns where the UI would be, if the endpoint is a Jaeger's.
func (s *Settings) likelyUIs(found otlp.Problem) []url.URL {
	endpoint := &s.config.Endpoint
	var uis []url.URL
	if s.queryAPI != nil {
		uis = append(uis, *s.queryAPI)
	}
	if endpoint.Scheme == "https" {
		return uis
	}
	if found == otlp.WrongService && endpoint.Port() != "" {
		uis = append(uis, url.URL{Scheme: "http", Host: endpoint.Host})
	}
	if slices.Contains(stockPorts, endpoint.Port()) {
		uis = append(uis, url.URL{Scheme: "http", Host: net.JoinHostPort(endpoint.Hostname(), jaegerUIPort)})
	}
	return uis
}

// minorOfJaeger1 returns the N of Jaeger 1.N. It sends no credentials, and follows no redirect.
func minorOfJaeger1(ctx context.Context, ui url.URL) (int, bool) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, ui.String(), http.NoBody)
	if err != nil {
		return 0, false
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return 0, false
	}
	defer func() { _ = response.Body.Close() }()
	page, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20)) // after an error, what was read may be enough
	match := versionInPage.FindSubmatch(page)
	if match == nil {
		return 0, false
	}
	minor, err := strconv.Atoi(string(match[1]))
	return minor, err == nil
}
