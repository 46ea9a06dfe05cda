package cluster

import (
	"maps"
	"slices"
	"sync"

	"github.com/retrospan/retrospan/convert/internal/envelope"
	"github.com/retrospan/retrospan/convert/internal/logtime"
)

// Looks says which kinds of log a file's start resembles. It identifies healthy logs, which hold no records.
type Looks uint8

// Each of these is a sign, in a file's text, of the program or the format that wrote it.
const (
	LooksEtcd Looks = 1 << iota
	LooksCapnslog
	LooksKubernetes
	LooksAPIServer
	LooksAudit
)

const sniffBytes = 32 << 10

var signs = [...]struct {
	looks Looks
	any   []string
}{
	{LooksEtcd, []string{
		"etcdserver/server.go:", "etcdmain/", "embed/etcd.go:", "embed/serve.go:", "mvcc/index.go:", "mvcc/hash.go:",
		"rafthttp/", "etcdhttp/",
	}},
	{LooksEtcd | LooksCapnslog, []string{" | etcdserver", " | etcdmain: ", " | embed: ", " | mvcc: ", " | rafthttp: "}},
	{LooksKubernetes | LooksAPIServer, []string{
		"genericapiserver.go:", "storage_rbac.go:", "apf_controller.go:", "quota admission added",
		"external host was not specified",
	}},
	{LooksKubernetes, []string{`,"v":0`, `,"v":1`, `,"v":2`, "] plugin/kubernetes: "}},
	{LooksAudit, []string{`"auditID":`}},
}

// signCues finds all the signs in one pass, since a must-gather has thousands of files to tell apart.
var signCues = sync.OnceValues(func() (*envelope.Cues, map[envelope.Cue]Looks) {
	looksOf := map[envelope.Cue]Looks{}
	for _, sign := range signs {
		for _, text := range sign.any {
			looksOf[envelope.Cue(text)] = sign.looks
		}
	}
	return envelope.NewCues(slices.Sorted(maps.Keys(looksOf))...), looksOf
})

func sniff(text string) (looks Looks, distribution Distribution) {
	text = text[:min(len(text), sniffBytes)]
	cues, looksOf := signCues()
	for cue := range cues.In(text) {
		looks |= looksOf[cue]
	}
	if logtime.NextKlogHeader(text) >= 0 {
		looks |= LooksKubernetes
	}
	if looks&(LooksEtcd|LooksAPIServer) == 0 {
		return looks, ""
	}
	return looks, distributionInLog(text)
}
