// Package apipath reads the paths of the Kubernetes API.
package apipath

import (
	"strings"

	"github.com/retrospan/retrospan/convert/internal/substring"
)

// A Target is what a request's path names. Resource is empty for a path outside the API's resources.
type Target struct {
	Group, Namespace, Resource, Name, Subresource string
}

// Parse reads /api/v1/… or /apis/GROUP/VERSION/….
func Parse(path string) (target Target) {
	target.Parse(path)
	return target
}

// Parse is [Parse] in place. Every counted request comes through here, so the segments that most paths share are
// compared whole.
func (t *Target) Parse(path string) {
	t.Group, t.Namespace = "", ""
	switch {
	case strings.HasPrefix(path, "/api/v1/"):
		path = path[len("/api/v1/"):]
	case strings.HasPrefix(path, "/api/"):
		_, path = cutSegment(path[len("/api/"):]) // The segment after /api/ is the API version.
	case strings.HasPrefix(path, "/apis/"):
		t.Group, path = cutSegment(path[len("/apis/"):])
		_, path = cutSegment(path)
	default:
		path = ""
	}
	if strings.HasPrefix(path, "namespaces/") {
		namespace, rest := cutSegment(path[len("namespaces/"):])
		// /namespaces/x/status is a namespace's subresource; /namespaces/x/pods is not.
		if rest != "" && rest != "status" && rest != "finalize" {
			t.Namespace, path = namespace, rest
		}
	}
	t.Resource, path = cutSegment(path)
	t.Name, path = cutSegment(path)
	t.Subresource, _ = cutSegment(path)
}

func cutSegment(path string) (segment, rest string) {
	end := substring.NearByte(path, '/')
	if end == len(path) {
		return path, ""
	}
	return path[:end], path[end+1:]
}

// Streams reports whether a request lasts as long as its client likes, by design.
func (t Target) Streams() bool {
	switch t.Subresource {
	case "attach", "exec", "log", "portforward", "proxy":
		return true
	}
	return t.Resource == "watch" || t.Resource == "proxy"
}

// IsRelayed reports whether the apiserver only passes a request on: to a pod, or to the aggregated apiserver of a
// metrics source, which has no etcd.
func (t Target) IsRelayed() bool { return t.Streams() || strings.HasSuffix(t.Group, "metrics.k8s.io") }

// Endpoint returns a word for a well-known path that names no resource, such as "readyz" or "discovery", or "".
func Endpoint(path string) string {
	first, _ := cutSegment(strings.TrimPrefix(path, "/"))
	switch first {
	case "healthz", "livez", "readyz", "metrics", "openapi", "version":
		return first
	case "api", "apis":
		return "discovery"
	}
	return ""
}

// StorageName is the part of an etcd key that stands for a built-in resource.
func StorageName(resource string) string {
	switch resource {
	case "nodes":
		return "minions"
	case "replicationcontrollers":
		return "controllers"
	case "ingresses":
		return "ingress"
	case "services":
		return "services/specs"
	case "endpoints":
		return "services/endpoints"
	case "podsecuritypolicies":
		return "podsecuritypolicy"
	}
	return resource
}

// FromKey guesses the target of an etcd key such as /registry/pods/web/web-0.
// A single name after the resource is given as Name, though it may be a namespace.
func FromKey(key string) Target {
	rest := withoutPrefix(key)
	var target Target
	target.Resource, rest = cutSegment(rest)
	if strings.Contains(target.Resource, ".") {
		target.Group = target.Resource
		target.Resource, rest = cutSegment(rest)
	}
	if target.Group == "" {
		if target.Resource == "services" {
			target.Resource, rest = cutSegment(rest)
		}
		switch target.Resource {
		case "minions":
			target.Resource = "nodes"
		case "controllers":
			target.Resource = "replicationcontrollers"
		case "ingress":
			target.Resource = "ingresses"
		case "specs":
			target.Resource = "services"
		}
	}
	target.Name = rest
	namespace, name, namespaced := strings.Cut(rest, "/")
	if namespaced {
		target.Namespace, target.Name = namespace, name
	}
	return target
}

// IsKey reports whether an etcd key is one of Kubernetes'.
func IsKey(key string) bool { return withoutPrefix(key) != "" }

// usualPrefixes are the values of --etcd-prefix by default and on OpenShift, each with the slash that follows.
var usualPrefixes = [...]string{"/registry/", "/kubernetes.io/", "/openshift.io/"}

// IsUsualPrefix reports whether an --etcd-prefix is the default or one of OpenShift's.
func IsUsualPrefix(prefix string) bool {
	for _, usual := range usualPrefixes {
		if prefix == usual[:len(usual)-1] {
			return true
		}
	}
	return false
}

// withoutPrefix returns a key from its resource or group on, or "" if that cannot be found.
// Under an unusual prefix only the resources that are written most are recognised.
func withoutPrefix(key string) string {
	if rest, isDefault := strings.CutPrefix(key, "/registry/"); isDefault || key == "" {
		return rest
	}
	for _, prefix := range usualPrefixes {
		_, rest, found := strings.Cut(key, prefix)
		if found {
			return rest
		}
	}
	for rest := key; rest != ""; {
		element, after, _ := strings.Cut(rest, "/")
		switch element {
		case "configmaps", "daemonsets", "deployments", "endpointslices", "events", "leases", "masterleases", "minions",
			"pods", "replicasets", "secrets", "serviceaccounts", "statefulsets":
			return rest
		case "services":
			if strings.HasPrefix(after, "specs/") || strings.HasPrefix(after, "endpoints/") {
				return rest
			}
		}
		rest = after
	}
	return ""
}
