package collect

import (
	"context"
	"encoding/json"
	"net/url"
	"path"
	"slices"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/retrospan/retrospan/internal/plain"
	"github.com/retrospan/retrospan/internal/retry"
)

// The apiserver has no cache of Events, so they come from etcd, in pages and up to a limit.
const eventsPerPage, mostEventPages = 500, 40

// saveObjects writes the control plane's pods, nodes, leases and Events where must-gather has them.
func (c *collection) saveObjects(ctx context.Context, containers []container) {
	for i := range c.nodes {
		c.nodes[i].typeMeta = typeMeta{"v1", "Node"}
		c.nodes[i].Metadata.keepStandardLabels()
	}
	saveList(c, "cluster-scoped-resources/core/nodes.json", c.nodes)

	retrier := c.newRetrier()
	for _, namespace := range namesIn(containers, func(c container) string { return c.namespace }) {
		pods := c.pods[namespace]
		c.savePods(namespace, pods)
		c.saveLeases(ctx, retrier, namespace)
		c.saveEvents(ctx, retrier, namespace, url.Values{}, func(about reference) bool {
			// kube-system also has every add-on's pods.
			isKept := func(p pod) bool { return p.Metadata.Name == about.Name }
			return namespace != kubeSystem || about.Kind != "Pod" || slices.ContainsFunc(pods, isKept)
		})
	}
	ofNodes := url.Values{"fieldSelector": {"involvedObject.kind=Node"}}
	c.saveEvents(ctx, retrier, "default", ofNodes, func(about reference) bool { return about.Kind == "Node" })
}

func (c *collection) savePods(namespace string, pods []pod) {
	for i := range pods {
		pod := &pods[i]
		pod.typeMeta, pod.Metadata.Namespace = typeMeta{"v1", "Pod"}, namespace
		pod.Metadata.keepStandardLabels()
		for j := range pod.Spec.Containers {
			pod.Spec.Containers[j].keepTimeouts()
		}
	}
	saveList(c, path.Join("namespaces", namespace, "core/pods.json"), pods)
}

func (c *collection) saveLeases(ctx context.Context, retrier *retry.Retrier, namespace string) {
	const group = "coordination.k8s.io"
	var list struct{ Items []lease }
	needs := permission{"list", "leases", namespace}
	if !c.listOptional(ctx, retrier, "/apis/"+group+"/v1", needs, listQuery(""), &list) {
		return
	}
	for i := range list.Items {
		list.Items[i].typeMeta = typeMeta{group + "/v1", "Lease"}
		list.Items[i].Metadata.keepStandardLabels()
	}
	saveList(c, path.Join("namespaces", namespace, group, "leases.json"), list.Items)
}

func (c *collection) saveEvents(
	ctx context.Context, retrier *retry.Retrier, namespace string, query url.Values, wanted func(reference) bool,
) {
	var kept []event
	query.Set("limit", strconv.Itoa(eventsPerPage))
	for pages := 1; ; pages++ {
		var page struct {
			Metadata struct{ Continue string }
			Items    []event
		}
		if !c.listOptional(ctx, retrier, "/api/v1", permission{"list", "events", namespace}, query, &page) {
			break
		}
		for _, event := range page.Items {
			if wanted(event.InvolvedObject) && !event.lastSeen().Before(c.Since) {
				event.typeMeta, event.Metadata.Labels = typeMeta{"v1", "Event"}, nil
				kept = append(kept, event)
			}
		}
		if page.Metadata.Continue == "" {
			break
		}
		if pages == mostEventPages {
			c.note("only the first %s Events of %s were read", plain.Number(pages*eventsPerPage), namespace)
			break
		}
		query.Set("continue", page.Metadata.Continue)
	}
	saveList(c, path.Join("namespaces", namespace, "core/events.json"), kept)
}

// listOptional fetches a list that a bundle can do without, and reports whether it arrived. A list that is forbidden or
// not served gets only a note; any other failure is reported as missing.
func (c *collection) listOptional(
	ctx context.Context, retrier *retry.Retrier, api string, needs permission, query url.Values, list any,
) bool {
	what := needs.resource + " of " + needs.namespace
	err := c.insist(ctx, retrier, what, func() error {
		return c.getJSON(ctx, path.Join(api, "namespaces", needs.namespace, needs.resource), query, list)
	})
	switch {
	case apierrors.IsForbidden(err):
		c.note("left out the %s: needs permission to %s", needs.resource, needs)
	case apierrors.IsNotFound(err):
		c.note("left out the %s: the apiserver does not serve them", what)
	case err != nil:
		c.report.Missing = append(c.report.Missing, explain(what, err, needs, ""))
	}
	return err == nil
}

// saveList writes objects as "kubectl get -o json" does.
func saveList[T any](c *collection, name string, items []T) {
	if len(items) == 0 {
		return
	}
	text, err := json.MarshalIndent(struct {
		typeMeta
		Items []T `json:"items"`
	}{typeMeta{"v1", "List"}, items}, "", "    ")
	if err == nil {
		err = c.bundle.writeFile(name, string(text)+"\n")
	}
	if err != nil {
		c.report.Missing = append(c.report.Missing, Gap{What: name, Err: err})
	}
}
