// Package printers tests retrospan against the code that writes the logs.
//
// Random operations are timed and printed by the real k8s.io/utils/trace and by
// etcd's traceutil, on a fake clock, so their true times are known. The text goes
// through a random stack of the wrappers that logs acquire on their way to a
// reader, and what convert.Read makes of it is compared with what went in.
//
// A cut log may give fewer spans, but no wrong one. A span marked incomplete may lack
// its name, fields and children, and may end early if it says that its end is estimated.
//
// It is a module of its own so that retrospan does not depend on etcd or
// Kubernetes. The seed is fixed; to search further:
//
//	go test -rapid.seed=0 -rapid.checks=20000
//
// Such a search still fails for about one cut Kubernetes log in a thousand, where the
// cut takes the wrapper off a split line, or off one of two blocks with one number.
package printers
