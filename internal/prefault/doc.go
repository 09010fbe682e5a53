// Package prefault shortens the start of the program that imports it, by getting
// at once the memory that a short run would get piece by piece. It imports next to
// nothing, so that its initialisers run before those of the libraries.
package prefault
