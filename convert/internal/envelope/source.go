package envelope

import (
	"regexp"
	"strings"
)

// In these patterns \x00 is a time that was taken out of the prefix.
var (
	// The heads that etcd's own loggers print: capnslog, raft's, zap's console and PD's.
	ownHead = regexp.MustCompile(`(?:(?:\x00 )?\b[CEWNID] \| [\w/.]+: |raft\x00 [A-Z]+: |` +
		`\x00(?:\s+|#011)(?i:debug|info|warn|error)(?:\s+|#011)|\[\x00\] \[[A-Z]+\] )[^\x00]*$`)
	grepLineNumber = regexp.MustCompile(`(^|\S[:-])\d+[:-](\D|\d+\.|$)`)
	marginNumber   = regexp.MustCompile(`^ *\d+[\t ]`) // cat -n, and editors

	kubectlPrefix = regexp.MustCompile(`\[pod/([\w.-]+)/([\w.-]+)\] [\x00\s]*$`)
	syslogPrefix  = regexp.MustCompile(`\x00 +([\w.-]+) ([\w./-]+)(?:\[\d+\])?: [^\[]*$`)
	rfc5424Prefix = regexp.MustCompile(`<\d+>1 \x00 ([\w.-]+) ([\w./-]+) `)
	composePrefix = regexp.MustCompile(`(?:^|[\s\x00])([\w.-]+) +\| [\x00\s]*$`)
	talosPrefix   = regexp.MustCompile(`^[>*\s\x00]*([\w-]*[\d.-][\w.-]*): [\x00\s]*$`)
	sternPrefix   = regexp.MustCompile(`^[>*\s\x00]*(?:([a-z][a-z\d-]*) )?([a-z][a-z\d.]*-[a-z\d.-]+) ([a-z][a-z\d-]*) [\x00\s]*$`)
	grepPrefix    = regexp.MustCompile(`^[>*\s\x00]*([\w./-]*[/.][\w./-]+):`)
	knownProgram  = regexp.MustCompile(`(?:^|[\s,;"/])((?:kube-apiserver|kube-scheduler|kube-controller-manager)[\w.-]*)(?:$|[\s,;"/])`)

	tailMarker = regexp.MustCompile(`==> (\S+)[^\[<]*(?:\[(.*)\] )?<==\s*$`)
	dumpMarker = regexp.MustCompile(`==== (START|END) logs for container (\S+) of pod (\S+)/(\S+) ====`)
)

// labelEdges say nothing of a writer: times, spaces, and the punctuation of a cut wrapper.
const labelEdges = "\x00 \t\",[]{}"

// sourceOf reads a prefix's label. Unless the prefix is alone, the label may start
// with the text of other lines, and only shapes that text does not have are trusted.
func sourceOf(label string, alone bool) Source {
	label = ownHead.ReplaceAllString(label, "")
	source := Source{}
	if alone {
		label = grepLineNumber.ReplaceAllString(label, "$1$2")
		label = marginNumber.ReplaceAllString(label, "")
		source.Label = strings.Trim(label, labelEdges)
	}
	if strings.HasSuffix(label, "plugin/kubernetes: ") {
		label = label[:max(0, strings.LastIndex(label, "[INFO]"))]
		source.Program, source.Label = "coredns", strings.Trim(label, labelEdges)
	}
	if m := kubectlPrefix.FindStringSubmatch(label); m != nil {
		source.Pod, source.Container, source.Label = m[1], m[2], m[1]+"/"+m[2]
	} else if m := syslogPrefix.FindStringSubmatch(label); m != nil {
		source.Node, source.Program = m[1], m[2][strings.LastIndexByte(m[2], '/')+1:]
	} else if m := rfc5424Prefix.FindStringSubmatch(label); m != nil {
		source.Node, source.Program = m[1], m[2]
	} else if m := composePrefix.FindStringSubmatch(label); m != nil {
		source.Container = m[1]
	} else if !alone {
		return source
	} else if m := talosPrefix.FindStringSubmatch(label); m != nil {
		source.Node = m[1]
	} else if m := sternPrefix.FindStringSubmatch(label); m != nil {
		source.Namespace, source.Pod, source.Container = m[1], m[2], m[3]
	} else if m := grepPrefix.FindStringSubmatch(label); m != nil {
		source.Instance = m[1]
	} else if m := knownProgram.FindStringSubmatch(label); m != nil {
		source.Instance = m[1]
	}
	return source
}

// sectionMarker reads the lines with which minikube, tail and kubectl cluster-info
// dump announce whose log follows.
func sectionMarker(line string) (Source, bool) {
	line = strings.TrimRight(line, " ")
	if !strings.HasSuffix(line, "==") || len(line) > 2*maxPrefix {
		return Source{}, false
	}
	if m := dumpMarker.FindStringSubmatch(line); m != nil {
		if m[1] == "END" {
			return Source{}, true
		}
		return Source{Container: m[2], Namespace: m[3], Pod: m[4]}, true
	}
	if m := tailMarker.FindStringSubmatch(line); m != nil {
		if strings.ContainsAny(m[1], "/.") {
			return Source{Instance: m[1]}, true
		}
		return Source{Container: m[1]}, true
	}
	return Source{}, false
}
