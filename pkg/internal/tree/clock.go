package tree

import "time"

// tickOf returns the end of the tick of the file system's clock in which a file was changed, and
// how long a tick can be.
func tickOf(changed int64) (end time.Time, longest time.Duration) {
	const longestTick = 20 * time.Millisecond
	if changed%int64(time.Second) == 0 { // the file system keeps whole seconds
		return time.Unix(1, changed), time.Second + longestTick
	}
	return time.Unix(0, changed), longestTick
}

// isPastTick reports whether any further write gives a new Stamp to a file that was changed at
// that time.
func isPastTick(changed int64) bool {
	end, _ := tickOf(changed)
	return fileClock().After(end)
}

// waitPastTick waits until isPastTick holds.
func waitPastTick(changed int64) {
	end, longest := tickOf(changed)
	// A time far ahead is another machine's, and waiting would not help.
	for !isPastTick(changed) && time.Until(end) < longest {
		time.Sleep(time.Millisecond)
	}
}
