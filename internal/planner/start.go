package planner

import (
	"cmp"
	"math"
	"slices"
)

// starting reports whether the model knows too little to choose.
func (m *model) starting() bool {
	if len(m.observations) == 0 {
		return true
	}
	starts := m.tuning.Starts + m.tuning.StartsDims*(math.Min(float64(len(m.axes)), 12)-5)
	// A small budget can't spend it all on starts.
	starts = min(starts, 2+m.Left.Trials/3+float64(len(m.Finished))/3)
	return m.opts.Fixed == nil && (len(m.observations) < 2 || float64(len(m.Finished)+len(m.Running)) < math.Round(starts))
}

// spreadAmong is how many points compete for a start. More would push the starts into the corners.
const spreadAmong = 12

// start returns the centre, and after that points that keep away from earlier ones and from the edges.
func (m *model) start() ([]float64, error) {
	earlier := slices.Concat(m.Finished[max(0, len(m.Finished)-mostKnown):], m.Running)
	for _, x := range m.Avoid[max(0, len(m.Avoid)-mostKnown):] {
		earlier = append(earlier, Trial{X: x})
	}
	if len(earlier) == 0 {
		centre := make([]float64, len(m.axes))
		for i, axis := range m.axes {
			if centre[i] = 0.5; axis.Unordered {
				centre[i] = m.rng.Float64()
			}
		}
		if _, fresh := m.admit(centre); fresh {
			return centre, nil
		}
	}
	inset := m.tuning.Inset
	if len(m.observations) == 0 && len(m.Finished)+len(m.Avoid) >= 2 {
		inset = 0 // nothing has worked near the middle
		if x := m.nextCorner(); x != nil {
			return x, nil
		}
	}
	xs, err := m.draw(spreadAmong, inset)
	if err != nil {
		return nil, err
	}
	// Where most trials fail, search outward from those that worked.
	if failures := len(m.Finished) - len(m.observations); len(m.observations) > 0 && failures > len(m.observations) && !slices.ContainsFunc(m.Finished, stopped) {
		if near := m.around(m.pointsOf(m.observations), spreadAmong, 0.1, 0.3); len(near) > 0 {
			candidates := m.appraise(near)
			slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.chance, a.chance) })
			xs = pointsAt(candidates[:(len(candidates)+1)/2])
		}
	}
	var farthest []float64
	least := math.Inf(1)
	for _, c := range m.appraise(xs) {
		crowding := 0.0
		for _, t := range earlier {
			crowding += math.Pow(m.distance(c.x, t.X)+1e-9, -3)
		}
		if crowding < least && c.affordable() {
			farthest, least = c.x, crowding
		}
	}
	if farthest == nil {
		return m.cheapest()
	}
	return farthest, nil
}

// nextCorner returns the first corner that has not been tried, or nil. After a halt, new places
// come first, and then corners that lie a little further in, in case it was the set-up that failed there.
func (m *model) nextCorner() []float64 {
	if len(m.Avoid) > 0 && len(m.Finished) < 4 {
		return nil
	}
	for k := range 6 {
		if x := m.corner(k, cornerInset+min(float64(len(m.Avoid))/1000, cornerInset*3)); x != nil && m.appraise([][]float64{x})[0].affordable() {
			return x
		}
	}
	return nil
}

func stopped(t Trial) bool { return t.State == Stopped }

// cheapest returns the point that is likeliest to finish within the budget.
func (m *model) cheapest() ([]float64, error) {
	xs, err := m.draw(int(m.tuning.Random), -overhang)
	if err != nil {
		return nil, ErrUnaffordable
	}
	c := slices.MaxFunc(m.appraise(xs), func(a, b candidate) int { return cmp.Compare(a.finishes, b.finishes) })
	if !c.affordable() {
		return nil, ErrUnaffordable
	}
	return c.x, nil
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
