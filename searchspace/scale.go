package searchspace

import (
	"errors"
	"math"
	"math/big"
	"sort"
	"strconv"
)

const (
	// continuousGrid is the number of intervals to which a continuous axis is snapped. It is far finer than
	// any model resolves, yet coarse enough that the map is exact and a value needs only about ten digits.
	continuousGrid = 1 << 30
	// maxLevels is the most levels that an axis declares. One with more counts as continuous.
	maxLevels = math.MaxInt32
	// hugeGrid is the number of points through which such an axis reaches its levels, since a float64
	// cannot tell 2⁵³ cells apart. It is no round number, so that cell centres don't fall midway between two.
	hugeGrid = 3 << 39
	// stepTolerance is the share of a step by which a number computed in binary may miss it.
	stepTolerance = 1e-9
	// levelTolerance tells a coordinate that names a level from a random one. See [scale.level].
	levelTolerance = 1e-12
	// zeroCell is the start of the axis that 0 owns, where it is added to a log scale. On a discrete one it is level zeroLevel.
	zeroCell, zeroLevel = 1.0 / 8, -1
)

// A scale maps one parameter to and from the unit interval. A discrete scale gives each level a cell.
type scale struct {
	levels int // 0 if continuous

	// Numbers lie evenly, or their logarithms do, from origin to origin+width, and are then spread by shape.
	low, high     float64
	log, zero     bool
	origin, width float64
	shape         shape

	// Level k of a stepped number is low + k·step. The fractions are the same two numbers as written in decimal.
	step                float64
	exactLow, exactStep *big.Rat

	edges []float64 // of a weighted choice: where each level's cell ends
}

func listScale(d Definition) scale {
	s := scale{levels: len(d.Values)}
	total := 0.0
	for _, weight := range d.Weights {
		total += weight
		s.edges = append(s.edges, total)
	}
	for k := range s.edges {
		s.edges[k] /= total
	}
	return s
}

func numberScale(d Definition) (scale, error) {
	s := scale{low: d.Min, high: d.Max, log: d.Log, zero: d.Zero, step: d.Step}
	if s.step == 0 && (d.Type == TypeInt || d.Min == d.Max) {
		s.step = 1
	}
	from, to := d.Min, d.Max
	if s.step > 0 {
		s.exactLow, s.exactStep = decimal(s.low), decimal(s.step)
		steps := decimal(s.high)
		steps.Sub(steps, s.exactLow).Quo(steps, s.exactStep).Add(steps, decimal(stepTolerance))
		s.levels = int(new(big.Int).Quo(steps.Num(), steps.Denom()).Int64()) + 1
		if d.Beta == nil { // the end cells are as wide as the others, unless the range is a beta's own
			from, to = s.low-s.step/2, s.stepped(s.levels-1)+s.step/2
		}
	}
	if s.log {
		from, to = math.Log(max(from, s.low/2)), math.Log(to)
	}
	s.origin, s.width = from, to-from
	switch {
	case s.levels == 1:
	case !finite(s.width) || s.width <= 0:
		return s, errors.New("the range is too wide or too narrow to search; change min or max")
	case d.Beta != nil:
		s.shape = *d.Beta
	case d.Normal != nil:
		normal := d.Normal.over(s.origin, s.width)
		if !(normal.mass > 1.0/continuousGrid) {
			return s, errors.New("its normal distribution lies outside its range; move the mean between min and max")
		}
		s.shape = normal
	}
	return s, nil
}

// decimal returns the shortest decimal fraction that reads as v.
func decimal(v float64) *big.Rat {
	r, _ := new(big.Rat).SetString(strconv.FormatFloat(v, 'g', -1, 64))
	return r
}

// even reports whether level k lies at (k+½)/levels.
func (s *scale) even() bool { return !s.log && s.shape == nil }

// snap returns the coordinate that stands for the same value as x. It reads NaN as the middle.
func (s *scale) snap(x float64) float64 {
	if math.IsNaN(x) {
		x = 0.5
	}
	x = clamp(x, 0, 1)
	if s.levels == 0 && !s.isZero(x) {
		return onGrid(x, continuousGrid)
	}
	return s.position(s.level(x))
}

func (s *scale) isZero(x float64) bool { return s.zero && x < zeroCell }

// firstLevel returns the lowest level, and where the range from low to high starts on the axis.
func (s *scale) firstLevel() (k int, start float64) {
	if s.zero {
		return zeroLevel, zeroCell
	}
	return 0, 0
}

