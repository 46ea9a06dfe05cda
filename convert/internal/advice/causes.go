package advice

import (
	"cmp"

	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/spans"
)

// table has the steps for each cause, most useful first. The first that applies would confirm the cause.
var table = map[spans.Cause][]step{
	// A stall that is known only to be in etcd gets the checks of its candidate causes.
	spans.CauseEtcd: nil,
	spans.CauseEtcdDisk: {
		say("check etcd's syncs{on}: a 99th percentile over 10 ms is too slow",
			percentile("etcd_disk_wal_fsync_duration_seconds", "instance")),
		say("find what else writes to that disk, or give etcd one of its own", "pidstat -d 1 10"),
	},
	spans.CauseEtcdNetwork: {
		either(blames(record.APIServer),
			say("measure the round trip from the apiserver{on} to etcd: rtt should be a few ms",
				"ss -ti 'dport = :2379'"),
			say("check round trips between members: a 99th percentile over 50 ms is too slow",
				percentile("etcd_network_peer_round_trip_time_seconds", "instance, To"))),
		say("look for lost packets, a full link or a firewall change{on}", "nstat -az TcpRetransSegs"),
	},
	spans.CauseEtcdStarved: {
		checkStarvation("etcd", record.Etcd),
		say("look for steal, swapping or a paused machine: st, si and so should be 0", "vmstat 1 10"),
	},
	spans.CauseEtcdOverload: {
		either(shows(ManyLogins),
			say("check the rate of logins: each hashes a password, so clients should keep their token", loginRate),
			say("check the rate of writes at that time: a flood is many times the usual rate", writeRate)),
		haveCulprit(func(c *Case) string {
			return "write less to " + cmp.Or(c.Subject, "the cluster") + ", or limit its rate"
		}),
	},
	spans.CauseEtcdQuota: {
		either(isOver,
			say("check how near its quota the database still is: over 0.8 is too near", shareOfQuota),
			sayWith("see whether the NOSPACE alarm still stands: it refuses all writes", listAlarms)),
		either(isOver,
			say("raise etcd's --quota-backend-bytes, or store less, before it fills again", ""),
			sayWith("compact, defragment each member, and only then disarm the alarm", freeDatabase)),
		say("see which resources fill the database", mostObjects),
		unless(isOver, say("if the alarm comes back, raise etcd's --quota-backend-bytes", "")),
	},
	spans.CauseEtcdElection: {
		either(isPlanned,
			say("check that the leader changed only as often as the planned work needed", leaderChanges),
			either(blames(record.Etcd), whyStopped("etcd", record.Etcd),
				say("check how often the leader changes: it should only with planned work", leaderChanges))),
		unless(isOver, sayWith("check that every member is back, and that one of them leads", memberStatus)),
		when(isPlanned, unless(isManaged, say("before you stop a member, move the leader away from it", ""))),
	},
	spans.CauseEtcdDefrag: {
		say("find what defragments etcd{on}, and check that it frees much: under 0.3 is little", shareUnused),
		say("defragment one member at a time, when the cluster is quiet", ""),
	},
	spans.CauseEtcdCompaction: {
		say("check how long compaction holds the store: over 100 ms at a time is too long", compactionPauses),
		say("look for a slow disk, or a compaction batch limit far above the default of 1,000", ""),
	},
	spans.CauseEtcdLargeRange: {
		say("see which resources have the most objects", mostObjects),
		func(c *Case) spans.Advice {
			return spans.Advice{Text: "have " + cmp.Or(c.Culprit, "the client") + " list " +
				cmp.Or(c.Subject, "objects") +
				" in pages (limit=500), from the watch cache (resourceVersion=0), or with an informer"}
		},
	},
	spans.CauseEtcdDown: {
		unless(isPlanned, whyStopped("etcd", record.Etcd)),
		unless(isOver, func(c *Case) spans.Advice {
			text := "check that every member is back, and remove one that is gone for good"
			if c.Subject != "" {
				text = "check that member " + c.Subject + " is back, or remove it if it is gone for good"
			}
			return spans.Advice{Text: text, Command: memberStatus(c)}
		}),
		when(isPlanned, either(isManaged, whichRollout(record.Etcd),
			say("stop one member at a time, and wait until it is healthy before the next", ""))),
	},
	spans.CauseEtcdMembership: {
		sayWith("check that each voter has started, and that all list the same members", listMembers),
		unless(isPlanned,
			say("give a member that joins an empty data directory, and --initial-cluster-state=existing", "")),
		say("add a member as a learner, and promote it once it has caught up", ""),
	},
	spans.CauseEtcdDiskFull: {
		sayWith("check the free space on etcd's disk{on}", freeSpace),
		either(isOver,
			say("find what filled that disk, or give etcd one of its own", ""),
			say("free space there, but delete nothing in etcd's data directory", "")),
	},
	spans.CauseEtcdCorrupt: {
		sayWith("find which members are sound: they answer, and have no CORRUPT alarm", memberStatus),
		unless(isOver, say("copy the damaged data directory{on} aside; then, if a quorum is left, remove that "+
			"member and add it anew, and if not, restore a snapshot", "")),
		say("look for disk errors or a loss of power{on}", "dmesg -T --level=err,crit"),
	},
	spans.CauseEtcdClockSkew: {
		say("check that each member's clock is synchronized: they should be within 1 s", "timedatectl status"),
		unless(isOver, say("start or mend the time service{on}, and let it reach its servers", "")),
	},
	spans.CauseDatastore: {
		either((*Case).hasDqlite,
			say("look for locks, lost leaders and slow disks in dqlite's log",
				"journalctl -u snap.microk8s.daemon-k8s-dqlite"),
			say("check the SQL database behind kine: statements should take milliseconds",
				percentile("kine_sql_time_seconds", "instance"))),
		unless((*Case).hasDqlite, say("check that compaction keeps up: there should be about one row for each name",
			"SELECT COUNT(*), COUNT(DISTINCT name) FROM kine")),
		say("find what else writes to the datastore's disk", "pidstat -d 1 10"),
	},
	spans.CauseWebhook: {
		checkWebhook,
		// A webhook that cannot be called may also be one that converts a custom resource.
		either(failsWith(record.WebhookFailure),
			say("start its pods or, if they are gone for good, remove the configuration or CRD that calls it", ""),
			sayWith("narrow the webhook's rules, and lower its timeoutSeconds",
				kubectl("get mutatingwebhookconfigurations,validatingwebhookconfigurations -o yaml"))),
	},
	spans.CauseWatchCache: {
		say("check whether the watch cache started over: the rate should be 0", cacheRestarts),
		say("if it did not, check whether its watch of the datastore fell behind",
			percentile("apiserver_watch_cache_read_wait_seconds", "resource")),
	},
	spans.CauseClient: {
		say("check those clients' network, and what they send and ask for: over 1 MB is much", responseSizes),
	},
	spans.CauseEncryption: {
		either(failsWith(record.WrongKey),
			say("check that each apiserver's --encryption-provider-config has every key that was ever used", ""),
			say("check the KMS plugin and its key service: calls should take under 100 ms",
				percentile("apiserver_storage_transformation_duration_seconds", "transformer_prefix"))),
	},
	spans.CauseQueue: {
		say("find the priority level that was full: its queue should be empty", queuedRequests),
		haveCulprit(func(*Case) string { return "send fewer requests at once, or give it a FlowSchema of its own" }),
	},
	spans.CauseAuth: {
		say("check the authentication and authorization webhooks: they should take milliseconds",
			percentile("apiserver_request_filter_duration_seconds", "filter")),
	},
	spans.CauseAPIServer: {
		unless(shows(SlowEncoding), say("see whether an admission plugin was slow: each should take milliseconds",
			percentile("apiserver_admission_controller_admission_duration_seconds", "name"))),
		unless(shows(SlowAdmission),
			say("see whether responses were large: over 10 MB should be paged, or protobuf", responseSizes)),
	},
	spans.CauseAPIServerStarved: {
		checkStarvation("the apiserver", record.APIServer),
		say("look for other work, steal or swapping on that node, and lift any CPU limit", "vmstat 1 10"),
	},
	spans.CauseAPIServerDown: {
		unless(isPlanned, whyStopped("the apiserver", record.APIServer)),
		unless(isOver, sayWith("check that the apiserver is ready again", kubectl("get --raw '/readyz?verbose'"))),
		when(isPlanned, either(isManaged, whichRollout(record.APIServer),
			say("restart one apiserver at a time, behind a load balancer that checks /readyz", ""))),
	},
	spans.CauseCertificate: {
		checkCertificates,
		unless(isOver, renewCertificates),
		say("check each node's clock: a wrong one refuses good certificates", "timedatectl status"),
	},
	spans.CauseDNS: {
		func(c *Case) spans.Advice {
			advice := spans.Advice{Text: "check that " + cmp.Or(c.Subject, "the name") + " resolves on each node"}
			if isWord(c.Subject) {
				advice.Command = "getent hosts " + c.Subject
			}
			return advice
		},
		say("check the name servers{on}: the control plane uses its node's, not the cluster's", "cat /etc/resolv.conf"),
	},
	spans.CauseOOM: {
		say("find what used the memory{on} before the kill", mostMemory),
		either(failsWith(record.NodeOutOfMemory),
			say("add memory to the node, or move other work off it", ""),
			say("see whether it met its own limit or the node's, and raise that one",
				"journalctl -k --grep 'oom-kill|Killed process'")),
	},
	spans.CauseOpenFiles: {
		say("check how near its limit of open files each process is: over 0.8 is too near", shareOfFiles),
		say("find which client holds the connections{on}, or raise LimitNOFILE", "ss -tnp state established"),
	},
	spans.CauseAggregatedAPI: {
		func(c *Case) spans.Advice {
			text := "check that " + cmp.Or(c.Subject, "each API service") + " is available, and see why not"
			return spans.Advice{Text: text, Command: c.kubectl() + " get apiservices"}
		},
		unless(isOver, say("mend its pods and the way to them from the apiserver, or delete the APIService", "")),
	},
	spans.CauseClientThrottling: {
		say("check how long clients' own rate limiters held requests: it should be near 0",
			percentile("rest_client_rate_limiter_duration_seconds", "job")),
		func(c *Case) spans.Advice {
			return spans.Advice{Text: "raise the QPS and burst of " + cmp.Or(c.Culprit, "that client") +
				", or have it read from an informer"}
		},
	},
	spans.CauseUnknown: {
		when(shows(LoneLeader),
			say("check whether the lease's holder got its CPU: throttled periods should be 0", mostThrottled)),
	},
	spans.CauseUnreachable: {
		either(failsWith(record.BadCertificate), checkCertificates,
			either(failsWith(record.Refused, record.Closed), whyRefused,
				sayWith("check the way to the apiserver: the firewall, kube-proxy, the pod network and its endpoints",
					kubectl("-n default get endpointslice kubernetes")))),
	},
}

