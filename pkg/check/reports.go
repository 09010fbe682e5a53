package check

import (
	"fmt"
	"os"
	"path/filepath"

	"agentctl/pkg/secret"
	"agentctl/pkg/workspace"
)

// reportsFolder starts the name of a reporter's folder.
const reportsFolder = ".agentctl-counts"

// A reporter gets the results of go test, pytest and unittest by ways other than the
// check's output, which the check may quieten, filter or save.
type reporter struct {
	env     []string // for the check
	secrets *secret.Masker
	dir     *os.Root // temporary; nil if no runner needs it
	junit   *pipe    // nil if no runner is to write to it
}

// reports are what a reporter has got.
type reports struct {
	goLogs *output // nil if there are none
	junit  []junitSuite
}

// startReporter prepares for one run in w of the check that s describes.
func startReporter(s *survey, w *workspace.Workspace) (*reporter, error) {
	r := &reporter{secrets: w.Secrets()}
	runsPython := s.python.pytest || s.python.unittest
	if !s.goUsage.needsWrapper() && !runsPython {
		return r, nil
	}
	temp, err := w.TempDir()
	if err != nil {
		return nil, err
	}
	if err := r.install(s, temp); err != nil {
		r.finish()
		return nil, fmt.Errorf("cannot prepare to count the check's tests: %w", err)
	}
	return r, nil
}

func (r *reporter) install(s *survey, temp string) error {
	dir, err := os.MkdirTemp(temp, reportsFolder)
	if err != nil {
		return err
	}
	if r.dir, err = os.OpenRoot(dir); err != nil {
		return err
	}
	if s.goUsage.needsWrapper() {
		if r.env, err = installGoWrapper(dir, r.secrets); err != nil {
			return err
		}
	}

	pipePath := filepath.Join(dir, expandedJUnitPipe())
	if s.python.pytest || s.python.unittest {
		r.junit = openPipe(pipePath)
	}
	if s.python.pytest {
		report := filepath.Join(dir, junitPipe)
		if r.junit == nil || s.hasOption(junitOption) { // pytest writes one report, and the check may need its own
			report = ""
		}
		r.env = append(r.env, pytestEnv(report, r.secrets)...)
	}
	if r.junit != nil && s.needsPythonHook() {
		env, err := installPythonHook(dir, pipePath, r.secrets)
		if err != nil {
			return err
		}
		r.env = append(r.env, env...)
	}
	return nil
}

// finish returns the reports once the check has ended, and removes their files.
func (r *reporter) finish() (got reports) {
	if r.dir == nil {
		return got
	}
	if r.junit != nil {
		got.junit = parseJUnit(r.junit.close())
		r.maskNames(got.junit)
	}
	got.goLogs = readGoLogs(r.dir, r.secrets)
	r.dir.Close()
	_ = os.RemoveAll(r.dir.Name()) // the workspace removes what is left
	return got
}

// maskNames is needed because a test's parameters are part of its name, which the model may be shown.
func (r *reporter) maskNames(suites []junitSuite) {
	for _, suite := range suites {
		for i, test := range suite.Cases {
			suite.Cases[i].Class = r.secrets.Mask(test.Class)
			suite.Cases[i].Name = r.secrets.Mask(test.Name)
		}
	}
}

// variable returns a setting for a check's environment, or nil if its value holds a secret.
// The shell withholds such a variable, and we must not bring it back.
func variable(name, value string, secrets *secret.Masker) []string {
	if secrets.Mask(value) != value {
		return nil
	}
	return []string{name + "=" + value}
}

// prependToList returns the setting that puts dir first in a variable such as PATH.
func prependToList(name, dir string, secrets *secret.Masker) []string {
	if rest := os.Getenv(name); rest != "" {
		dir += string(filepath.ListSeparator) + rest
	}
	return variable(name, dir, secrets)
}
