//go:build !linux && !darwin && !windows

package cli

import "os"

// pathOf returns "", as this system does not tell the path of an open file.
func pathOf(*os.File) string { return "" }
