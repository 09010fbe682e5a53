// Package batch runs many tasks side by side on one agent, and stores their results so that
// a batch can be resumed. Call [New], [Batch.Run] and [Batch.Close].
//
// A task passes through these files:
//
//	source*.go, header.go   divide the input into entries: lines, rows or items
//	parser.go, template.go  make a task of an entry
//	plan.go, resume.go      drop the tasks of other shards, and mark those that a stored result covers
//	batch.go, run.go        start a run for each of the rest; pacer.go and cache.go time their calls
//	line.go, store.go       turn each result into a line, and append that to the file of -o
//	order.go, report*.go    print results in the order of the input, as JSON, CSV or JUnit
//
// A new input format is a case in readEntries, and a new report a case in newReport.
//
// # The store
//
// A file of results has one JSON object a line. It is locked while in use and only appended to.
// A result is on disk before its job takes another task, so a crash repeats only the runs that
// were under way. A torn last line is dropped; a file with any other foreign line is refused and
// left as it is. An id has a line for each time that it was run, and its last completed line counts.
//
// In a folder, each shard appends to shard-I-of-N.ndjson and reads all the files at its start, so
// the number of shards may change between batches. A task's shard depends on its id alone, so
// shards need no coordinator.
package batch
