// Package git finds repositories, and runs git on them in such a way that no hook, filter or
// other program of theirs starts. A model may have written any of those.
//
// [Find] locates git, and [At] and [Around] locate a [Repository]. [Program.In] returns the
// [Command] that runs git there. Work on a repository is carried to another one in these steps:
//
//   - [Command.State] reads its refs, index and stashes (state.go).
//   - [Compare] turns two states into a [Change] (change.go).
//   - [Command.Rebase] fits that change to a repository that has moved on (rebase.go).
//   - [Command.Pack] and [Command.Unpack] carry its objects, and [Command.Apply] makes it (apply.go).
//
// [Program.Diff], [Program.Patch] and [Program.Merge] use git only as an engine, in a temporary folder.
package git
