// Package tree lists a folder, stores what its files hold, and writes them back. It works on
// raw bytes, so no filter or setting of git's can alter a file on the way.
//
//   - [Listing.List] returns a [Snapshot]: an [Entry] for each path, without reading any file.
//     The entry's [Class] says what the path is to git, and its [Stamp] shows a later write.
//     A [Survey] tells quickly whether a listing still holds.
//   - [Store.Keep] reads files into a [Store], and notes in each entry where its content is.
//   - [Compare] turns two lists of entries into a list of [Change].
//   - [Store.Write] and [Store.Replace] make such changes in a folder.
//
// The stored form of snapshots and changes is described in text.go. A cache that should be
// ignored in every project goes in cacheRules, in rules.go.
package tree
