package spans

import (
	"cmp"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
)

// The service names in a stall's trace. Its evidence and its cost have their own, so that viewers colour them apart.
const (
	StallService    = "retrospan-stalls"
	EvidenceService = "retrospan-evidence"
	CostService     = "retrospan-cost"
)

// ConditionService is the service of a condition's trace.
const ConditionService = "retrospan-conditions"

// A Process is the program that wrote a log: the resource of its spans. Spans
// share it by pointer, so treat it as read-only. Unknown fields are empty.
type Process struct {
	Service   string `json:"service"`
	Version   string `json:"-"`
	Instance  string `json:"instance,omitempty"`
	Node      string `json:"node"`
	Namespace string `json:"-"`
	Pod       string `json:"-"`
	Container string `json:"-"`
	// Tags are further resource attributes, in order of key.
	Tags []attribute.KeyValue `json:"-"`
}

// Location is the shortest name that tells the process from others of its service. It may be empty.
func (p *Process) Location() string {
	if p.Node == "" && cmp.Or(p.Pod, p.Instance) == p.Service {
		return "" // a container that is named for its program says nothing of where it ran
	}
	return cmp.Or(p.Node, p.Pod, p.Instance)
}

// String is the service and its location, such as "etcd on cp1". If the node is not known, it is "etcd in pod etcd-0"
// or "etcd (a.log)".
func (p *Process) String() string {
	switch location := p.Location(); location {
	case "":
		return p.Service
	case p.Node:
		return p.Service + " on " + location
	case p.Pod:
		return p.Service + " in pod " + location
	default:
		return p.Service + " (" + location + ")"
	}
}

// Attributes returns the process as resource attributes.
func (p *Process) Attributes() []attribute.KeyValue {
	attrs := make([]attribute.KeyValue, 0, len(processKeys)+len(p.Tags))
	for i, field := range p.fields() {
		if *field != "" {
			attrs = append(attrs, processKeys[i].String(*field))
		}
	}
	return append(attrs, p.Tags...)
}

// NewProcess is the inverse of [Process.Attributes].
func NewProcess(attrs []attribute.KeyValue) *Process {
	p := new(Process)
	fields := p.fields()
next:
	for _, attr := range attrs {
		for i, key := range processKeys {
			if attr.Key == key {
				*fields[i] = attr.Value.AsString()
				continue next
			}
		}
		p.Tags = append(p.Tags, attr)
	}
	return p
}

var processKeys = [...]attribute.Key{
	semconv.ServiceNameKey, semconv.ServiceVersionKey, semconv.ServiceInstanceIDKey,
	semconv.K8SNodeNameKey, semconv.K8SNamespaceNameKey, semconv.K8SPodNameKey, semconv.K8SContainerNameKey,
}

func (p *Process) fields() [len(processKeys)]*string {
	return [...]*string{&p.Service, &p.Version, &p.Instance, &p.Node, &p.Namespace, &p.Pod, &p.Container}
}
