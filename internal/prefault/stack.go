package prefault

// Go copies a stack each time that it doubles. That is cheapest now, while it is empty.
func init() { growStack(0) }

//go:noinline
func growStack(i int) byte {
	var frame [24 << 10]byte
	frame[i] = 1
	return frame[i/2]
}
