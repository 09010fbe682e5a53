package process

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentctl/pkg/secret"
)

// An environment is this process's variables, as NAME=value pairs, split by whether a child gets them.
type environment struct{ passed, withheld []string }

func filterEnvironment(dir string, pass, secretNames []string) environment {
	withheld := secret.Withheld(pass, secretNames)
	var env environment
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); slices.Contains(withheld, name) {
			env.withheld = append(env.withheld, pair)
		} else {
			env.passed = append(env.passed, pair)
		}
	}
	// Git refuses to run if it is told of more settings than it gets.
	if slices.ContainsFunc(env.withheld, startsWith("GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_")) {
		if i := slices.IndexFunc(env.passed, startsWith("GIT_CONFIG_COUNT=")); i >= 0 {
			env.withheld = append(env.withheld, env.passed[i])
			env.passed = slices.Delete(env.passed, i, i+1)
		}
	}
	if abs, err := filepath.Abs(dir); err == nil && dir != "" {
		env.passed = append(env.passed, "PWD="+abs)
	}
	return env
}

// with returns c's variables: never nil, which os/exec would take for all ours.
func (e environment) with(c Command) []string {
	pairs := append([]string{}, e.passed...)
	for _, pair := range e.withheld {
		if name, _, _ := strings.Cut(pair, "="); c.FullEnv || slices.Contains(c.PassEnv, name) {
			pairs = append(pairs, pair)
		}
	}
	if !c.Unconfined {
		// Python's caches would count as changes to a protected folder. Moving them
		// instead would let a planted one go unseen.
		pairs = append(pairs, "PYTHONDONTWRITEBYTECODE=1")
	}
	return append(pairs, c.Env...)
}
