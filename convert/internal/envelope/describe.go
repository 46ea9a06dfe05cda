package envelope

import (
	"regexp"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/jsonscan"
	"github.com/retrospan/retrospan/convert/internal/logtime"
)

// describe adds what a wrapper's members say of the writer and the time.
func (s *Scanner) describe(o *Object, w wrapping) wrapping {
	var source Source
	var stamp logtime.Stamp
	describeMembers(o, 0, &source, &stamp)
	if !source.NamesSameWriter(s.described) {
		source.Label = source.Node + source.Pod + source.Container + source.Program + source.Instance
		s.described = new(source)
	}
	w.source = w.source.overlay(s.described)
	if stamp.Quality != logtime.None {
		w.clock = stamp
	}
	if stamp.Quality == logtime.Instant {
		w.stamp = stamp
	}
	return w
}

const (
	// maxDescribingDepth is how far describing objects are followed into each other.
	maxDescribingDepth = 3
	// maxNameValue is the longest value that can be a name or a time.
	maxNameValue = 256
	// longestKey is longer than any key that describes a writer or a time.
	longestKey = 32
)

func describeMembers(o *Object, depth int, source *Source, stamp *logtime.Stamp) {
	var buf [longestKey]byte
	for _, member := range o.Members {
		key, value := asString(plainKey(&buf, member.Key)), member.Value
		field := sourceField(source, key)
		// A shipper's host may be its own pod. In the journal, UNIT is what a line of systemd's is about.
		fillsField := field != nil && (*field == "" || strings.HasSuffix(key, "nodename")) && member.Key != "UNIT"
		isObject := value[0] == '{'
		isCut := value.IsString() && !strings.HasSuffix(string(value[1:]), `"`)
		switch {
		case isObject && depth < maxDescribingDepth && describingKeys[key]:
			describeMembers(value.Object(), depth+1, source, stamp)
		case value[0] == '[' && key == "attributes" && depth < maxDescribingDepth:
			describeMembers(fromKeyValues(value), depth+1, source, stamp)
		case isObject && fillsField: // Elastic's schema has "pod":{"name":…}
			*field = value.Object().Get("name").Text()
		case isObject, isCut, len(value) > maxNameValue:
		case key == "instance" && source.Pod == "" && value.IsString():
			if name := alloyInstance.FindStringSubmatch(value.Text()); name != nil {
				source.Namespace, source.Pod, source.Container = name[1], name[2], name[3]
			}
		case fillsField && value.IsString() && value != `""`:
			*field = value.Text()
		case isTimeKey(key) && stamp.Quality != logtime.Instant:
			parsed := logtime.Parse(value.Text())
			if parsed.Quality > stamp.Quality {
				*stamp = parsed
			}
		}
	}
}

// alloyInstance is the label that Grafana Alloy gives a pod's lines by default: NAMESPACE/POD:CONTAINER.
var alloyInstance = regexp.MustCompile(`^([a-z0-9-]+)/([a-z0-9.-]+):([a-z0-9-]+)$`)

// fromKeyValues reads OTLP's list of attributes as an object, with those that are strings.
func fromKeyValues(list Value) *Object {
	o := new(Object)
	list.Elements(func(element Value, _ int) {
		attribute := element.Object()
		if text := attribute.Get("value").Object().Get("stringValue"); text.IsString() {
			o.Members = append(o.Members, Member{Key: attribute.Get("key").Text(), Value: text})
		}
	})
	return o
}

// plainKey drops case and punctuation, in which vendors differ most. It returns nothing for a key that is too long.
func plainKey(buf *[longestKey]byte, key string) []byte {
	const lowerCaseBit = 'a' - 'A' // digits have it already
	plain := buf[:0]
	for i := range len(key) {
		if !jsonscan.IsLetterOrDigit(key[i]) {
			continue
		}
		if len(plain) == longestKey {
			return nil
		}
		plain = append(plain, key[i]|lowerCaseBit)
	}
	return plain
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
	case "logstream", "logstreamname", "containerid", "filename", "logfilepath":
		return &source.Instance
	case "systemdunit", "unit":
		return &source.Unit
	}
	return nil
}

// isTimeKey reports whether a key names the time at which a line was logged, and not when a log store received it.
func isTimeKey(key string) bool {
	switch key {
	case "ts", "time", "date", "datetime", "timestamp", "timegenerated", "timeunixnano",
		"realtimetimestamp", "sourcerealtimetimestamp", "eventtime", "logtime":
		return true
	}
	return false
}
