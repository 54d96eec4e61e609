package planner

import (
	"cmp"
	"math"
	"slices"

	"github.com/foretune/foretune/internal/planner/acquisition"
	"github.com/foretune/foretune/internal/planner/search"
	"github.com/foretune/foretune/internal/planner/surrogate"
)

// starting reports whether the model knows too little to choose.
func (d *decision) starting() bool {
	if len(d.Known) == 0 || d.opts.Fixed != nil { // starts are for learning the hyperparameters, so one that has none needs only a loss to beat
		return len(d.Known) == 0
	}
	starts := d.tuning.Starts + min(float64(len(d.axes)), 11)/2
	// A small budget can't spend it all on starts.
	starts = min(starts, 2+d.Left.Trials/3+float64(len(d.Finished))/3)
	return len(d.Known) < 2 || float64(len(d.Finished)+len(d.Running)) < math.Round(starts)
}

// spreadAmong is how many points compete for a start. More would push the starts into the corners.
const spreadAmong = 12

// start returns the centre, and after that points that keep away from earlier ones and from the edges.
func (d *decision) start() ([]float64, error) {
	earlier := slices.Concat(d.Finished[max(0, len(d.Finished)-surrogate.MostKnown):], d.Running)
	for _, x := range d.Avoid[max(0, len(d.Avoid)-surrogate.MostKnown):] {
		earlier = append(earlier, Trial{X: x})
	}
	if len(earlier) == 0 {
		centre := make([]float64, len(d.axes))
		for i, axis := range d.axes {
			if centre[i] = 0.5; axis.Unordered {
				centre[i] = d.sampler.Float64()
			}
		}
		if d.sampler.Admit(centre) {
			return centre, nil
		}
	}
	inset := d.tuning.Inset
	if len(d.Known) == 0 && len(d.Finished)+len(d.Avoid) >= 2 {
		inset = 0 // nothing has worked near the middle
		if x := d.nextCorner(); x != nil {
			return x, nil
		}
	}
	xs, err := d.sampler.Draw(spreadAmong, inset)
	if err != nil {
		return nil, err
	}
	// Where most trials fail, search outward from those that worked.
	if failures := len(d.Finished) - len(d.Known); len(d.Known) > 0 && failures > len(d.Known) && !slices.ContainsFunc(d.Finished, stopped) {
		if near := d.sampler.Around(d.leaders(), spreadAmong, 0.1, 0.3); len(near) > 0 {
			candidates := d.appraise(near)
			slices.SortStableFunc(candidates, func(a, b acquisition.Move) int { return cmp.Compare(b.Chance, a.Chance) })
			xs = nil
			for _, c := range candidates[:(len(candidates)+1)/2] {
				xs = append(xs, c.X)
			}
		}
	}
	var farthest []float64
	least := math.Inf(1)
	for _, c := range d.appraise(xs) {
		crowding := 0.0
		for _, t := range earlier {
			crowding += math.Pow(d.distance(c.X, t.X)+1e-9, -3)
		}
		if crowding < least && c.Affordable() {
			farthest, least = c.X, crowding
		}
	}
	if farthest == nil {
		return d.cheapest()
	}
	return farthest, nil
}

// nextCorner returns the first corner that has not been tried, or nil. After a halt, new places
// come first, and then corners that lie a little further in, in case it was the set-up that failed there.
func (d *decision) nextCorner() []float64 {
	if len(d.Avoid) > 0 && len(d.Finished) < 4 {
		return nil
	}
	for k := range 6 {
		if x := corner(d.sampler, d.axes, k, cornerInset+min(float64(len(d.Avoid))/1000, cornerInset*3)); x != nil && d.appraise([][]float64{x})[0].Affordable() {
			return x
		}
	}
	return nil
}

func (d *decision) appraise(xs [][]float64) []acquisition.Move {
	return d.Appraise(acquisition.Starts(xs))
}

func stopped(t Trial) bool { return t.State == Stopped }

// cheapest returns the point that is likeliest to finish within the budget.
func (d *decision) cheapest() ([]float64, error) {
	xs, err := d.sampler.Draw(256, -search.Overhang)
	if err != nil {
		return nil, ErrUnaffordable
	}
	c := slices.MaxFunc(d.appraise(xs), func(a, b acquisition.Move) int { return cmp.Compare(a.Finishes, b.Finishes) })
	if !c.Affordable() {
		return nil, ErrUnaffordable
	}
	return c.X, nil
}

// distance sums the gaps on each axis, concavely, so that a start differs from others on every axis.
func (d *decision) distance(a, b []float64) float64 {
	sum := 0.0
	for i, axis := range d.axes {
		switch gap := math.Abs(a[i] - b[i]); {
		case math.IsNaN(gap):
			sum += 0.5 // a typical gap, so that no branch of the space seems roomier for having more axes
		case gap == 0:
		case axis.Unordered:
			sum++
		default:
			sum += math.Sqrt(gap)
		}
	}
	return sum
}
