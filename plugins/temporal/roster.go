package temporal

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"go.temporal.io/api/enums/v1"
)

const (
	// maxStrikes trials that fail on a worker and then work on another, with no success between, show that it is broken.
	// One could be a passing fault.
	maxStrikes = 2
	// declinePause is how long a worker keeps a slot from a trial that is meant for another, so that one can take it.
	declinePause = 5 * time.Second
)

// A roster is what the tuner knows of the workers. A failure on one that is in doubt is checked on another before it counts.
type roster struct {
	mu      sync.Mutex
	workers map[string]*standing
}

type standing struct {
	seen    time.Time
	trusted bool // its last trial did not fail
	strikes int
}

// note calls change with a worker's standing.
func (r *roster) note(worker string, change func(*standing)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.workers == nil {
		r.workers = map[string]*standing{}
	}
	if r.workers[worker] == nil {
		r.workers[worker] = &standing{}
	}
	change(r.workers[worker])
}

// those returns the workers that pass a test.
func (r *roster) those(test func(name string, s *standing) bool) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.workers)), func(name string) bool { return !test(name, r.workers[name]) })
}

func (r *roster) retired() []string {
	return r.those(func(_ string, s *standing) bool { return s.strikes >= maxStrikes })
}

// hasOther reports whether a worker in good standing, besides this one, has lately run a trial or asked for one.
func (t *Trainer) hasOther(ctx context.Context, worker string) (found bool) {
	const lately = 70 * time.Second // a poll lasts a minute
	if len(t.roster.those(func(name string, s *standing) bool {
		return name != worker && s.strikes < maxStrikes && time.Since(s.seen) < t.config.LostAfter+maxBeat
	})) > 0 {
		return true
	}
	_ = t.call(ctx, func(ctx context.Context) error {
		queue, err := t.client.DescribeTaskQueue(ctx, t.queue, enums.TASK_QUEUE_TYPE_ACTIVITY)
		for _, poller := range queue.GetPollers() {
			name, ours := strings.CutPrefix(poller.GetIdentity(), identityPrefix)
			found = found || ours && name != worker && !slices.Contains(t.roster.retired(), name) && time.Since(poller.GetLastAccessTime().AsTime()) < lately
		}
		return err
	})
	return found
}

// doubts takes in a result, and reports whether it is a failure that another worker should check.
// The suspect is the failure that this result was to check, if any.
func (t *Trainer) doubts(ctx context.Context, result status, suspect *status) (doubt bool) {
	failed := result.Error != "" && !result.Unreadable
	t.roster.note(result.Worker, func(s *standing) {
		if doubt, s.trusted = failed && !s.trusted && suspect == nil, !failed; !failed && s.strikes < maxStrikes {
			s.strikes = 0
		}
	})
	if suspect != nil && !failed && result.Cause == "" || suspect != nil && len(result.Reports) > len(suspect.Reports) && !failed {
		t.roster.note(suspect.Worker, func(s *standing) {
			if s.strikes++; s.strikes == maxStrikes {
				t.log.Warn("a worker is taken out of use, as trials that fail there work on others; mend it and start it again",
					"worker", suspect.Worker, "error", suspect.Error)
			}
		})
	}
	return doubt && t.hasOther(ctx, result.Worker)
}
