package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/retrospan/retrospan/internal/plain"
)

// A shape is one thing that a bundle can have very many of. Ten times as many should take ten times as long.
type shape struct {
	things string
	// count is the smaller of the two sizes. It is large enough for the start of the program not to matter.
	count int
	write func(dir string, count int) error
}

func shapes(r *recording) []shape {
	return []shape{
		{"nodes, each with a day of its own", 10, r.writeNodes},
		{"apiservers on local time", 100, r.writeNodesOnLocalTime},
		{"files of one size", 5_000, writeFiles},
		{"stalls", 10_000, inOneLog("etcd.log", writeSync)},
		{"lost leaders", 10_000, inOneLog("kube-scheduler.log", writeLostLease)},
		{"heartbeats late in one stall", 10_000, inOneLog("etcd.log", writeLateHeartbeat)},
		{"clients", 10_000, inOneLog("audit.log", writeRequestOfNewClient)},
		{"keys in one stall", 10_000, func(dir string, count int) error {
			return stall{day: r.day, requests: count, keys: count}.files().write(dir)
		}},
		{"requests with no pause", 5_000, func(dir string, count int) error {
			return stall{day: r.day, requests: count, keys: 500, unending: true}.files().write(dir)
		}},
		{"MB of a must-gather", 5, func(dir string, count int) error { return r.mustGather(count).write(dir) }},
	}
}

func growthTable(r *recording, percent int) table {
	t := table{name: "growth", head: "| `summary` of | Time | Ten times as many | Ratio |\n|---|--:|--:|--:|\n"}
	for _, s := range shapes(r) {
		s.count = max(s.count*percent/100, 1)
		t.rows = append(t.rows, row{s.things, s.measure})
	}
	return t
}

func (s shape) measure(ctx context.Context, b *bench) ([]string, error) {
	var sizes []trial
	for _, n := range [...]int{s.count, 10 * s.count} {
		dir := filepath.Join(b.meter.dir, "shapes", fmt.Sprint(strings.Fields(s.things)[0], "-", n))
		err := s.write(dir, n)
		if err != nil {
			return nil, err
		}
		sizes = append(sizes, b.meter.toEnd(ctx, b.Program, "summary", dir))
	}
	took, err := b.meter.inTurn(sizes...)
	if err != nil {
		return nil, err
	}
	ratio := fmt.Sprintf("%.1f", took[1].wall.Seconds()/took[0].wall.Seconds())
	return []string{plain.Number(s.count) + " " + s.things, seconds(took[0].wall), seconds(took[1].wall), ratio}, nil
}

func (r *recording) writeNodes(dir string, count int) error {
	for back := range count {
		for name, log := range map[string]string{"etcd.log": r.etcd, "kube-apiserver.log": r.apiserver} {
			path := filepath.Join(dir, fmt.Sprint("cp", back), name)
			if err := writeFile(path, func(w io.Writer) { _, _ = io.WriteString(w, r.onDay(log, back)) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// writeNodesOnLocalTime gives each node a stall of its own, which its apiserver logs an hour ahead of UTC.
func (r *recording) writeNodesOnLocalTime(dir string, count int) error {
	const requests = 50
	for back := range count {
		node, day := filepath.Join(dir, fmt.Sprint("cp", back)), r.day.AddDate(0, 0, -back)
		inUTC := stall{day: day, requests: requests, keys: requests}
		local := stall{day: day.Add(time.Hour), requests: requests, keys: requests}
		etcdErr := writeFile(filepath.Join(node, "etcd.log"), inUTC.writeEtcd)
		apiserverErr := writeFile(filepath.Join(node, "kube-apiserver.log"), local.writeAPIServer)
		if err := errors.Join(etcdErr, apiserverErr); err != nil {
			return err
		}
	}
	return nil
}

func writeFiles(dir string, count int) error {
	for i := range count {
		var log strings.Builder
		writeSync(&log, i)
		if err := writeSmallFile(filepath.Join(dir, "cp1", fmt.Sprint("etcd.log.", i)), log.String()); err != nil {
			return err
		}
	}
	return nil
}

func inOneLog(name string, write func(w io.Writer, i int)) func(string, int) error {
	return func(dir string, count int) error {
		return writeFile(filepath.Join(dir, "cp1", name), func(w io.Writer) {
			for i := range count {
				write(w, i)
			}
		})
	}
}

const microStamp = "2006-01-02T15:04:05.000000Z"

func minute(i int) time.Time { return time.Date(2026, 1, 1, 0, i, 0, 0, time.UTC) }

func writeSync(w io.Writer, i int) {
	_, _ = fmt.Fprintf(w, fsyncRecord, minute(i).Format(microStamp), "1.5s")
}

// writeLateHeartbeat writes one each second, with the slow sync that held it up.
func writeLateHeartbeat(w io.Writer, i int) {
	at := minute(0).Add(time.Duration(i) * time.Second).Format(microStamp)
	_, _ = fmt.Fprintf(w, fsyncRecord, at, "1.5s")
	_, _ = fmt.Fprintf(w, `{"level":"warn","ts":%q,"caller":"etcdserver/raft.go:416","msg":"leader failed to send out `+
		`heartbeat on time; took too long, leader is overloaded likely from slow disk","to":"8e9e05c52164694d",`+
		`"heartbeat-interval":"100ms","expected-duration":"200ms","exceeded-duration":"700ms"}`+"\n", at)
}

func writeLostLease(w io.Writer, i int) {
	_, _ = fmt.Fprintf(w, "%s stderr F I%s       1 leaderelection.go:297] "+
		"failed to renew lease kube-system/kube-scheduler: timed out waiting for the condition\n",
		minute(i).Format(microStamp), minute(i).Format(klogStamp))
}

func writeRequestOfNewClient(w io.Writer, i int) {
	start := minute(0).Add(time.Duration(i) * time.Millisecond)
	_, _ = fmt.Fprintf(w, `{"kind":"Event","auditID":%q,"stage":"ResponseComplete","requestURI":"/api/v1/pods",`+
		`"verb":"list","userAgent":"client-%d/v1","responseStatus":{"code":200},`+
		`"requestReceivedTimestamp":%q,"stageTimestamp":%q}`+"\n",
		auditID(i), i, start.Format(microStamp), start.Add(time.Second).Format(microStamp))
}
