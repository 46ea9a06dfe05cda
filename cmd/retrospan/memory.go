package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// The program may take usualMemory, or else a quarter more than is live and runtimeMemory. Where so much is live that
// it is far past its usual size anyway, it may take nearly twice that, as at Go's own pace.
const usualMemory, runtimeMemory = 64 << 20, 12 << 20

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
	debug.SetMemoryLimit(max(usualMemory, live+live/4+runtimeMemory, 2*live-usualMemory))
	runtime.AddCleanup(new([64]byte), func(struct{}) { setMemoryLimit() }, struct{}{})
}
