package convert

// WithWindows returns options by which the core of a window holds at most so many records,
// and so many bytes stay in memory before a temporary file is used.
func (o Options) WithWindows(records int, budget int64) Options {
	o.windowRecords, o.budget = records, budget
	return o
}

// BreakDisk makes each later read of the result's temporary file fail.
func (r *Result) BreakDisk() { r.archive.File.Close() }
