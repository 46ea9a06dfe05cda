package diagnose

import (
	"strings"

	"github.com/retrospan/retrospan/convert/internal/evidence"
	"github.com/retrospan/retrospan/convert/internal/record"
	"github.com/retrospan/retrospan/spans"
)

// The tests in this file narrow a rule's clue to some of the facts of its kind.

// stopsMember is false for the defragmentation of an empty database, which some distributions do at each start.
func stopsMember(f *evidence.Fact) bool { return f.Length() >= record.SlowCall }

// isUndated reports whether a line has no date. Such a line cannot be a wait, and so would be in no stall.
func isUndated(f *evidence.Fact) bool { return f.End <= 0 }

// isLoggedByDefault is false for the short waits for a rate limiter, which client-go logs only from -v=3.
func isLoggedByDefault(f *evidence.Fact) bool { return f.Length() >= record.Second }

// outlastsLockWait is false where iptables may only have waited for its lock, as it does for up to 5 s.
func outlastsLockWait(f *evidence.Fact) bool { return f.Length() > 5*record.Second }

// isMappingFault is true for the SIGBUS or SIGSEGV that Go reports for mapped memory. etcd maps only its database.
func isMappingFault(f *evidence.Fact) bool { return isEtcds(f) && f.Failure == "fatal error: fault" }

func tookTime(f *evidence.Fact) bool { return f.Length() > 0 }

// isWebhooksVictim reports whether a line about a webhook's failure names a lease or a resource, and not the webhook.
func isWebhooksVictim(f *evidence.Fact) bool {
	return f.Kind != record.WebhookFailed && f.Kind != record.ErrorLogged
}

func namesWebhook(f *evidence.Fact) bool { return !isWebhooksVictim(f) && !tookTime(f) }

// isLongForALease is false for the waits of a second or two that every busy client logs.
func isLongForALease(f *evidence.Fact) bool { return f.Length() >= evidence.LastingFailures }

// isBeyondDelay is false for the clock drift that a probe measures when its answer is merely late.
func isBeyondDelay(f *evidence.Fact) bool { return f.Value >= evidence.LeastDrift }

// isOverASecond reports whether a clock drift is large enough for etcd itself to warn of it.
func isOverASecond(f *evidence.Fact) bool { return f.Value >= record.Second }

// isEtcdsHealth reports whether a failed health check is about etcd: its own, or an apiserver's check of it.
func isEtcdsHealth(f *evidence.Fact) bool { return isEtcds(f) || strings.Contains(f.Subject, "etcd") }

// isOtherComponents reports whether a line is from the control plane, other than etcd. Workloads are left out, since
// their own databases fail with the same messages.
func isOtherComponents(f *evidence.Fact) bool { return isClients(f) && isControlPlanes(f) }

func isEtcds(f *evidence.Fact) bool         { return f.Process().Component == record.Etcd }
func isClients(f *evidence.Fact) bool       { return !isEtcds(f) }
func isControlPlanes(f *evidence.Fact) bool { return evidence.ServesCluster(f.Process()) }

func isNoMonitors(f *evidence.Fact) bool { return f.Process().Part != record.Monitor }

// isStartHook reports whether a fatal error is a failed PostStartHook, which only an apiserver logs.
func isStartHook(f *evidence.Fact) bool { return strings.HasPrefix(f.Failure, "PostStartHook ") }

// isBeforeServing reports whether an apiserver died before its start hooks. Until then it waits only for etcd.
func isBeforeServing(f *evidence.Fact) bool { return isAPIServers(f) && !isStartHook(f) }

// callsAPIServer reports whether what failed must have been a call to the apiserver, such as a watch.
func callsAPIServer(f *evidence.Fact) bool {
	return f.Kind == record.HeartbeatFailed || f.Kind == record.WatchFailed || f.Kind == record.LeaseAttemptFailed
}

func isAPIServers(f *evidence.Fact) bool { return f.Process().Component == record.APIServer }

func callsDatastore(f *evidence.Fact) bool {
	return (f.Kind == record.DatastoreCallFailed || f.Kind == record.DatastoreDialFailed) && isControlPlanes(f)
}

// isControlPlaneCall reports whether a failed call was between the apiserver, its controllers and the kubelets.
func isControlPlaneCall(f *evidence.Fact) bool {
	return isClients(f) && !callsDatastore(f) && f.Kind != record.AuthenticationFailed &&
		(isControlPlanes(f) || f.Process().Component == record.Kubelet)
}

// needsAPIServer reports whether a line is a failed call of a controller or a kubelet. These do not use the pod
// network, so their failures point at the apiserver itself.
func needsAPIServer(f *evidence.Fact) bool {
	return (callsAPIServer(f) || f.Kind == record.ErrorLogged) && isControlPlaneCall(f) && !isAPIServers(f)
}

func isOfEtcd(f *evidence.Fact) bool            { return f.Subject == record.Etcd.Service() }
func isOfAPIServer(f *evidence.Fact) bool       { return f.Subject == record.APIServer.Service() }
func isAboutKine(f *evidence.Fact) bool         { return f.About.Component == record.Kine }
func isAboutControlPlane(f *evidence.Fact) bool { return f.About.Part == record.ControlPlane }

func isAboutAPIServer(f *evidence.Fact) bool {
	return f.About.Service == record.APIServer.Service()
}

func waitsIn(family spans.Cause) func(*evidence.Fact) bool {
	return func(f *evidence.Fact) bool { return f.Wait.Family == family }
}

func isSlowSQL(f *evidence.Fact) bool {
	return f.Wait.Family == spans.CauseDatastore && f.Wait.Confidence == spans.Observed
}

func waitsInAdmission(f *evidence.Fact) bool {
	return f.Wait.Family == spans.CauseAPIServer && f.Wait.Role == record.Admission
}

func waitsInEncoding(f *evidence.Fact) bool {
	return f.Wait.Family == spans.CauseAPIServer && f.Wait.Role != record.Admission
}
