package viewer

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/retrospan/retrospan/internal/serverurl"
)

const (
	jaegerVersion = "2.23.0"
	// image names its registry, because Podman has no default one.
	image = "docker.io/jaegertracing/jaeger:" + jaegerVersion

	// engineLimit is how long a container engine gets to show that it runs. One that is paused never answers.
	engineLimit = 3 * time.Second
	pullLimit   = 30 * time.Minute
)

// An engine is the client of Docker or Podman, which take the same commands.
type engine struct{ program string }

// checkDocker refuses an engine on another machine, whose loopback ports could not be reached from here.
func checkDocker(ctx context.Context, program string) (Launcher, error) {
	// If docker is an alias for Podman, this command fails, and the engine is taken to be local.
	host, _ := ask(ctx, engineLimit, program, "context", "inspect", "--format", "{{.Endpoints.docker.Host}}")
	endpoint, err := url.Parse(host)
	if err == nil && endpoint.Scheme != "npipe" && endpoint.Host != "" && !serverurl.IsLoopback(endpoint.Hostname()) {
		return nil, fmt.Errorf("uses an engine on another machine, %s", endpoint.Hostname())
	}
	return checkEngine(ctx, program)
}

func checkEngine(ctx context.Context, program string) (Launcher, error) {
	if _, err := ask(ctx, engineLimit, program, "ps", "--quiet"); err != nil {
		return nil, fmt.Errorf("cannot be used: %w", err)
	}
	return engine{program}, nil
}

func (e engine) String() string { return e.program }

// prepare has the engine fetch the image beforehand, so that a slow download is not taken for a failed start.
func (e engine) prepare(ctx context.Context, notice func(string)) error {
	if _, err := ask(ctx, engineLimit, e.program, "image", "inspect", image); err == nil {
		return nil
	}
	notice(fmt.Sprintf("%s is fetching %s, which it does only once", e.program, image))
	if _, err := ask(ctx, pullLimit, e.program, "pull", image); err != nil {
		return fmt.Errorf("%s cannot fetch Jaeger's image: %w", e.program, err)
	}
	return nil
}

func (e engine) launch(ports ports, traces int) launch {
	name := "retrospan-view-" + strings.ToLower(rand.Text()[:8])
	publish := func(port int) string { return fmt.Sprintf("--publish=%s:%d", address(port), port) }
	return launch{
		command: []string{
			e.program, "run", "--rm", "--name=" + name, publish(ports.otlp), publish(ports.ui),
			"--env=" + noSelfTracing, image,
			// Jaeger must listen on all of the container's interfaces, since a published port does not lead to its
			// loopback.
			configFlag("0.0.0.0", ports, traces),
		},
		cleanup: []string{e.program, "rm", "--force", "--volumes", name},
	}
}
