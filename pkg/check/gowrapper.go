package check

import (
	_ "embed"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/secret"
)

//go:embed gowrapper.sh
var goWrapper string

// installGoWrapper puts a script named go in dir, and returns the variable that makes a
// check run it. The script logs the results of go test where neither the check's own
// GOFLAGS nor its pipes and redirects can remove them.
func installGoWrapper(dir string, secrets *secret.Masker) (env []string, err error) {
	if runtime.GOOS == "windows" || !isOnPath("go") {
		return nil, nil
	}
	if err := os.WriteFile(filepath.Join(dir, "go"), []byte(goWrapper), 0o700); err != nil {
		return nil, err
	}
	return prependToList("PATH", dir, secrets), nil
}

func isOnPath(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

// readGoLogs reads the logs that the wrapper has left in dir. It returns nil if there are none.
func readGoLogs(dir *os.Root, secrets *secret.Masker) *output {
	names := folder{dir}.find(func(name string) bool { return strings.HasPrefix(name, "log.") })
	if len(names) == 0 {
		return nil
	}
	logs := newOutput(shown, true).passingTo(io.Discard)
	masked := secrets.Printed(logs)
	for _, name := range names {
		file, _, err := fsutil.OpenRegular(dir, name)
		if err != nil { // its tests then count as not run
			continue
		}
		_, _ = io.Copy(masked, file)
		file.Close()
	}
	_ = masked.Close() // neither writer fails
	_ = logs.Close()
	return logs
}
