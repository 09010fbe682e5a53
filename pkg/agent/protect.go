package agent

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"agentctl/pkg/tools"
)

const maxPathsNamed = 10

// A baseline is the state of the protected files when a task began.
type baseline struct {
	Patterns []string          `json:"patterns"`
	Digests  map[string]string `json:"digests"`
}

// watchesFiles reports whether anything is protected that could change.
func (r *run) watchesFiles() bool {
	return r.workspace.Dir() != "" &&
		(len(r.workspace.Protected()) > 0 || slices.ContainsFunc(r.config.Tools, func(t tools.Tool) bool { return !t.ReadOnly }))
}

// takeBaseline stores the protected files' fingerprint. An unfinished task keeps
// the one that it began with, so that a kill does not excuse a change.
func (r *run) takeBaseline() error {
	if !r.watchesFiles() {
		return nil
	}
	patterns, kept := r.workspace.Protected(), r.session.baseline
	if r.session.output != nil {
		kept = nil
	}
	stillMeant := kept != nil && subset(kept.Patterns, patterns)
	if stillMeant && subset(patterns, kept.Patterns) {
		return nil
	}
	now, err := r.workspace.Fingerprint(r.ctx)
	if err != nil {
		return fmt.Errorf("cannot read the protected files: %w", err)
	}
	digests := map[string]string{}
	maps.Copy(digests, now)
	if kept != nil {
		for path, digest := range kept.Digests {
			if stillMeant || now[path] != "" {
				digests[path] = digest
			}
		}
	}
	return r.session.store(record{Kind: recordBaseline, Baseline: &baseline{patterns, digests}})
}

func subset(some, all []string) bool {
	return !slices.ContainsFunc(some, func(item string) bool { return !slices.Contains(all, item) })
}

func (r *run) checkProtected(quiet bool) error {
	if !r.watchesFiles() {
		return nil
	}
	digests, err := r.workspace.Fingerprint(r.ctx)
	if err != nil {
		return fmt.Errorf("cannot read the protected files: %w", err)
	}
	changed := changedPaths(r.session.baseline.Digests, digests)
	if len(changed) == 0 {
		if !quiet {
			r.emit(&Check{Kind: CodeProtect, Passed: true})
		}
		return nil
	}
	detail := "protected files changed: " + strings.Join(changed[:min(len(changed), maxPathsNamed)], ", ")
	if len(changed) > maxPathsNamed {
		detail += fmt.Sprintf(" and %d more", len(changed)-maxPathsNamed)
	}
	r.emit(&Check{Kind: CodeProtect, Detail: detail})
	return Errorf(CodeProtect, "%s; restore them, and do not trust this run's work", detail)
}

// unlessTampered returns err, unless protected files have changed. That matters
// more: a job that retries on err would take the changed files for the originals.
func (r *run) unlessTampered(err error) error {
	if r.ctx.Err() != nil || classify(err).Code == CodeProtect {
		return err
	}
	if tampered := r.checkProtected(true); tampered != nil && classify(tampered).Code == CodeProtect {
		return tampered
	}
	return err
}

func changedPaths(before, after map[string]string) (changed []string) {
	for path, digest := range before {
		if after[path] != digest {
			changed = append(changed, path)
		}
	}
	for path := range after {
		if _, known := before[path]; !known {
			changed = append(changed, path)
		}
	}
	slices.Sort(changed)
	return changed
}
