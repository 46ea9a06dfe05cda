package convert_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/dsnet/compress/bzip2"
	gocmp "github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
	"go.opentelemetry.io/otel/attribute"

	"github.com/retrospan/retrospan/convert"
	"github.com/retrospan/retrospan/spans"
)

// TestLayouts lays one recording out as four tools would have collected it, and
// packs each in every format. All must give the trees of the plain logs.
func TestLayouts(t *testing.T) {
	logs := recordedPodLogs(t, "../testdata/bundles/b-ha-1.34/logs")
	want, places := describeBundle(t, writeFolder(t, plainLayout(logs)))
	wantPlaces := []string{"etcd on cp1", "etcd on cp2", "etcd on cp3", "kube-apiserver on cp1",
		"kube-apiserver on cp2"}
	if !slices.Equal(places, wantPlaces) || len(want) < 50 {
		t.Fatalf("the plain logs gave %d trees from %q, want at least 50 from %q", len(want), places, wantPlaces)
	}
	check := func(t *testing.T, path string) {
		got, _ := describeBundle(t, path)
		if diff := gocmp.Diff(want, got); diff != "" {
			t.Errorf("trees (-plain +got):\n%s", diff)
		}
	}
	for name, layout := range map[string]func([]podLog) bundleFiles{
		"kind export":         kindLayout,
		"must-gather":         mustGatherLayout,
		"cluster-info folder": dumpFolderLayout,
		"cluster-info stream": dumpStreamLayout,
		"zuul job":            zuulLayout,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files := layout(logs)
			t.Run("folder", func(t *testing.T) { check(t, writeFolder(t, files)) })
			for format, pack := range archiveFormats {
				t.Run(format, func(t *testing.T) {
					path := filepath.Join(t.TempDir(), "download") // the name must not matter
					if err := os.WriteFile(path, pack(fstest.MapFS(files)), 0o600); err != nil {
						t.Fatal(err)
					}
					check(t, path)
				})
			}
		})
	}
}

// keysOfPlaces are the attributes that point at a file or a line.
var keysOfPlaces = []attribute.Key{
	spans.LogFileKey, spans.LogLineKey, "retrospan.apply.line", "retrospan.stall.evidence",
}

// describeBundle returns each tree as text, without what depends on the layout,
// and the processes that the trees came from.
func describeBundle(t *testing.T, path string) (trees, places []string) {
	t.Helper()
	result, err := convert.Read(t.Context(), []string{path}, convert.Options{})
	if err != nil {
		t.Fatal(err)
	}
	a := result.Account
	if a.Damaged > 0 || len(a.Unreadable()) > 0 {
		t.Errorf("damaged: %v; unreadable: %v", a.Damage, a.Unreadable())
	}
	var describe func(span *spans.Span, indent string) string
	describe = func(span *spans.Span, indent string) string {
		place := span.Process.Service + " on " + span.Process.Node
		if span.Kind != spans.KindStall && span.Kind != spans.KindCondition {
			places = append(places, place)
		}
		text := fmt.Sprintf("%s%s %q, %s, %s +%v, error %q, %d links\n", indent, span.Kind, span.Name, place,
			span.Start.UTC().Format(time.RFC3339Nano), span.Duration(), span.Error, len(span.Links))
		for attr := range span.Attributes.All() {
			if !slices.Contains(keysOfPlaces, attr.Key) {
				text += fmt.Sprintf("%s  %s=%v\n", indent, attr.Key, attr.Value.AsInterface())
			}
		}
		parts := []string{text}
		for _, child := range span.Children {
			parts = append(parts, describe(child, indent+"    "))
		}
		return strings.Join(parts, "")
	}
	for trace := range result.Traces() {
		if err := trace.Validate(); err != nil {
			t.Error(err)
		}
		trees = append(trees, describe(trace.Root, ""))
	}
	slices.Sort(trees)
	slices.Sort(places)
	return trees, slices.Compact(places)
}

// A podLog is what one static pod wrote.
type podLog struct {
	node, program string
	runs          []stampedLines // one for each start of the container
}

func (l podLog) pod() string { return l.program + "-" + l.node }

func (l podLog) id(run int) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, l.pod(), run)))
}

type stampedLine struct {
	at   time.Time
	text string
}

type stampedLines []stampedLine

