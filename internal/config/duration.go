package config

import (
	"errors"
	"strconv"
	"time"
)

// A duration is a flag that also takes a bare number of seconds, as timeout(1)
// and sleep(1) do.
type duration time.Duration

func newDuration(target *time.Duration, initial time.Duration) *duration {
	*target = initial
	return (*duration)(target)
}

func (d *duration) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	parsed, err := time.ParseDuration(text)
	if err != nil {
		return errors.New("not a time such as 90s or 10m")
	}
	*d = duration(parsed)
	return nil
}

func (d *duration) String() string {
	if *d == 0 {
		return "0"
	}
	return time.Duration(*d).String()
}

func (*duration) Type() string { return "duration" }
