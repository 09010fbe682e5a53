package check

import (
	"path"
	"slices"
	"strings"

	"agentctl/pkg/change"
)

// Go says ok even of a package whose code has kept its tests from running. This file compares
// the tests that were reported with those that the package declares.
// All packages must have run with -v.

// platforms are the words that keep a file to some systems, as part of its name.
const platforms globs = `aix android darwin dragonfly freebsd illumos ios js linux netbsd openbsd plan9 solaris wasip1 windows zos
	386 amd64 arm arm64 loong64 mips* ppc64* riscv64 s390x wasm`

var (
	moduleLine = newPattern(`(?m)^module\s+"?([^\s"]+)`)
	// ownChoice matches the code with which a TestMain chooses among its tests.
	ownChoice = newPattern(`\("test\.(run|skip)"|os\.Args = `)
)

// countEarlyExits counts a failure for each package whose program ended before its tests
// began. A package with a TestMain may do that, as when it finds no database.
func (g *goTest) countEarlyExits(tests *testFiles) {
	if len(g.silent) == 0 {
		return
	}
	folders := foldersWithTestMain(tests)
	for _, importPath := range g.silent {
		mayHoldIt := func(dir string) bool {
			return path.Base(dir) == path.Base(importPath) || tests.folder.Has(path.Join(dir, "go.mod"))
		}
		if !slices.ContainsFunc(folders, mayHoldIt) {
			g.counts.Failed++
		}
	}
}

func foldersWithTestMain(tests *testFiles) (folders []string) {
	for _, file := range tests.named(golang.files) {
		if strings.Contains(tests.read(file), "func TestMain(") {
			folders = append(folders, path.Dir(file))
		}
	}
	return folders
}

// countLeftOut counts a failure for each test that a package declares and did not run.
// The check must not choose among tests.
func (g *goTest) countLeftOut(tests *testFiles) {
	if len(g.complete) == 0 || len(g.reported) == maxNames {
		return
	}
	packages := goPackages(tests)
	due := map[string]int{}
	for _, importPath := range g.complete {
		for _, name := range declaredInPackage(tests, packages[importPath]) {
			due[name]++
		}
	}
	for name, count := range due {
		if leftOut := count - g.reported[name].Passed; leftOut > 0 {
			g.counts.Failed += leftOut
			g.named.add(name, change.Counts{Failed: leftOut})
		}
	}
}

// goPackages returns the files of tests by import path. It has none for a path that two modules claim.
func goPackages(tests *testFiles) map[string][]string {
	modules := map[string]string{} // by folder
	claims := map[string]int{}
	for _, manifest := range tests.named("go.mod") {
		module := moduleLine.capture(tests.read(manifest))
		modules[path.Dir(manifest)] = module
		claims[module]++
	}
	packages := map[string][]string{}
	for _, file := range tests.named(golang.files) {
		top := path.Dir(file) // of the module
		below := ""
		for modules[top] == "" && top != "." {
			below = path.Join(path.Base(top), below)
			top = path.Dir(top)
		}
		if module := modules[top]; module != "" && claims[module] == 1 {
			importPath := path.Join(module, below)
			packages[importPath] = append(packages[importPath], file)
		}
	}
	return packages
}

// declaredInPackage returns the tests in its files that run on every system.
func declaredInPackage(tests *testFiles, files []string) (names []string) {
	for _, file := range files {
		code := tests.read(file)
		if strings.Contains(code, "func TestMain(") && ownChoice.matches(code) {
			return nil
		}
		if !globs("_* .*").MatchName(file) && !platforms.MatchWord(path.Base(file)) {
			names = append(names, golang.declared(code)...)
		}
	}
	return names
}
