// Package change makes one change to a workspace, checks it, and delivers it whole or not at all.
package change
