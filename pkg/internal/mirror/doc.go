// Package mirror makes private copies of a working tree. A copy outlasts its process, and is
// brought up to date for the next use, which is quicker than making another.
//
// [Origin.List] lists the original, and [Origin.Relist] does so again. [Open] finds the copy in a
// folder, [Copy.Update] makes it match the listing, and [Copy.Mount] opens it. After work there,
// [Copy.Diff] says what differs, and [Copy.Keep] stores the new content.
//
// A copy is of one of two kinds:
//
//   - A mounted copy is shown to commands at the original's own path. Its large ignored folders,
//     such as node_modules, are overlaid and not copied (layers.go). [Copy.DiffOverlaid] says what
//     was done to them, and a [Mark] helps it tell that from the work of others.
//   - A full copy is seen at another path. So the files that hold the original's path, as in a
//     CMake build folder, are pointed at the copy, and back again when they are kept (relocate.go).
//
// The folder of a copy holds:
//
//	tree/...   the copy, under the last names of the original's path
//	manifest   what was copied, with the stamps of both sides
//	layers/    the changes to the folders that are overlaid
package mirror
