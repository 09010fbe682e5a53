package secret

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// Withheld returns the sorted names of the variables that a child should not get:
// those with a secret's name or look, those among variables, and copies of their
// values. Those in pass are left out.
func Withheld(pass, variables []string) (names []string) {
	var secrets []string
	for _, s := range environment() {
		if s.isSecret(variables) && !isPath(s.value) {
			secrets = append(secrets, s.value)
		}
	}
	for _, s := range environment() {
		isCopy := !isEssential(s.name) && copiesSecret(s.value, secrets)
		withhold := s.isSecret(variables) || strings.HasPrefix(s.name, "AGENTCTL_") || isCopy
		if withhold && !slices.Contains(pass, s.name) {
			names = append(names, s.name)
		}
	}
	slices.Sort(names)
	return names
}

func environment() (all []setting) {
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		all = append(all, setting{name, value})
	}
	return all
}

func (s setting) isSecret(variables []string) bool {
	hasSecretName := IsName(s.name) && s.name != "AGENTCTL_PASS_ENV" // whose PASS is no password
	return hasSecretName || slices.Contains(variables, s.name) || Appears(s.value)
}

// secretVariables returns the secrets in the environment. Those named in variables always
// count, and get a name that later checks take for a secret's.
func secretVariables(variables []string) (secrets []setting) {
	for _, s := range environment() {
		if slices.Contains(variables, s.name) && !holdsSecret(s.name) {
			s.name += "_KEY"
		}
		if s.isSecret(nil) {
			secrets = append(secrets, s)
		}
	}
	return secrets
}

// copiesSecret ignores secrets that would match by chance: very short ones, and
// short lower-case words such as "postgres".
func copiesSecret(value string, secrets []string) bool {
	return slices.ContainsFunc(secrets, func(secret string) bool {
		if len(secret) >= 12 {
			return strings.Contains(value, secret)
		}
		return len(secret) >= 6 && value == secret && strings.TrimFunc(secret, unicode.IsLower) != ""
	})
}

func isEssential(name string) bool {
	return slices.Contains([]string{"PATH", "HOME", "PWD", "USER", "LOGNAME", "SHELL", "TMPDIR"}, strings.ToUpper(name))
}

// isPath tells a variable that points to a secret from one that holds it.
func isPath(value string) bool {
	if !filepath.IsAbs(value) {
		return false
	}
	_, err := os.Stat(value)
	return err == nil
}
