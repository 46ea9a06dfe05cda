package klog

import (
	"github.com/retrospan/retrospan/convert/internal/parse/wording"
	"github.com/retrospan/retrospan/convert/internal/record"
)

type row = wording.Row[*Parser]

var wordings = wording.NewTable(
	leaseWordings, stopWordings, kubeletWordings, clientWordings, etcdClientWordings, apiserverWordings,
	extensionWordings, quotedAnswers, tellingErrors(),
)

const (
	lockAndError = `^[A-Za-z ]+ (?P<lock>[\w.-]*/[\w.:-]*\w)(?:: (?P<err>.*))?`
	thenError    = `^[^:]*: (?P<err>.*)`
)

const afterError = `error: (?P<err>.*)`

var kubeletWordings = []row{
	{Words: "failed to update lease", Kind: record.HeartbeatFailed, Sentence: afterError, Refine: heartbeat},
	{Words: "failed to update node lease", Kind: record.HeartbeatFailed, Sentence: afterError, Refine: heartbeat},
	{Words: "failed to ensure lease exists", Kind: record.HeartbeatFailed, Sentence: afterError, Refine: heartbeat},
	{Words: "failed to ensure node lease exists", Kind: record.HeartbeatFailed,
		Sentence: afterError, Refine: heartbeat},
	{Words: "error updating node status", Kind: record.HeartbeatFailed, Sentence: thenError, Refine: heartbeat},
	{Words: "unable to register node", Kind: record.HeartbeatFailed, Sentence: `API server: (?P<err>.*)`,
		Refine: registration},
	{Words: "unable to update node status", Kind: record.HeartbeatFailed, Sentence: thenError, Refine: heartbeat},

	{Words: "housekeeping took longer than", Kind: record.NodeSlow, Length: "actual", Refine: housekeeping},
	{Words: "pleg was last seen active", Anywhere: true, Kind: record.RuntimeStuck,
		Pattern: `(?P<err>pleg was last seen active (?P<ago>\S+) ago)`, Length: "ago", Refine: wasEverActive},
	{Words: "probe failed", Needs: "probeType", Kind: record.ProbeFailed, Subject: "containerName", Refine: probe},
	{Words: "probe for ", Anywhere: true, Kind: record.ProbeFailed, Subject: "containerName", Refine: probe,
		Pattern: `^(?P<probeType>\w+) probe for "[^"]*:(?P<containerName>[\w-]+)" failed \(\w+\): (?P<output>.*)`},
	{Words: "failed liveness probe", Anywhere: true, Kind: record.ProbeKill, Subject: "containerName", Refine: probe,
		Pattern: `Container (?P<containerName>[\w-]+) failed liveness probe`},
	// An application may call its own container etcd too, so the pod must be one of the cluster's.
	{Words: "restarting failed container=", Anywhere: true, Kind: record.CrashLoop, Subject: "containerName",
		Pattern: `container=(?P<containerName>etcd|kube-apiserver) pod=[\w.-]+_(?:kube-system|openshift-[\w-]+)\(`},
	{Words: "eviction manager: attempting to reclaim", Kind: record.Eviction, Subject: "resourceName",
		Sentence: `to reclaim (?P<resourceName>[\w-]+)`},
}

var clientWordings = []row{
	{Words: "waited before sending request", Kind: record.SelfThrottled, Length: "delay"},
	{Words: "due to client-side throttling", Anywhere: true, Kind: record.SelfThrottled, Length: "delay",
		Pattern: `^Waited for (?P<delay>\S+) due to .*?request: \w+:(?P<URL>\S+)`},
	{Words: "throttling request took", Kind: record.SelfThrottled, Length: "delay",
		Sentence: `took (?P<delay>[^\s,]+), request: \w+:(?P<URL>\S+)`},
	{Words: "got a Retry-After", Kind: record.RequestFailed, Sentence: ` to (?P<url>http\S+)`},

	{Words: "failed to watch", Needs: "reflector", Kind: record.WatchFailed, Subject: "type", Refine: clientCall},
	{Words: "warning: watch ended with error", Kind: record.WatchFailed, Subject: "type", Refine: clientCall},
	{Words: "Failed to watch ", Anywhere: true, Kind: record.WatchFailed, Subject: "type", Refine: clientCall,
		Pattern: `Failed to watch (?P<type>[^:]+): (?P<err>.*)`},
	// Later releases log "failed to list" and then "Failed to watch" for one failure.
	{Words: "Failed to list *", Anywhere: true, Kind: record.WatchFailed, Subject: "type", Refine: clientCall,
		Pattern: `Failed to list (?P<type>\*\S+): (?P<err>.*)`},
	{Words: "ended with: ", Anywhere: true, Kind: record.WatchFailed, Subject: "type", Refine: clientCall,
		Pattern: `watch of (?P<type>.+?) ended with: (?P<err>.*)`},

	{Words: "hasn't been updated", Anywhere: true, Kind: record.NodeNotReady, Subject: "node", Refine: readyCondition,
		Pattern: `^[Nn]ode (?:(?P<node>\S+) )?hasn't been updated` +
			`(?: for \S+ Last (?P<nodeConditionType>[\w ]+) is)?`},
	{Words: "controller detected that all Nodes are not-Ready", Kind: record.NodeNotReady,
		Refine: (*Parser).allNotReady},
}

