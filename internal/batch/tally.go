package batch

import (
	"fmt"
	"strings"
	"time"

	"agentctl/internal/output"
)

const barCells = 20

// A Tally says how far a batch has come.
type Tally struct {
	Total     int // 0 while it is not known
	Completed int
	Failed    int
	Skipped   int     // completed by an earlier batch
	Cost      float64 // US dollars, with earlier batches; 0 if not known
}

// Tally may be called at any time.
func (b *Batch) Tally() Tally {
	b.mu.Lock()
	defer b.mu.Unlock()
	tally := b.tally
	tally.Cost, _ = b.budget.Spent()
	return tally
}

// Summary says how well the tasks did, and under --escalate how well each model did.
func (b *Batch) Summary() string {
	summary := b.Tally().passes()
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.scores != nil {
		summary += "; " + b.scores.String()
	}
	return summary
}

func (b *Batch) count(change func(*Tally)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change(&b.tally)
}

func (t Tally) done() int { return t.Completed + t.Failed + t.Skipped }

// passes sums up how well the tasks did. The rate is rounded down, so 100% means all.
func (t Tally) passes() string {
	passed := t.Completed + t.Skipped
	text := fmt.Sprintf("%g%% passed", float64(1000*passed/max(t.done(), 1))/10)
	if passed > 0 && t.Cost > 0 {
		text += ", " + output.Dollars(t.Cost/float64(passed)) + " a pass"
	}
	return text
}

// Line describes the tally in ASCII, with a bar if there is room within width.
func (t Tally) Line(elapsed time.Duration, width int) string {
	line := fmt.Sprintf("%d done", t.done())
	if t.Total > 0 {
		line = fmt.Sprintf("%d/%d done", t.done(), t.Total)
	}
	line += fmt.Sprintf(", %d failed", t.Failed)

	perSecond := float64(t.Completed+t.Failed) / max(elapsed, time.Millisecond).Seconds()
	if perSecond >= 1 {
		line += fmt.Sprintf(", %.1f/s", perSecond)
	} else if perSecond > 0 {
		line += fmt.Sprintf(", %.1f/min", 60*perSecond)
	}
	if t.Cost > 0 {
		line += ", " + output.Dollars(t.Cost)
	}
	if left := t.Total - t.done(); left > 0 && perSecond > 0 {
		line += fmt.Sprintf(", %s left", time.Duration(float64(left)/perSecond+1)*time.Second)
	}
	if t.Total == 0 || len(line)+barCells+len("[] ") > width {
		return line
	}
	filled := min(barCells, barCells*t.done()/t.Total)
	return "[" + strings.Repeat("#", filled) + strings.Repeat("-", barCells-filled) + "] " + line
}
