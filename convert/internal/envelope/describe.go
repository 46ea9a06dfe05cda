package envelope

import (
	"strings"

	"github.com/retrospan/retrospan/convert/internal/logtime"
)

// describe adds what a wrapper's members say of the writer and the time.
func describe(o *Object, w wrapping) wrapping {
	var source Source
	var stamp logtime.Stamp
	describeMembers(o, 0, &source, &stamp)
	source.Label = source.Node + source.Pod + source.Container + source.Program + source.Instance
	w.source = w.source.overlay(source)
	if stamp.Quality != logtime.None {
		w.clock = stamp
	}
	if stamp.Quality == logtime.Instant {
		w.stamp = stamp
	}
	return w
}

func describeMembers(o *Object, depth int, source *Source, stamp *logtime.Stamp) {
	for _, member := range o.Members {
		key := plainKey(member.Key)
		if member.Value[0] == '{' {
			if depth < 3 && describingKeys[key] {
				describeMembers(member.Value.Object(), depth+1, source, stamp)
			} else if field := sourceField(source, key); field != nil && *field == "" {
				// Elastic's schema has "pod":{"name":…}.
				*field = member.Value.Object().Get("name").Text()
			}
		} else if len(member.Value) > 256 || member.Value.IsString() && !strings.HasSuffix(string(member.Value[1:]), `"`) {
			continue // too long to be a name or a time, or cut
		} else if field := sourceField(source, key); field != nil && member.Value.IsString() && *field == "" {
			*field = member.Value.Text()
		} else if isTimeKey(key) && stamp.Quality != logtime.Instant {
			if parsed := logtime.Parse(member.Value.Text()); parsed.Quality > stamp.Quality {
				*stamp = parsed
			}
		}
	}
}

// plainKey drops case and punctuation, in which vendors differ most.
func plainKey(key string) string {
	return strings.Map(func(r rune) rune {
		if r|0x20 >= 'a' && r|0x20 <= 'z' || r >= '0' && r <= '9' {
			return r | 0x20
		}
		return -1
	}, key)
}

// describingKeys name the objects in which log stores describe a line's writer.
var describingKeys = map[string]bool{
	"kubernetes": true, "k8s": true, "resource": true, "labels": true, "stream": true,
	"attributes": true, "properties": true, "fields": true, "tags": true,
}

func sourceField(source *Source, key string) *string {
	switch strings.TrimPrefix(strings.TrimPrefix(key, "k8s"), "kubernetes") {
	case "hostname", "host", "node", "nodename", "computer":
		return &source.Node
	case "namespace", "namespacename", "podnamespace":
		return &source.Namespace
	case "pod", "podname":
		return &source.Pod
	case "container", "containername":
		return &source.Container
	case "syslogidentifier", "ident", "appname", "componentname", "category":
		return &source.Program
	case "logstream", "logstreamname", "containerid":
		return &source.Instance
	}
	return nil
}

// isTimeKey leaves out the times at which a store received or indexed the line.
func isTimeKey(key string) bool {
	switch key {
	case "ts", "time", "date", "datetime", "timestamp", "timegenerated", "timeunixnano",
		"realtimetimestamp", "sourcerealtimetimestamp", "eventtime", "logtime":
		return true
	}
	return false
}
