// Package config turns flags, variables and config files into [Settings].
//
// A command takes groups of flags from [NewFlags], and calls [Flags.Load] once they are parsed.
// The sources are, from the strongest: flags, AGENTCTL_* variables, the files of -c (the last
// one first), and the user's config file. No file is read from the workspace unless -c names it,
// so a cloned repository cannot run code or redirect a key.
//
// # Adding a flag
//
//  1. Open the file of its topic: checks.go, input.go, limits.go, model.go, output.go, prompt.go,
//     state.go, tools.go or work.go. Add a field to the struct and a line to its declare method,
//     and to its validate method if some values make no sense.
//  2. Read the field in internal/assemble, which builds the agent, or in internal/cli. The agent
//     gets it as a field of agent.Config; if a message names that field, add it to pkg/x/option/names.go.
//  3. Run `make docs` to rewrite docs/reference.md.
//
// The flag is then also a variable and a key of the config file. If its usage names a `FILE` or
// `DIR`, a path in a config file is relative to that file. Three kinds of flag need one more line:
//
//   - one whose values must add up or agree, so that no source can lift another's guard, in guards.go;
//   - one that may hold a secret, in mask, in describe.go;
//   - one that decides whether a batch's stored result still counts, in internal/batch/fingerprint.go.
//
// A flag of a single command, such as --jobs of batch, is declared in that command's file in
// internal/cli.
package config