var apiserverWordings = []row{
	{Words: "compact failed: ", Anywhere: true, Kind: record.CompactionFailed, Refine: notRoutine,
		Pattern: `^(?:Compact|etcd: endpoint \(.*\) compact) failed: (?P<err>.*)`},
	{Words: databaseLocked, Anywhere: true, Kind: record.DatabaseLocked, Refine: locked},

	// timeElapsed runs from when the request timed out until its handler returned.
	{Words: "post-timeout activity", Kind: record.RequestTimeout, Length: "timeElapsed",
		Sentence: `time-elapsed: (?P<timeElapsed>[^\s,]+), \w+ "(?P<path>[^"]*)"`},
	{Words: "timeout or abort while handling", Kind: record.RequestTimeout,
		Sentence: `handling: (?:method=)?\w+ (?:URI=)?"(?P<URI>[^"]*)"(?: audit-ID="(?P<auditID>[^"]*)")?`},
	{Words: "finishRequest: post-timeout activity", Kind: record.RequestTimeout, Length: "timeElapsed",
		Sentence: `time-elapsed: (?P<timeElapsed>[^\s,]+),`},
	{Words: "apiserver was unable to write a", Kind: record.RequestFailed, Sentence: thenError, Refine: serverError},
	{Words: "apiserver received an error that is not an metav1.Status", Kind: record.RequestFailed,
		Sentence: `metav1.Status: (?:.*\}: )?(?P<err>.*)`, Refine: serverError},

	{Words: "check failed: ", Anywhere: true, Kind: record.HealthFailed, Subject: "checks", Refine: healthCheck,
		Pattern: `^(?P<checks>\S+) check failed: (?:readyz|livez|healthz)(?:\n(?P<err>.*))?`},
	// What /readyz and /livez answer, as someone pastes it.
	{Words: "[-]etcd failed: reason withheld", Kind: record.HealthFailed, Subject: "checks", Anywhere: true,
		Pattern: `(?P<checks>etcd) failed`, Refine: isUndated},
	{Words: "failed to make webhook auth", Kind: record.ErrorLogged, Reason: record.AuthFailure, Sentence: thenError,
		Refine: (*Parser).authWebhook},
	{Words: "failed calling webhook, failing", Anywhere: true, Kind: record.WebhookFailed, Subject: "webhook",
		Sentence: `failing (?:open|closed) (?P<webhook>\S+): (?P<err>.*)`, Refine: webhookCall},
	{Words: "terminating all watchers from cacher", Kind: record.CacheReset, Subject: "resource",
		Sentence: `from cacher (?P<resource>\S+)`},
	{Words: "unexpected ListAndWatch error", Anywhere: true, Kind: record.CacheReset, Subject: "resource",
		Pattern: `^(?:cacher \((?P<resource>[^)]+)\): )?unexpected ListAndWatch error: (?P<err>.*)`},
	{Words: "watcher close due to unresponsiveness", Anywhere: true, Kind: record.SlowWatcher, Subject: "resource",
		Pattern: `^Forcing (?:(?P<resource>\S+) )?watcher close(?: due to unresponsiveness: (?P<resource>\*[\w.]+))?`},
	{Words: " initEvents of ", Anywhere: true, Kind: record.SlowFirstEvents, Subject: "resource", Length: "took",
		Value: "count", Pattern: `^processing (?P<count>\d+) initEvents of (?P<resource>\S+) .*took (?P<took>\S+)`},

	{Words: "unable to authenticate the request", Kind: record.AuthenticationFailed, Sentence: thenError,
		Refine: (*Parser).authentication},
}

// The aggregator finds that an extension does not answer, and so does each client's discovery.
var extensionWordings = []row{
	extension("failing or missing response from", `(?P<service>v\w+\.[\w.-]+) failed with: (?P<err>.*)`),
	extension(".io failed with: ",
		`^(?P<service>v\w+\.[\w.-]+) failed with: (?P<err>(?:Get|no response|bad status) .*)`),
	extension("failed to retrieve openAPI spec",
		`(?:spec for|APIService) "(?P<service>[\w.-]+)" (?:failed with|with err): (?P<err>.*Code: 50.*)`),
	extension("loading OpenAPI spec for", `for "(?P<service>[\w.-]+)" failed with: (?P<err>.*Code: 50.*)`),
	extension("the server is currently unable to handle", undiscovered),
	// What kubectl top answers, as someone pastes it.
	{Words: "the server is currently unable to handle", Anywhere: true, Kind: record.ExtensionFailed,
		Reason: record.ExtensionFailure, Subject: "group", Refine: isUndated,
		Pattern: `the request \(get \w+\.(?P<group>metrics\.k8s\.io)`},
	extension("stale GroupVersion discovery", undiscovered),
}

const undiscovered = `(?P<group>[\w-]+(?:\.[\w-]+)+)/(?P<version>v\w+)"?: ?` +
	`(?P<err>the server is currently unable to handle the request|stale GroupVersion discovery)`

func extension(words, pattern string) row {
	return row{Words: words, Anywhere: true, Pattern: pattern, Kind: record.ExtensionFailed,
		Reason: record.ExtensionFailure, Subject: "service", Refine: (*Parser).extensionFailed}
}

// routineErrors are answers of a server that works.
var routineErrors = []string{
	"the object has been modified", "already exists", " not found", "could not find the requested resource",
	"is forbidden", "Unauthorized", "too old resource version", "has been compact", "very short watch",
	"the client connection is closing",
}

// controlPlane lists the containers whose probes are read. A kubelet logs those of every pod.
var controlPlane = []record.Component{record.Etcd, record.APIServer, record.Scheduler, record.ControllerManager}
