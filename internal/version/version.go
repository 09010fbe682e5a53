// Package version names this build.
package version

import "runtime/debug"

// release is set by the linker.
var release string

// Name returns the version of a release, or else what the Go toolchain knows.
func Name() string {
	if release != "" {
		return release
	}
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}