// recordedPodLogs reads the start of a recording: enough for a slow webhook, slow
// disks and a restart of etcd on cp2, and little enough to pack many times.
func recordedPodLogs(t *testing.T, folder string) []podLog {
	t.Helper()
	until := time.Date(2026, time.December, 25, 12, 3, 23, 0, time.UTC)
	clock := regexp.MustCompile(`^(?:[IWE]\d{4} |\{"level":"\w+","ts":"[-\d]+T)(\d\d:\d\d:\d\d\.\d+)`)
	// Most of these bytes are an apiserver starting up, which only slows the packing.
	startUp := regexp.MustCompile(`^[IW]\d{4} .* (?:flags|store|cacher|reflector|handler` +
		`|storage_rbac|healthz|genericapiserver|apf_controller|logging)\.go:`)
	paths, _ := filepath.Glob(folder + "/*/*.log.gz")
	var logs []podLog
	for _, path := range paths {
		packed := orPanic(os.ReadFile(path))
		text := orPanic(io.ReadAll(orPanic(gzip.NewReader(bytes.NewReader(packed)))))
		log := podLog{node: filepath.Base(filepath.Dir(path)),
			program: strings.TrimSuffix(filepath.Base(path), ".log.gz")}
		at := until.Add(-time.Minute)
		for line := range strings.Lines(string(text)) {
			m := clock.FindStringSubmatch(line)
			if m != nil {
				at = orPanic(time.Parse(time.DateTime, until.Format("2006-01-02 ")+m[1]))
			}
			if at.After(until) {
				break
			}
			if startUp.MatchString(line) {
				continue
			}
			if len(log.runs) == 0 || strings.Contains(line, `"msg":"Running: "`) && len(log.runs[0]) > 10 {
				log.runs = append(log.runs, nil)
			}
			run := &log.runs[len(log.runs)-1]
			*run = append(*run, stampedLine{at.Add(137 * time.Microsecond), strings.TrimSuffix(line, "\n")})
		}
		logs = append(logs, log)
	}
	return logs
}

func (lines stampedLines) bare() string {
	var out strings.Builder
	for _, line := range lines {
		out.WriteString(line.text + "\n")
	}
	return out.String()
}

// timestamped is what kubectl logs --timestamps prints.
func (lines stampedLines) timestamped() string {
	var out strings.Builder
	for _, line := range lines {
		fmt.Fprintf(&out, "%s %s\n", line.at.Format("2006-01-02T15:04:05.000000000Z"), line.text)
	}
	return out.String()
}

// cri is a container runtime's file, on a host that is not on UTC. Lines are split
// sooner than a runtime would, so that there are partial ones.
func (lines stampedLines) cri() string {
	const longest = 400
	var out strings.Builder
	for _, line := range lines {
		stamp, text := line.at.In(time.FixedZone("", -5*3600)).Format(time.RFC3339Nano), line.text
		for ; len(text) > longest; text = text[longest:] {
			fmt.Fprintf(&out, "%s stderr P %s\n", stamp, text[:longest])
		}
		fmt.Fprintf(&out, "%s stderr F %s\n", stamp, text)
	}
	return out.String()
}

// rotate cuts a log in three, each time inside a Trace block where there is one.
func (lines stampedLines) rotate() (oldest, older, current stampedLines) {
	inBlock := func(l stampedLine) bool { return strings.HasPrefix(l.text, "Trace[") }
	cut := func(from int) int {
		return from + max(0, slices.IndexFunc(lines[from:], inBlock))
	}
	first, second := cut(len(lines)/3), cut(len(lines)*5/6)
	return lines[:first], lines[first:second], lines[second:]
}

type bundleFiles fstest.MapFS

func (f bundleFiles) add(path, text string) {
	data := []byte(text)
	if strings.HasSuffix(path, ".gz") {
		data = compressWith(data, func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) })
	}
	f[path] = &fstest.MapFile{Data: data, Mode: 0o644}
}

func plainLayout(logs []podLog) bundleFiles {
	files := bundleFiles{}
	for _, log := range logs {
		files.add(log.node+"/"+log.program+".log", slices.Concat(log.runs...).bare())
	}
	return files
}

// kindLayout has each current file twice, since kind follows the links in containers/.
func kindLayout(logs []podLog) bundleFiles {
	files := bundleFiles{}
	files.add("kind-version.txt", "kind v0.30.0 go1.24.6 linux/amd64\n")
	for _, log := range logs {
		files.add(log.node+"/journal.log", "Dec 25 12:03:00 "+log.node+" systemd[1]: Started kubelet.service.\n")
		for n, run := range log.runs {
			path := fmt.Sprintf("%s/pods/kube-system_%s_%s/%s/%d.log", log.node, log.pod(), log.id(0)[:32],
				log.program, n)
			oldest, older, current := run.rotate()
			files.add(path+".20261225-120305.gz", oldest.cri())
			files.add(path+".20261225-120315", older.cri())
			files.add(path, current.cri())
			link := fmt.Sprintf("%s/containers/%s_kube-system_%s-%s.log", log.node, log.pod(), log.program, log.id(n))
			files.add(link, current.cri())
		}
	}
	return files
}

