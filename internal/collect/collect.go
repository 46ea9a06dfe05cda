// Package collect fetches the control plane's logs and objects from a live cluster, and writes them as a bundle.
// It sends only GET requests, and never asks for a Secret or a ConfigMap.
package collect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/internal/retry"
)

// nodesAtOnce bounds the load on a cluster that is probably sick. A node gets one request at a time.
const nodesAtOnce = 3

// Options say what to collect.
type Options struct {
	// Since leaves out lines, exits and Events from before it. The zero time keeps all.
	Since time.Time
	// Timeout is how long requests are retried while nothing arrives.
	Timeout time.Duration
	Watcher Watcher
}

// A Watcher hears how a collection goes. Its methods are never called at the same time.
type Watcher interface {
	// Received gives the bytes of log that have arrived so far.
	Received(total int64)
	// Saved says that a log has arrived whole.
	Saved(log string, size int64)
	// Retrying reports the first failure of a request that will be retried.
	Retrying(what string, err error)
}

// A Report says what a collection got, and what it did not.
type Report struct {
	// Logs counts the logs of which anything arrived, and Bytes is their size.
	Logs  int
	Bytes int64
	// Missing is what the cluster should have given and did not.
	Missing []Gap
	// Notes tell of things that could not be collected but are no failure, such as an etcd outside the cluster.
	Notes []string
}

// A Gap is something that did not arrive, or not whole.
type Gap struct {
	What string
	Err  error
	// Hint says what to try. It may be empty.
	Hint string
}

func (g Gap) String() string { return fmt.Sprintf("%s: %v", g.What, g.Err) }

// A collection is the state of one call of [Cluster.Collect].
type collection struct {
	Options
	cluster *Cluster
	bundle  *Bundle
	// nodes and pods are those of the control plane. The pods are by namespace.
	nodes []node
	pods  map[string][]pod

	mu     sync.Mutex // guards the report's counts and the Watcher while nodes are read
	report Report
}

// Collect writes the cluster's logs and objects into the bundle. It goes on after a request fails, and keeps what has
// arrived if ctx is cancelled.
func (c *Cluster) Collect(ctx context.Context, bundle *Bundle, options Options) Report {
	work := &collection{Options: options, cluster: c, bundle: bundle, pods: map[string][]pod{}}
	containers := work.find(ctx)
	work.saveLogs(ctx, containers)
	// Objects come last, since listing Events puts load on etcd. They are skipped if no log arrived.
	if !bundle.Empty() {
		work.saveObjects(ctx, containers)
	}
	work.saveGaps()
	return work.report
}

func (c *collection) saveLogs(ctx context.Context, containers []container) {
	nodes := nodesOf(containers)
	gaps := make([][]Gap, len(nodes))
	turns := make(chan struct{}, nodesAtOnce)
	var workers sync.WaitGroup
	for i, node := range nodes {
		turns <- struct{}{}
		workers.Go(func() {
			defer func() { <-turns }()
			retrier := c.newRetrier()
			for _, container := range containers {
				if container.node == node {
					gaps[i] = append(gaps[i], c.saveContainer(ctx, retrier, container)...)
				}
			}
		})
	}
	workers.Wait()
	c.report.Missing = append(c.report.Missing, slices.Concat(gaps...)...)
}

func nodesOf(containers []container) []string {
	return namesIn(containers, func(c container) string { return c.node })
}

// namesIn returns the names that the containers have, sorted and each once.
func namesIn(containers []container, nameOf func(container) string) []string {
	var names []string
	for _, container := range containers {
		names = append(names, nameOf(container))
	}
	return plain.Distinct(names)
}

// saveContainer saves a container's last exit, its current log and then its previous log. In that order, a restart
// between the two requests does not lose the log of the run that has just ended.
func (c *collection) saveContainer(ctx context.Context, retrier *retry.Retrier, container container) []Gap {
	var gaps []Gap
	last, exited := container.lastExit()
	if exited && !last.FinishedAt.Before(c.Since) {
		if err := c.bundle.writeFile(container.path("exits.log"), last.line()); err != nil {
			gaps = append(gaps, Gap{What: "last exit of " + container.String(), Err: err})
		}
	}

	current := &logCopy{container: container}
	currentErr := c.saveLog(ctx, retrier, current)
	if currentErr != nil {
		gaps = append(gaps, current.gap(currentErr))
	}

	// A sick cluster's pod status lags, so if the kubelet answers, the previous log is requested even when the status
	// shows no earlier run.
	expected := container.ranBefore(c.Since)
	if !expected && currentErr != nil {
		return gaps
	}
	previous := &logCopy{container: container, previous: true}
	err := c.saveLog(ctx, retrier, previous)
	if err != nil && (expected || !isNoSuchLog(err)) {
		gaps = append(gaps, previous.gap(err))
	}
	return gaps
}

func (c *collection) saveLog(ctx context.Context, retrier *retry.Retrier, log *logCopy) error {
	file := c.bundle.newFile(log.path())
	log.out = file
	log.received = func(size int) {
		retrier.Progressed()
		c.mu.Lock()
		defer c.mu.Unlock()
		c.report.Bytes += int64(size)
		c.Watcher.Received(c.report.Bytes)
	}
	err := c.insist(ctx, retrier, log.String(), func() error { return log.fetch(ctx, c.get, c.Since) })
	err = cmp.Or(err, file.Close())

	c.mu.Lock()
	defer c.mu.Unlock()
	if log.size > 0 {
		c.report.Logs++
	}
	if err == nil && (log.size > 0 || !log.previous) {
		c.Watcher.Saved(log.String(), log.size)
	}
	return err
}

// saveGaps writes missing.txt, so that whoever is handed the bundle knows what it lacks.
func (c *collection) saveGaps() {
	if len(c.report.Missing) == 0 || c.bundle.Empty() {
		return
	}
	var text strings.Builder
	for _, gap := range c.report.Missing {
		fmt.Fprintln(&text, plain.Text(gap.String()))
	}
	if err := c.bundle.writeFile("missing.txt", text.String()); err != nil {
		c.report.Missing = append(c.report.Missing, Gap{What: "missing.txt", Err: err})
	}
}
