package collect

import (
	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"
)

// A Connection says which cluster to reach and as whom, in kubectl's own flags.
type Connection struct {
	// Flags are --kubeconfig, --context, --server, --as and the rest. Setting one changes the connection.
	Flags *pflag.FlagSet

	kubeconfig string
	overrides  clientcmd.ConfigOverrides
}

// NewConnection returns the connection that kubectl has when it is given no flag.
func NewConnection() *Connection {
	c := &Connection{Flags: pflag.NewFlagSet("", pflag.ContinueOnError)}
	c.Flags.StringVar(&c.kubeconfig, clientcmd.RecommendedConfigPathFlag, "", "The kubeconfig file to use")
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	// No --namespace, since the control plane's are always searched.
	names.ContextOverrideFlags.Namespace = clientcmd.FlagInfo{}
	clientcmd.BindOverrideFlags(&c.overrides, c.Flags, names)
	return c
}
