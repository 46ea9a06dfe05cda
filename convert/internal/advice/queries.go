package advice

// A rate needs two samples, and Prometheus scrapes once a minute by default, so each window is five minutes.
// cAdvisor also reports the cgroups above a container, which have no container label and would rank first.
const (
	// Kubernetes 1.34 added the first metric and 1.37 hides the second. Where both exist, "or on ()" takes the first.
	mostObjects = "topk(5, max by (group, resource) (apiserver_resource_objects) " +
		"or on () max by (resource) (apiserver_storage_objects))"
	mostMemory    = `topk(5, max_over_time(container_memory_working_set_bytes{container!=""}[10m]))`
	mostThrottled = `topk(5, rate(container_cpu_cfs_throttled_periods_total{container!=""}[5m]))`
	cpuPressure   = "rate(node_pressure_cpu_waiting_seconds_total[5m])"
	majorFaults   = "rate(node_vmstat_pgmajfault[5m])"
	// Every member applies each write, so a sum over members would count it several times.
	writeRate      = "max(rate(etcd_mvcc_put_total[5m]))"
	loginRate      = `sum(rate(grpc_server_started_total{grpc_method="Authenticate"}[5m]))`
	leaderChanges  = "increase(etcd_server_leader_changes_seen_total[1h])"
	shareOfQuota   = "etcd_mvcc_db_total_size_in_bytes / etcd_server_quota_backend_bytes"
	shareUnused    = "1 - etcd_mvcc_db_total_size_in_use_in_bytes / etcd_mvcc_db_total_size_in_bytes"
	shareOfFiles   = "topk(5, process_open_fds / process_max_fds)"
	queuedRequests = "sum by (priority_level, flow_schema) (apiserver_flowcontrol_current_inqueue_requests)"
	cacheRestarts  = "sum by (resource) (rate(apiserver_watch_cache_initializations_total[5m]))"
)

// percentile returns the query for a histogram's 99th percentile.
func percentile(histogram, labels string) string {
	return "histogram_quantile(0.99, sum by (le, " + labels + ") (rate(" + histogram + "_bucket[5m])))"
}

func throttledPeriods(container string) string {
	return `rate(container_cpu_cfs_throttled_periods_total{container="` + container + `"}[5m])`
}
