package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// The program may take usualMemory, or else twice what is live less squeeze. So the collector works hard only to keep
// the program near its usual size. Far above that, it runs at about Go's own pace.
const usualMemory, squeeze = 64 << 20, 16 << 20

// paceCollector has the collector run by a limit on memory, unless the user sets its pace. Go's own pace is to
// let the heap double. With a few windows live, that marks them again and again for nothing, and with tens
// of thousands of stalls to keep, it doubles their memory.
func paceCollector() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(-1)
		setMemoryLimit()
	}
}

// setMemoryLimit runs again after each collection.
func setMemoryLimit() {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := int64(sample[0].Value.Uint64())
	debug.SetMemoryLimit(max(usualMemory, 2*live-squeeze))
	runtime.AddCleanup(new([64]byte), func(struct{}) { setMemoryLimit() }, struct{}{})
}