var (
	responseSizes     = percentile("apiserver_response_sizes", "resource")
	compactionPauses  = percentile("etcd_debugging_mvcc_db_compaction_pause_duration_milliseconds", "instance")
	checkCertificates = sayWith("find the certificate that has expired, or has another signer", listCertificates)
)

var webhookTimes = percentile("apiserver_admission_webhook_admission_duration_seconds", "name")

func checkWebhook(c *Case) spans.Advice {
	name := "the webhook"
	// A failed conversion webhook may be known only by a Go type, which is no usable name.
	if isWord(c.Subject) {
		name = c.Subject
	}
	if c.Reason == record.WebhookFailure {
		return spans.Advice{
			Text:    "check that the service behind " + name + " has endpoints, which the apiserver can reach",
			Command: c.kubectl() + " get endpointslices --all-namespaces",
		}
	}
	text := "check the backend of " + name + ": calls should take milliseconds"
	return spans.Advice{Text: text, Command: webhookTimes}
}

func whichRollout(component record.Component) step {
	return say("see which new revision began the rollout",
		"oc -n openshift-"+component.Service()+"-operator get events --field-selector reason=RevisionTriggered")
}

// haveCulprit is a step that says what the client at fault should do, if it is known.
func haveCulprit(remedy func(*Case) string) step {
	return func(c *Case) spans.Advice {
		if c.Culprit == "" {
			return spans.Advice{}
		}
		return spans.Advice{Text: "have " + c.Culprit + " " + remedy(c)}
	}
}

