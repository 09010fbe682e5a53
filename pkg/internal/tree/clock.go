package tree

import "time"

// settle waits until the file system's clock, which moves in ticks, is past the
// time of a change. From then on no write can leave the file's Stamp as it is.
func settle(changed int64) {
	const longestTick = 20 * time.Millisecond
	limit := longestTick
	settled := time.Unix(0, changed)
	if changed%int64(time.Second) == 0 { // it keeps whole seconds
		limit += time.Second
		settled = settled.Add(time.Second)
	}
	// A time far ahead is another machine's, and waiting would not help.
	for !fileClock().After(settled) && time.Until(settled) < limit {
		time.Sleep(time.Millisecond)
	}
}