// level returns the level whose cell holds x, which lies in [0, 1].
func (s *scale) level(x float64) int {
	if s.isZero(x) {
		return zeroLevel
	}
	if s.levels > maxLevels {
		if x = onGrid(x, hugeGrid); x == 1 {
			return s.levels - 1 // which exp might miss
		}
	}
	if _, slow := s.shape.(Beta); slow && 0 < x && x < 1 { // a few cdfs find the cell, where its quantile takes sixty
		return sort.Search(s.levels-1, func(k int) bool { return x < s.coordinate(s.low+(float64(k)+0.5)*s.step) })
	}
	if !s.even() {
		return s.nearestLevel(s.number(x))
	}
	k := min(int(x*float64(s.levels)), s.levels-1)
	// A weighted choice keeps its levels at the even positions, which need not lie in their own cells.
	if s.edges != nil && math.Abs(x-s.position(k)) > levelTolerance {
		return sort.SearchFloat64s(s.edges, x)
	}
	return k
}

func (s *scale) nearestLevel(v float64) int {
	return min(int(clamp(math.Round((v-s.low)/s.step), 0, 2*maxWhole)), s.levels-1)
}

// position returns the coordinate of level k.
func (s *scale) position(k int) float64 {
	switch {
	case k == zeroLevel:
		return zeroCell / 2
	case s.even():
		return (float64(k) + 0.5) / float64(s.levels)
	}
	_, start := s.firstLevel()
	return clamp(s.coordinate(s.low+float64(k)*s.step), start, 1)
}

// coordinate maps a number to the axis. One outside the range lies outside [0, 1].
func (s *scale) coordinate(v float64) float64 {
	if s.log {
		v = math.Log(v)
	}
	t := (v - s.origin) / s.width
	if s.shape != nil && 0 < t && t < 1 {
		t = s.shape.cdf(t)
	}
	if s.zero {
		return max(zeroCell+t*(1-zeroCell), zeroCell/2)
	}
	return t
}

// number is the inverse of coordinate, on [0, 1].
func (s *scale) number(x float64) float64 {
	if s.zero {
		x = (x - zeroCell) / (1 - zeroCell)
	}
	if s.shape != nil && 0 < x && x < 1 {
		x = s.shape.quantile(x)
	}
	v := s.origin + x*s.width
	if s.log {
		return math.Exp(v)
	}
	return v
}

// stepped returns the number at level k, computed in decimal.
func (s *scale) stepped(k int) float64 {
	r := new(big.Rat).SetInt64(int64(k))
	v, _ := r.Mul(r, s.exactStep).Add(r, s.exactLow).Float64()
	return min(v, s.high)
}

// continuous returns the number with the fewest digits that snaps to the snapped coordinate x.
func (s *scale) continuous(x float64) float64 {
	switch _, start := s.firstLevel(); {
	case x < start:
		return 0
	case x == start:
		return s.low
	case x == 1:
		return s.high
	}
	const half = 0.5 / continuousGrid
	from, to := s.number(x-half), s.number(x+half)
	v := clamp(from+(to-from)/2, s.low, s.high)
	if from >= to {
		return v
	}
	// The cell holds a multiple of 10ᵉ, and at most one of 10ᵉ⁺¹: no shorter number can be any other.
	e := int(math.Floor(math.Log10(to - from)))
	for _, short := range [...]float64{roundTo(v, e+1), roundTo(v, e)} {
		if s.low <= short && short <= s.high && onGrid(s.coordinate(short), continuousGrid) == x {
			return short
		}
	}
	return v
}

// roundTo returns the multiple of 10ᵉ that is nearest to v.
func roundTo(v float64, e int) float64 {
	const exactPowers = 22 // a float64 holds 10ⁿ exactly up to here, so one division rounds correctly
	digits := math.Round(v / math.Pow10(e))
	switch {
	case digits == 0:
		return 0 // never −0
	case -exactPowers <= e && e <= 0:
		return digits / math.Pow10(-e)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(digits, 'f', 0, 64)+"e"+strconv.Itoa(e), 64)
	return rounded
}

func onGrid(x, intervals float64) float64 { return math.Floor(x*intervals+0.5) / intervals }

func clamp(v, low, high float64) float64 {
	switch {
	case v < low:
		return low
	case v > high:
		return high
	}
	return v
}
