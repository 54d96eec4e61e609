package report

import (
	"math"
	"testing"

	"github.com/foretune/foretune/tuner"
)

func TestGain(t *testing.T) {
	complete := func(loss float64) *tuner.Trial {
		return &tuner.Trial{Number: 1, State: tuner.Complete, Loss: loss, Eligible: true}
	}
	const yours = "Your own configuration, trial 1, "
	for _, c := range []struct {
		goal tuner.Goal
		own  *tuner.Trial
		best float64
		want string
	}{
		{tuner.Minimize, nil, 1, ""},
		{tuner.Minimize, complete(0.25), 0.2, yours + "gave m 0.25. Tuning has improved on it by 0.05 (20%)."},
		{tuner.Maximize, complete(0.8), 0.9, yours + "gave m 0.8. Tuning has improved on it by 0.1 (12%)."},
		{tuner.Maximize, complete(-2), 3, yours + "gave m -2. Tuning has improved on it by 5."},
		{tuner.Maximize, complete(0), 3, yours + "gave m 0. Tuning has improved on it by 3."},
		{tuner.Minimize, complete(1), 1, yours + "gave m 1, and tuning has not improved on it."},
		{tuner.Minimize, &tuner.Trial{Number: 1, State: tuner.Complete, Loss: 1}, 2, yours + "gave m 1, but does not meet the bounds."},
		{tuner.Minimize, &tuner.Trial{Number: 1, State: tuner.Complete, Loss: math.NaN()}, 2, yours + "diverged."},
		{tuner.Minimize, &tuner.Trial{Number: 1, State: tuner.Stopped, Loss: 9}, 2, yours + "was stopped early, so it has no final m to compare."},
	} {
		result := &tuner.Result{Config: tuner.Config{Metric: tuner.Metric{Name: "m", Goal: c.goal}}, Best: complete(c.best)}
		if c.own != nil {
			result.Baseline = &tuner.Baseline{Trial: c.own}
		}
		if got := Gain(result); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
