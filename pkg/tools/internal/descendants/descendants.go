// Package descendants finds and ends the processes that a child has started.
package descendants
