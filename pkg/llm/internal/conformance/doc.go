// Package conformance holds the tests that every wire must pass.
package conformance
