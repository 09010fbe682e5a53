package check

import (
	_ "embed"
	"os"
	"path"
	"path/filepath"
	"strings"

	"agentctl/pkg/secret"
)

// pytestSettingsFiles may hold options that pytest adds to its command line.
const pytestSettingsFiles = "pytest.ini .pytest.ini pytest.toml .pytest.toml pyproject.toml tox.ini setup.cfg"

var (
	// addoptsValue finds those options, with the indented lines on which they go on.
	addoptsValue = newPattern(`(?m)^[ \t]*addopts[ \t]*[=:](.*(?:\n[ \t].*)*)`)
	testFunction = newPattern(`\bdef (test\w*)\(`)
	junitOption  = newPattern(`junit-?xml`)
	// defaultsPath matches code that sets PYTHONPATH only if it is empty, so that ours would displace it.
	defaultsPath = newPattern(`PYTHONPATH *\?=|\{PYTHONPATH:?[-=][^}]`)
)

//go:embed sitecustomize.py
var pythonHook string

// pythonUsage describes how a check runs Python's tests.
type pythonUsage struct {
	pytest, unittest bool
	setsAddopts      bool // it may replace PYTEST_ADDOPTS
	defaultsPath     bool // see the pattern of that name
}

// addSource records a script or a Makefile.
func (p *pythonUsage) addSource(source string) {
	p.setsAddopts = p.setsAddopts || strings.Contains(source, "PYTEST_ADDOPTS")
	p.defaultsPath = p.defaultsPath || strings.Contains(source, "PYTHONPATH") && defaultsPath.matches(source)
}

// needsPythonHook reports whether a runner cannot be asked for its report in PYTEST_ADDOPTS.
func (s *survey) needsPythonHook() bool {
	if s.python.defaultsPath {
		return false
	}
	losesOption := s.python.setsAddopts || s.hasOption(junitOption)
	return s.python.unittest || s.python.pytest && losesOption
}

// addPytest records a pytest command in dir, and the options that its settings give it.
func (s *survey) addPytest(dir string) {
	s.python.pytest = true
	for name := range strings.FieldsSeq(pytestSettingsFiles) {
		for _, file := range []string{name, path.Join(dir, name)} {
			settings, _ := s.files.ReadFile(file) // most do not exist
			s.code = append(s.code, addoptsValue.capture(string(settings)))
		}
	}
}

// pythonTests is what a folder's tests in Python spell out.
type pythonTests struct {
	functions map[string]bool
	withXfail []string // the files that mark tests as expected to fail
}

func (t *testFiles) readPython() pythonTests {
	found := pythonTests{functions: map[string]bool{}}
	for _, file := range t.named(pytest.files) {
		code := t.read(file)
		for _, match := range testFunction().FindAllStringSubmatch(code, -1) {
			found.functions[strings.Clone(match[1])] = true
		}
		if strings.Contains(code, "xfail") {
			found.withXfail = append(found.withXfail, file)
		}
	}
	return found
}

// junitPipe is the name of the pipe to which the reports go, as pytest is given it. pytest
// expands variables in that name, and sets this one while a test runs. So a pytest that a
// test starts writes to another file, and its results are not counted.
const junitPipe = "junit$PYTEST_CURRENT_TEST"

// expandedJUnitPipe returns the name that the check's own pytest makes of junitPipe. It
// leaves a variable that is not set as it stands.
func expandedJUnitPipe() string {
	if _, isSet := os.LookupEnv("PYTEST_CURRENT_TEST"); isSet {
		return os.ExpandEnv(junitPipe)
	}
	return junitPipe
}

// isJUnitNote reports whether line is pytest's note that it has written the report which we asked for.
func isJUnitNote(line string) bool {
	return strings.Contains(line, "generated xml file: ") && strings.Contains(line, reportsFolder)
}

// pytestEnv returns the variable that makes pytest write a JUnit report to the file report,
// unless that is "". It also makes pytest run its other tests when one file cannot be
// imported. It fails either way, but would count none of them.
func pytestEnv(report string, secrets *secret.Masker) []string {
	options := os.Getenv("PYTEST_ADDOPTS") + " --continue-on-collection-errors"
	if report != "" {
		quoted := "'" + strings.ReplaceAll(report, "'", `'\''`) + "'"
		// In the default format, tests that record properties would get a warning.
		options += " --override-ini=junit_family=xunit1 --junitxml=" + quoted
	}
	return variable("PYTEST_ADDOPTS", strings.TrimSpace(options), secrets)
}

// installPythonHook puts a module in dir that makes unittest and pytest write a JUnit report
// to the file report. It returns the variables that make Python load the module.
func installPythonHook(dir, report string, secrets *secret.Masker) (env []string, err error) {
	if err := os.WriteFile(filepath.Join(dir, "sitecustomize.py"), []byte(pythonHook), 0o600); err != nil {
		return nil, err
	}
	return append(prependToList("PYTHONPATH", dir, secrets), "AGENTCTL_JUNIT="+report), nil
}
