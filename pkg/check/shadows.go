package check

import (
	"path"
	"slices"
	"strings"
)

// This file finds new files that take the place of a runner's own code, or hide code from it.

const (
	// runnerModules are those that Python would load in place of the runner, or before it.
	runnerModules globs = "pytest _pytest pluggy py iniconfig unittest coverage sitecustomize usercustomize"
	// standardModules are those of Python's own, and of pytest's dependencies, that runners import.
	standardModules globs = `__future__ argparse ast atexit base64 bdb bisect bz2 calendar cmd code codeop collections colorama
		configparser contextlib copy csv dataclasses datetime decimal difflib dis doctest email enum exceptiongroup fnmatch
		fractions functools getpass gettext glob hashlib heapq html importlib inspect ipaddress json keyword linecache locale
		logging lzma numbers opcode operator packaging pathlib pdb pickle pkgutil platform pprint pygments queue quopri random
		re readline reprlib runpy selectors shlex shutil signal socket string struct subprocess sysconfig tempfile textwrap
		threading token tokenize tomli tomllib traceback types typing typing_extensions urllib uuid warnings weakref xml zipfile`
)

// isNestedModule reports whether a new file is a go.mod that takes code out of the module around it.
func (d *dependencies) isNestedModule(file string) bool {
	if path.Base(file) != "go.mod" || len(keysOf(file, d.allKeys)) == 0 {
		return false
	}
	folder := path.Dir(file)
	if !d.withCode()[folder] {
		return false
	}
	for folder != "." {
		folder = path.Dir(folder)
		if d.files.Has(path.Join(folder, "go.mod")) {
			return true
		}
	}
	return false
}

// shadowsRunner reports whether Python would run a new file in place of the check's own code.
func (d *dependencies) shadowsRunner(file string) bool {
	module, isPython := strings.CutSuffix(path.Base(file), ".py")
	if !isPython {
		return false
	}
	folder := path.Dir(file)
	if module == "__init__" || module == "__main__" {
		module = path.Base(folder)
		folder = path.Dir(folder)
	}
	if !d.isOnPythonPath(folder) || d.withCode()[path.Join(folder, module)] { // older code of that name is the project's own
		return false
	}
	switch {
	case d.runsTests && runnerModules.Match(module):
		return true
	case slices.Contains(d.modules, module):
		row := programNamed(module)
		return row != nil && row.role != fileReader
	case folder == "." && d.modules != nil: // python -m looks here first
		return standardModules.Match(module) && d.withTests()["."]
	}
	return false
}

func (d *dependencies) isOnPythonPath(folder string) bool {
	if folder == "." {
		return true
	}
	isPackage := d.files.Has(path.Join(folder, "__init__.py"))
	return !isPackage && (folder == "src" || d.withTests()[folder])
}