// checkStarvation is the step that checks whether a starved process lacked memory or CPU. cAdvisor reports
// throttling only for containers, so for a process on the host it checks the node's CPU pressure.
func checkStarvation(name string, component record.Component) step {
	isOnHost := func(c *Case) bool { return c.runsOnHost(component) }
	return either(shows(ShortOfMemory),
		say("check whether "+name+" waited for its pages{on}: major faults should be near 0", majorFaults),
		either(isOnHost,
			say("check whether "+name+" got its CPU{on}: the node's wait should be near 0", cpuPressure),
			say("check whether "+name+" got its CPU{on}: throttled periods should be 0",
				throttledPeriods(component.Service()))))
}

func whyStopped(name string, component record.Component) step {
	return sayWith("find why "+name+" stopped{on}: see its last exit, and the end of its log",
		func(c *Case) string { return c.lastExit(component) })
}

// whyRefused advises on a refused connection to an apiserver that is not known to have stopped.
func whyRefused(c *Case) spans.Advice {
	if len(c.peers(record.APIServer)) > 0 {
		return spans.Advice{
			Text:    "check the load balancer in front of the apiservers, and that it has each of them",
			Command: c.kubectl() + " -n default get endpointslice kubernetes",
		}
	}
	return spans.Advice{
		Text:    "see whether the apiserver stopped; if not, check the load balancer in front of it",
		Command: c.lastExit(record.APIServer),
	}
}

func renewCertificates(c *Case) spans.Advice {
	return spans.Advice{
		Text:    "renew those that have expired, and restart the processes that use them",
		Command: c.layout().renewCertificates,
	}
}
