package tree

import "time"

// waitPastTick waits until the file system's clock, which moves in ticks, has passed the time at
// which a file was changed. After that, any further write gives the file a new Stamp.
func waitPastTick(changed int64) {
	const longestTick = 20 * time.Millisecond
	limit := longestTick
	settled := time.Unix(0, changed)
	if changed%int64(time.Second) == 0 { // the file system keeps whole seconds
		limit += time.Second
		settled = settled.Add(time.Second)
	}
	// A time far ahead is another machine's, and waiting would not help.
	for !fileClock().After(settled) && time.Until(settled) < limit {
		time.Sleep(time.Millisecond)
	}
}