func mustGatherLayout(logs []podLog) bundleFiles {
	files := bundleFiles{}
	for _, log := range logs {
		pod := fmt.Sprintf("must-gather.local.5130/image-sha256-0f3c/namespaces/openshift-%s/pods/%s", log.program,
			log.pod())
		folder := fmt.Sprintf("%s/%s/%[2]s/logs/", pod, log.program)
		last := len(log.runs) - 1
		oldest, older, current := log.runs[last].rotate()
		files.add(pod+"/"+log.pod()+".yaml", "apiVersion: v1\nkind: Pod\n")
		files.add(folder+"previous.log", slices.Concat(log.runs[:last]...).timestamped())
		files.add(fmt.Sprintf("%srotated/%d.log.20261225-120305.gz", folder, last), oldest.cri())
		files.add(fmt.Sprintf("%srotated/%d.log.20261225-120315", folder, last), older.cri())
		files.add(folder+"current.log", current.timestamped())
		files.add(folder+"current.insecure.log", current.timestamped())
	}
	return files
}

func (l podLog) dumped() string {
	marker := fmt.Sprintf("logs for container %s of pod kube-system/%s ====\n", l.program, l.pod())
	return "==== START " + marker + slices.Concat(l.runs...).bare() + "==== END " + marker
}

const dumpedNodes = "{\n    \"kind\": \"NodeList\",\n    \"apiVersion\": \"v1\",\n    \"items\": []\n}\n"

func dumpFolderLayout(logs []podLog) bundleFiles {
	files := bundleFiles{}
	files.add("nodes.json", dumpedNodes)
	for _, log := range logs {
		files.add("kube-system/"+log.pod()+"/logs.txt", log.dumped())
	}
	return files
}

func dumpStreamLayout(logs []podLog) bundleFiles {
	parts := []string{dumpedNodes}
	byPod := func(a, b podLog) int { return cmp.Compare(a.pod(), b.pod()) }
	for _, log := range slices.SortedFunc(slices.Values(logs), byPod) {
		parts = append(parts, log.dumped())
	}
	files := bundleFiles{}
	files.add("dump.txt", strings.Join(parts, ""))
	return files
}

func zuulLayout(logs []podLog) bundleFiles {
	files := bundleFiles{}
	files.add("job-output.txt", "2026-12-25 12:02:11.104211 | Job console starting\n")
	for _, log := range logs {
		path, last := fmt.Sprintf("kube-system/%s/%s.txt", log.pod(), log.program), len(log.runs)-1
		files.add("primary/pod-logs/"+path, log.runs[last].bare())
		files.add("primary/pod-logs/failed-pods/"+path, slices.Concat(log.runs[:last]...).bare())
	}
	return files
}

func writeFolder(t *testing.T, files bundleFiles) string {
	t.Helper()
	folder := t.TempDir()
	if err := os.CopyFS(folder, fstest.MapFS(files)); err != nil {
		t.Fatal(err)
	}
	return folder
}

var archiveFormats = map[string]func(fs.FS) []byte{
	"tar":    packTar,
	"zip":    packZip,
	"tar.gz": packTarWith(func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }),
	"tar.zst": packTarWith(func(w io.Writer) io.WriteCloser {
		return orPanic(zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest)))
	}),
	"tar.xz": packTarWith(func(w io.Writer) io.WriteCloser {
		return orPanic(xz.WriterConfig{DictCap: 1 << 16}.NewWriter(w))
	}),
	"tar.bz2": packTarWith(func(w io.Writer) io.WriteCloser {
		return orPanic(bzip2.NewWriter(w, &bzip2.WriterConfig{Level: 1}))
	}),
	"zip in tar": func(files fs.FS) []byte {
		return packTar(fstest.MapFS{"artifacts/logs.zip": {Data: packZip(files)}})
	},
}

func packTar(files fs.FS) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	return orPanic(&out, cmp.Or(w.AddFS(files), w.Close())).Bytes()
}

func packZip(files fs.FS) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	return orPanic(&out, cmp.Or(w.AddFS(files), w.Close())).Bytes()
}

func packTarWith(compressor func(io.Writer) io.WriteCloser) func(fs.FS) []byte {
	return func(files fs.FS) []byte { return compressWith(packTar(files), compressor) }
}

func compressWith(data []byte, compressor func(io.Writer) io.WriteCloser) []byte {
	var out bytes.Buffer
	w := compressor(&out)
	_, err := w.Write(data)
	return orPanic(&out, cmp.Or(err, w.Close())).Bytes()
}

// orPanic is for making fixtures, where an error is a fault of the test itself.
func orPanic[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
