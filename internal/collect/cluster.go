package collect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/retrospan/retrospan/internal/plain"
)

// ErrNoKubeconfig says that nothing names a cluster.
var ErrNoKubeconfig = errors.New("no kubeconfig names a cluster")

// A Cluster is an apiserver and the credentials for it.
type Cluster struct {
	// Server is the apiserver's URL, less any password.
	Server string
	client *rest.RESTClient
}

// Load finds a cluster as kubectl does, but with no default address. It sends no request.
func Load(connection *Connection) (*Cluster, error) {
	klog.SetLogger(logr.Discard()) // client-go also returns the errors that it logs

	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = connection.kubeconfig
	rules.MigrationRules = nil // a migration would write under ~/.kube
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &connection.overrides).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, ErrNoKubeconfig
	}
	if err != nil {
		return nil, err
	}

	// This is the client of the core group without its generated wrapper, which would
	// link the types of every API group, 127 packages more, and register them whenever any command starts.
	core := schema.GroupVersion{Version: "v1"}
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, core)
	config.APIPath = "/api"
	config.GroupVersion = &core
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.UserAgent = "retrospan"
	config.QPS = -1 // no rate limit is needed, since only nodesAtOnce nodes are read at a time
	client, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, err
	}
	server := client.Get().AbsPath().URL()
	server.User = nil
	return &Cluster{Server: server.String(), client: client}, nil
}

// A getter sends one GET request, and hands the body of a good answer to read.
type getter func(ctx context.Context, path string, query url.Values, read func(io.Reader) error) error

// get is a getter that gives up on a silent server, but never on a long answer that keeps coming.
func (c *collection) get(ctx context.Context, path string, query url.Values, read func(io.Reader) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	limit := c.Timeout / 2
	silence := time.AfterFunc(limit, func() { cancel(fmt.Errorf("no answer for %s", plain.Duration(limit))) })
	defer silence.Stop()

	request := c.cluster.client.Get().AbsPath(path).MaxRetries(0)
	for name := range query {
		request.Param(name, query.Get(name))
	}
	body, err := request.Stream(ctx)
	if err == nil {
		defer body.Close()
		err = read(&watchedReader{body, func() { silence.Reset(limit) }})
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err // callers name the request more briefly than its URL does
	}
	return err
}

// getJSON is get for an API object.
func (c *collection) getJSON(ctx context.Context, path string, query url.Values, object any) error {
	return c.get(ctx, path, query, func(body io.Reader) error {
		err := json.NewDecoder(body).Decode(object)
		if _, ok := errors.AsType[*json.SyntaxError](err); ok {
			return errNotKubernetes
		}
		return err
	})
}

// listQuery asks for a list from the apiserver's cache, which costs etcd nothing and works while etcd is down.
func listQuery(selector string) url.Values {
	query := url.Values{"resourceVersion": {"0"}}
	if selector != "" {
		query.Set("labelSelector", selector)
	}
	return query
}

type watchedReader struct {
	io.Reader
	onRead func()
}

func (r *watchedReader) Read(p []byte) (int, error) {
	defer r.onRead()
	return r.Reader.Read(p)
}
