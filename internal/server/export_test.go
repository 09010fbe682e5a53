package server

// KeepAtMost returns options with room for only so many bytes of kept runs.
func KeepAtMost(bytes int, options Options) Options {
	options.keptBytes = bytes
	return options
}
