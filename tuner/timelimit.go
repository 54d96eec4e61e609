package tuner

import (
	"sync"
	"time"
)

// A limit calls expire when a trial has run for too long. It does not count time in a queue, nor time
// during which this process was suspended: the trial may have finished then, or been held up by it.
type limit struct {
	length time.Duration // 0 is no limit
	expire func()

	mu     sync.Mutex
	used   time.Duration
	looked time.Time // zero while the clock is stopped
	timer  *time.Timer
}

// start sets the clock, and runs it.
func (l *limit) start(used time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.used, l.looked = used, time.Now()
	l.arm()
}

func (l *limit) stop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.looked = (time.Time{}); l.timer != nil {
		l.timer.Stop()
	}
}

// interval is how often the clock is looked at. A gap of more than two is a suspension.
func (l *limit) interval() time.Duration { return min(max(l.length/20, time.Millisecond), time.Second) }

func (l *limit) arm() {
	switch wait := min(l.interval(), l.length-l.used); {
	case l.length == 0:
	case wait <= 0:
		l.expire() // now, or a trainer that returns at once would outrun the timer
	case l.timer == nil:
		l.timer = time.AfterFunc(wait, l.look)
	default:
		l.timer.Reset(wait)
	}
}

func (l *limit) look() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.looked.IsZero() {
		return
	}
	if gap := time.Since(l.looked); gap <= 2*l.interval()+100*time.Millisecond {
		l.used += gap
	} else { // leave a moment for a result that is waiting to be read
		l.used = min(l.used+l.interval(), l.length-min(l.length, time.Second)/2)
	}
	l.looked = time.Now()
	l.arm()
}
