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
	starts := d.tuning.Starts + min(float64(d.model.Uncharted()), 11)/2
	// A small budget can't spend it all on starts.
	starts = min(starts, 2+d.Left.Trials/3+float64(len(d.Finished))/3)
	return len(d.Known) < 2 || float64(len(d.Finished)+len(d.Running)) < math.Round(starts)
}

// spreadAmong is how many points compete for a start. More would push the starts into the corners.
const spreadAmong = 12

// start returns the favourites, and after those, points around the centre that keep away from each other.
func (d *decision) start() ([]float64, error) {
	earlier := slices.Concat(d.Finished[max(0, len(d.Finished)-surrogate.MostKnown):], d.Running)
	for _, x := range d.Avoid[max(0, len(d.Avoid)-surrogate.MostKnown):] {
		earlier = append(earlier, Trial{X: x})
	}
	if len(d.Avoid) == 0 {
		for _, x := range d.favourites() {
			if d.sampler.Admit(x) && d.appraise([][]float64{x})[0].Affordable() {
				return x, nil
			}
		}
	}
	inset := d.tuning.Inset
	if len(d.Known) == 0 && len(d.Finished)+len(d.Avoid) >= 2 {
		inset = 0 // nothing has worked near the middle
		if x := d.nextCorner(); x != nil {
			return x, nil
		}
	}
	centre := d.centre()
	if inset == 0 {
		centre = nil
	}
	xs, err := d.sampler.DrawNear(centre, spreadAmong, inset)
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

// favourites returns the latest study's winner, the centre, and the winners of the next few studies.
func (d *decision) favourites() [][]float64 {
	const most = 4
	centre := d.centre()
	var xs [][]float64
	for _, l := range d.model.Lessons[:min(len(d.model.Lessons), most)] {
		x := slices.Clone(l.Winner)
		for i := range x {
			if math.IsNaN(x[i]) {
				x[i] = centre[i]
			}
		}
		xs = append(xs, x)
	}
	return slices.Insert(xs, min(len(xs), 1), centre)
}

// centre returns the middle of each axis, moved toward where its hint expects the least loss, and the least cost if that is limited.
// Among labels that look alike, it takes the same random one all through a study.
func (d *decision) centre() []float64 {
	centre, rng := make([]float64, len(d.axes)), d.Planner.sampler(History{})
	for i, axis := range d.axes {
		if centre[i] = 0.5; axis.Unordered {
			centre[i] = rng.Float64()
		}
		if d.model.Hints == nil {
			continue
		}
		hint, least := d.model.Hints[i], math.Inf(1)
		for k, effect := range hint.Profile {
			x, tilt := (float64(k)+0.5)/float64(len(hint.Profile)), 1e-6*rng.Float64()
			if !axis.Unordered {
				u := 2*float64(k)/float64(len(hint.Profile)-1) - 1
				x, tilt = (1+d.tuning.Lean*u)/2, d.tuning.Bowl*(1+hint.Bowl)*u*u
			}
			if hint.LogCost != nil && finite(min(d.Left.Cost, d.Left.Seconds)) {
				tilt += hint.LogCost[k]
			}
			if effect = d.tuning.Profile*effect + tilt; effect < least {
				centre[i], least = x, effect
			}
		}
	}
	return centre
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
