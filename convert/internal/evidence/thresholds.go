package evidence

import "github.com/retrospan/retrospan/convert/internal/record"

// Every threshold of the diagnosis is here, with the mechanism that it follows from.

const ms, second, minute = record.Millisecond, record.Second, 60 * record.Second

// These thresholds say where stalls and conditions begin and end, and which are worth reporting.
const (
	// ShortestStall is the length from which etcd warns of a call. Healthy clusters log some shorter ones.
	ShortestStall = 300 * ms
	// Pause is the gap that separates two stalls. The apiserver logs no shorter request, so a shorter gap may hide one.
	Pause = 500 * ms
	// Drain is how far a condition reaches past its facts: a queue builds before a line is logged, and empties after.
	Drain = 1500 * ms
	// RetryGap is the longest time between the failures of one fault. Callers time out or retry within 10 s.
	RetryGap = 15 * second
	// ProbeGap is the longest time between the lines of a periodic check. etcd looks at its peers every 30 s.
	ProbeGap = 35 * second
	// BackOffGap is the longest time between the starts of a container that keeps exiting.
	BackOffGap = 6 * minute
	// Standing is the length from which a condition is the state of the cluster, and no longer an incident in it.
	Standing = 2 * minute
	// QuickRestart is how long a supervisor and a member take to bring a killed process back.
	QuickRestart = 30 * second
	// LookBack is how long before a wait ends its cause may show: OpenShift's leaders try to renew for 107 s.
	LookBack = 2 * minute
	// ManyFailures is more than a client that exits, or a connection that breaks, leaves in a healthy log.
	ManyFailures = 5
	// LastingFailures is how long such failures must go on: longer than the 5 s in which one call times out.
	LastingFailures = 5 * second
	// LeastDrift is how far apart two clocks must be to matter. etcd warns from 1 s, but a slow
	// probe can look like that.
	LeastDrift = 5 * second
	// Repeated is the least number of lines that shows a fault to come back, where one may be a stray.
	Repeated = 3
)

// These thresholds decide which cause a wait is charged to.
const (
	// LayerFraction is the fraction of a request's time that a layer must take to count as what the request waited for.
	LayerFraction = 0.4
	// LeastCover is the part of a wait that a condition must cover. Less would name a sliver as the cause.
	LeastCover = 0.25
	// Margin is how much better a condition must fit a wait than one of another cause.
	Margin = 1.15
	// dominantFraction is the fraction of a load that must come from one resource or client for that to be blamed.
	dominantFraction = 2.0 / 3
	// Crowd is the least number of requests that shows a client to have filled a queue, or made a flood.
	Crowd = 10
)

// These thresholds judge a process by when its work starts and ends.
const (
	// Timing is judged a bucket at a time, from the work in a margin around it. Faults last for seconds.
	bucketLength, bucketMargin = second, 750 * ms
	// A quiet process has its margin widened until it holds enough work, but not so far as to mix two faults.
	leastSamples, widestMargin = 12, 4 * second
	// momentLength is how long a starved process runs at a time: a few of the scheduler's slices.
	momentLength = 12 * ms
	// nextRequest is how soon after an answer a client may send its next request.
	nextRequest = 20 * ms
	// leastMoments is the number of bursts from which chance is an unlikely reason for them.
	leastMoments = 4
	// These compare the requests that arrive alone with the number expected by chance. A starved process has at most
	// burstFraction of that number, and a running one at least runningFraction.
	burstFraction, runningFraction = 0.45, 0.75
	// cfsPeriod is the period of a container's CPU quota, and gridFit how closely work must keep to it.
	cfsPeriod, gridFit = 100 * ms, 0.85
	// slowStep is the length from which a step that waits for nothing but the CPU has waited.
	slowStep = 50 * ms
	// slowCommit is etcd's batch interval. A call that waits longer for the store has sat behind a slow commit.
	slowCommit = 100 * ms
	// together is how closely the answers of one batch follow each other.
	together = 8 * ms
	// unloggedSync is the longest that a sync goes unlogged, with one heartbeat interval on each side.
	unloggedSync = 1200 * ms
	// silentSyncs is how long a write may take on a disk that makes no heartbeat late: two syncs of under 200 ms.
	silentSyncs = 400 * ms
	// thrashTime is how long a node drops and rereads its pages before the kernel gives up and kills something.
	thrashTime = 30 * second
	// longestRoundTrips is the most that the two round trips of a write take on a link that raft can live with.
	longestRoundTrips = 1500 * ms
	// backlog is how long a process that wakes takes to answer what has queued.
	backlog = 150 * ms
	// shortestTimeout is the timeout of the apiserver's health check of etcd. A read that times out prints no failure.
	shortestTimeout = 2 * second
)

// These thresholds tell heavy load from ordinary load.
const (
	// A flood has this many writes, or bytes, a second. Hundreds of nodes write less of any one resource.
	floodWrites, floodBytes = 50, 1 << 20
	// floodFactor is how many times the cluster's usual rate of writes a flood has.
	floodFactor = 3
	// diskFactor multiplies the threshold of a flood while syncs are slow or there is no leader. etcd batches its
	// writes, so only a far larger flood slows a sound disk.
	diskFactor = 10
	// The usual rate of writes is the median over up to rateStretches periods, each at least rateStretch long.
	rateStretches, rateStretch = 120, 5 * second
	// A read is large from this many keys, which is client-go's page, or this many bytes.
	largeCount, largeSize = 500, 1 << 20
	// With enough CPU, a control plane lists ten times as many keys or bytes a second as this.
	listedKeys, listedBytes = 1000, 2 << 20
	// twoRenewals is how long a stuck etcd takes to hold up a leader's lease, which is renewed every 2 s.
	twoRenewals = 4 * second
	// dialTimeout is how long client-go tries to connect.
	dialTimeout = 30 * second
)
