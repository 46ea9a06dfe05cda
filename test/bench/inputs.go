package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const megabyte = 1_000_000

// The inputs, inside the working folder.
const (
	sparseBundle      = "sparse"
	sparseArchive     = "sparse.tar.gz"
	denseBundle       = "dense"
	denseEtcdLog      = denseBundle + etcdLog
	denseSpans        = "dense.jsonl"
	hugeBundle        = "huge"
	manyKeysBundle    = "many-keys"
	oneKeyBundle      = "one-key"
	oneLineLog        = "one-line.log"
	pasteLog          = "paste.log"
	sickBundle        = "sick"
	mustGather        = "must-gather"
	mustGatherArchive = "must-gather.tar.xz"
	journalLog        = "journal.json"
	auditLog          = "audit.log"
	smallBundle       = "small"
	largeBundle       = "large"

	etcdLog      = "/cp1/etcd.log"
	apiserverLog = "/cp1/kube-apiserver.log"
)

// inputs generates the benchmark's log bundles in a folder, each when it is first needed.
type inputs struct {
	*options
	dir string
	// single is a recording of one node, and cluster one of three that only the table of commands uses.
	single, cluster *recording
	written         map[string]bool
}

func newInputs(dir string, o *options) (*inputs, error) {
	single, singleErr := readRecording(filepath.Join(o.Bundles, "a-single-1.29"))
	cluster, clusterErr := readRecording(filepath.Join(o.Bundles, "e-ha-rivals-1.34"))
	in := &inputs{options: o, dir: dir, single: single, cluster: cluster, written: map[string]bool{}}
	return in, errors.Join(singleErr, clusterErr, os.MkdirAll(dir, 0o777))
}

// write makes an input, and returns its size. Whole copies of a recording only come near the size asked for.
// An absolute path is a bundle that was given.
func (in *inputs) write(ctx context.Context, name string) (size string, err error) {
	path := name
	if !filepath.IsAbs(name) {
		path = filepath.Join(in.dir, name)
		whole, _, _ := strings.Cut(name, "/")
		if err := in.writeOnce(ctx, whole); err != nil {
			return "", err
		}
	}
	var bytes float64
	err = filepath.Walk(path, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			bytes += float64(info.Size())
		}
		return err
	})
	if bytes < 10*megabyte {
		return fmt.Sprintf("%.2g MB", bytes/megabyte), err
	}
	return fmt.Sprintf("%.0f MB", bytes/megabyte), err
}

func (in *inputs) writeOnce(ctx context.Context, name string) error {
	if in.written[name] {
		return nil
	}
	var err error
	switch name {
	case sparseArchive:
		err = in.derive(ctx, sparseBundle, "tar", "-czf", name)
	case mustGatherArchive:
		err = in.derive(ctx, mustGather, "tar", "--use-compress-program=xz -2 -T1", "-cf", name)
	case denseSpans:
		err = in.derive(ctx, denseBundle, in.Program, "convert", "-o", name)
	default:
		err = in.files(name).write(filepath.Join(in.dir, name))
	}
	if err == nil {
		// Else the kernel would write the pages out during the first measurements.
		err = exec.CommandContext(ctx, "sync").Run()
	}
	in.written[name] = err == nil
	return err
}

// derive runs a program that makes one input of another, which is its last argument.
func (in *inputs) derive(ctx context.Context, from, program string, args ...string) error {
	if err := in.writeOnce(ctx, from); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, program, append(args, from)...)
	cmd.Dir = in.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}

// files has the writer of each file, by its path below the input. An input of one file has the path "".
type files map[string]func(io.Writer)

func (f files) write(root string) error {
	// An earlier run into the same folder may have left more files.
	if err := os.RemoveAll(root); err != nil {
		return err
	}
	for path, write := range f {
		if err := writeFile(root+path, write); err != nil {
			return err
		}
	}
	return nil
}

func (in *inputs) files(name string) files {
	r := in.single
	switch name {
	case sparseBundle:
		// 99 bytes in 100 are the apiserver's ordinary request log.
		padded := r.apiserver + requestLog(r.day, 99*(len(r.etcd)+len(r.apiserver)))
		return r.repeated(map[string]string{etcdLog: r.etcd, apiserverLog: padded}, in.Sparse)
	case denseBundle:
		return r.repeated(r.logs, in.Dense)
	case hugeBundle:
		return r.repeated(r.logs, 10*in.Dense)
	case smallBundle:
		return in.cluster.repeated(in.cluster.logs, 0)
	case largeBundle:
		return in.cluster.repeated(in.cluster.logs, in.Wide)
	case manyKeysBundle:
		return stall{day: r.day, requests: in.Requests, keys: in.Requests}.files()
	case oneKeyBundle:
		return stall{day: r.day, requests: in.Requests, keys: 1}.files()
	case sickBundle:
		return stall{day: r.day, requests: in.Wide * megabyte / bytesOfRequest, keys: 500, unending: true}.files()
	case mustGather:
		return r.mustGather(in.Wide)
	case oneLineLog:
		return files{"": func(w io.Writer) { r.repeat(oneLine{w}, r.etcd, copiesFor(in.OneLine, len(r.etcd))) }}
	case journalLog:
		return files{"": days(in.Wide, r.journalDay)}
	case auditLog:
		return files{"": days(in.Wide, r.auditDay)}
	case pasteLog:
		return files{"": func(w io.Writer) { _, _ = io.WriteString(w, r.paste()) }}
	default:
		panic("no such input: " + name)
	}
}

// copiesFor is how many copies of so many bytes come nearest to a size.
func copiesFor(megabytes, bytes int) int { return max(1, (megabytes*megabyte+bytes/2)/bytes) }

// writeFile gives write a buffer that remembers the first error, so that write need not check any.
func writeFile(path string, write func(io.Writer)) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriterSize(file, 64<<10)
	write(buffer)
	return errors.Join(buffer.Flush(), file.Close())
}

// writeSmallFile gives every file one time, as an unpacked archive does.
func writeSmallFile(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		return err
	}
	return os.Chtimes(path, minute(0), minute(0))
}
