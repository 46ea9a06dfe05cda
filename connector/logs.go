package retrospanconnector

import (
	"cmp"
	"path"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/retrospan/retrospan/convert"
)

const clusterKey = "k8s.cluster.name"

func textOf(attributes pcommon.Map, key string) string {
	if value, ok := attributes.Get(key); ok {
		return value.AsString()
	}
	return ""
}

// clusterOf returns the name of the cluster that logs come from. All logs that name none are taken to be of one
// cluster.
func clusterOf(resource pcommon.Resource) string {
	return cmp.Or(textOf(resource.Attributes(), clusterKey), textOf(resource.Attributes(), "k8s.cluster.uid"))
}

func sourceOf(resource pcommon.Resource, log plog.LogRecord) convert.Source {
	attributes := resource.Attributes()
	source := convert.Source{
		Node:      cmp.Or(textOf(attributes, "k8s.node.name"), textOf(attributes, "host.name")),
		Namespace: textOf(attributes, "k8s.namespace.name"),
		Pod:       textOf(attributes, "k8s.pod.name"),
		Container: textOf(attributes, "k8s.container.name"),
	}
	if source.Pod != "" {
		// A container is one source over its restarts, each of which has a file of its own.
		source.Name = path.Join(source.Namespace, source.Pod, source.Container)
		return source
	}
	source.Name = cmp.Or(textOf(log.Attributes(), "log.file.path"), textOf(log.Attributes(), "log.file.name"),
		textOf(attributes, "service.name"), source.Container, "logs")
	return source
}

// appendLines writes a log record as "kubectl logs --timestamps" would. The stamp gives klog's lines
// their year and zone. A structured body, such as the journald receiver's, is written as JSON.
func appendLines(text []byte, log plog.LogRecord) []byte {
	for line := range strings.Lines(log.Body().AsString()) {
		if log.Timestamp() != 0 {
			text = append(log.Timestamp().AsTime().AppendFormat(text, stampLayout), ' ')
		}
		text = append(append(text, strings.TrimSuffix(line, "\n")...), '\n')
	}
	return text
}

// stampLayout keeps trailing zeros, without which a stamp would seem to be a coarse one.
const stampLayout = time.DateOnly + "T" + time.TimeOnly + ".000000000Z07:00"
