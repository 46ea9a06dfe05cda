package envelope

import (
	"regexp"
	"strings"

	"github.com/retrospan/retrospan/convert/internal/logtime"
)

// describe adds what a wrapper's members say of the writer and the time.
func (s *Scanner) describe(o *Object, w wrapping) wrapping {
	var source Source
	var stamp logtime.Stamp
	s.describeMembers(o, 0, &source, &stamp)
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
	// maxKeys bounds the cache of keys, since an object may have any.
	maxKeys = 4096
)

func (s *Scanner) describeMembers(o *Object, depth int, source *Source, stamp *logtime.Stamp) {
	for i := range o.Members {
		member := &o.Members[i]
		key, value := s.describingKey(member.Key), member.Value
		if key == "" {
			continue
		}
		field := sourceField(source, key)
		// A shipper's host may be its own pod. In the journal, UNIT is what a line of systemd's is about.
		fillsField := field != nil && (*field == "" || strings.HasSuffix(key, "nodename")) && member.Key != "UNIT"
		isObject := value[0] == '{'
		isCut := value.IsString() && !strings.HasSuffix(string(value[1:]), `"`)
		switch {
		case isObject && depth < maxDescribingDepth && describingKeys[key]:
			s.describeMembers(value.Object(), depth+1, source, stamp)
		case value[0] == '[' && key == "attributes" && depth < maxDescribingDepth:
			s.describeMembers(fromKeyValues(value), depth+1, source, stamp)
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
			o.Add(attribute.Get("key").Text(), text)
		}
	})
	return o
}

// describingKey returns the [plainKey] of a key that may describe a line, and "" for any other.
func (s *Scanner) describingKey(key string) string {
	plain, known := s.keys[key]
	if known {
		return plain
	}
	plain = plainKey(key)
	if sourceField(new(Source), plain) == nil && !describingKeys[plain] && !isTimeKey(plain) && plain != "instance" {
		plain = ""
	}
	if len(s.keys) < maxKeys {
		s.keys[key] = plain
	}
	return plain
}

// plainKey drops case and punctuation, in which vendors differ most.
func plainKey(key string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r >= 'a' && r <= 'z', r >= '0' && r <= '9':
			return r
		case r >= 'A' && r <= 'Z':
			return r - 'A' + 'a'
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
