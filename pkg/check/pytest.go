package check

import (
	"os"
	"strings"

	"agentctl/pkg/secret"
)

// pytestEnv returns the variable that makes pytest run its other tests when one file
// cannot be imported. It fails either way, but would count none of them.
func pytestEnv(secrets *secret.Masker) []string {
	own := os.Getenv("PYTEST_ADDOPTS")
	if secrets.Mask(own) != own { // the shell withholds it, and so must we
		return nil
	}
	return []string{"PYTEST_ADDOPTS=" + strings.TrimSpace(own+" --continue-on-collection-errors")}
}
