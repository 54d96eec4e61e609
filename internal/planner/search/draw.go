package search

import (
	"errors"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/foretune/foretune/internal/gp"
)

// A Domain is the part of the unit cube that can run. Its methods must be safe for concurrent use.
type Domain interface {
	Axes() []gp.Axis
	// Snap moves x to the one point that stands for its configuration, with NaN on inactive axes,
	// and reports whether that configuration is allowed.
	Snap(x []float64) bool
	// Points yields every allowed snapped point, each in a new slice. It is nil if any axis is continuous.
	Points() iter.Seq[[]float64]
}

// ErrExhausted means that every allowed configuration has been tried or is running.
var ErrExhausted = errors.New("every configuration has been tried")

// A Space is a domain, and the points that have been tried there. It is safe for concurrent use.
type Space struct {
	Domain
	mu    sync.RWMutex
	count int
	tried map[uint64]int // the index of the first trial at each point
}

// A Sampler draws points for one decision, none of them twice. It is not safe for concurrent use.
type Sampler struct {
	*rand.Rand
	space    *Space
	axes     []gp.Axis
	finished int
	seen     map[uint64]bool

	// Pinned, unless it is nil, holds the coordinates that every point must have, and NaN for those that are free.
	Pinned []float64
}

// Sampler returns one that leaves out the points of some finished trials; point(i) is nil if it may run again.
// From one call to the next, that list may only grow at the end, so each point is read once.
func (s *Space) Sampler(seed, stream uint64, finished int, point func(i int) []float64) *Sampler {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tried == nil {
		s.tried = map[uint64]int{}
	}
	for ; s.count < finished; s.count++ {
		x := point(s.count)
		if _, ok := s.tried[hash(x)]; !ok && x != nil {
			s.tried[hash(x)] = s.count
		}
	}
	return &Sampler{Rand: rand.New(rand.NewPCG(mix(seed), mix(stream))), space: s, axes: s.Axes(), finished: finished, seen: map[uint64]bool{}}
}

// Exclude leaves out a further point.
func (s *Sampler) Exclude(x []float64) { s.seen[hash(x)] = true }

// hash identifies a snapped point. A collision would only hide one untried point among billions.
func hash(x []float64) uint64 {
	var h uint64
	for _, v := range x {
		if math.IsNaN(v) {
			v = -1
		}
		h = mix(h ^ math.Float64bits(v))
	}
	return h
}

// mix is the output function of the SplitMix64 generator.
func mix(z uint64) uint64 {
	z += 0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// Admit snaps x, and reports whether it is allowed, and new to both the study and the sampler.
func (s *Sampler) Admit(x []float64) bool {
	_, fresh := s.admit(x)
	return fresh
}

func (s *Sampler) admit(x []float64) (allowed, fresh bool) {
	for i, u := range s.Pinned {
		if !math.IsNaN(u) {
			x[i] = u
		}
	}
	if !s.space.Snap(x) {
		return false, false
	}
	for i, u := range s.Pinned {
		if !math.IsNaN(u) && math.IsNaN(x[i]) { // the other coordinates have made it inactive
			return false, false
		}
	}
	h := hash(x)
	s.space.mu.RLock()
	first, tried := s.space.tried[h]
	s.space.mu.RUnlock()
	if s.seen[h] || tried && first < s.finished {
		return true, false
	}
	s.seen[h] = true
	return true, true
}

const (
	drawsPerPoint = 3       // before settling for fewer points than were wanted
	mostDraws     = 200_000 // before giving up on a predicate that refuses everything
	mostListed    = 1e7     // configurations to go through when no draw is allowed
)

// ErrNothingAllowed means that no configuration can be found which the space allows.
var ErrNothingAllowed = errors.New("the space's predicate refused 200,000 random configurations in a row: loosen it, or narrow the ranges to what it allows")

// Draw returns between 1 and n fresh points. They are uniform on the cube with its ordered axes drawn
// in by inset at each end; a negative inset puts some of them on the edges.
func (s *Sampler) Draw(n int, inset float64) ([][]float64, error) { return s.DrawNear(nil, n, inset) }

// DrawNear is like [Sampler.Draw], but moves that box's middle to a centre, unless it is nil.
func (s *Sampler) DrawNear(centre []float64, n int, inset float64) ([][]float64, error) {
	var xs [][]float64
	repeats, x, points := 0, make([]float64, len(s.axes)), s.space.Points()
	if s.Pinned != nil {
		points = nil // nearly all of them would be out of reach
	}
	for draws := 0; len(xs) < n && draws < mostDraws; draws++ {
		if repeats > drawsPerPoint*n+100 && (points != nil || len(xs) > 0) {
			break // the space is small, and quicker to list
		}
		if draws == drawsPerPoint*n {
			if len(xs) > n/8 {
				break
			}
			centre, inset = nil, min(inset, 0) // what is allowed may lie near an edge
		}
		for i, axis := range s.axes {
			if x[i] = s.Float64(); !axis.Unordered {
				from := inset
				if centre != nil {
					from = max(0, min(centre[i]-0.5+inset, 2*inset))
				}
				x[i] = clamp(from + x[i]*(1-2*inset))
			}
		}
		if allowed, fresh := s.admit(x); fresh {
			xs = append(xs, slices.Clone(x))
		} else if allowed {
			repeats++
		}
	}
	if len(xs) > 0 {
		return xs, nil
	}
	if repeats == 0 && (points == nil || s.gridSize() > mostListed) {
		return nil, ErrNothingAllowed
	}
	if points == nil { // the continuous axes are inactive in all that is allowed
		return nil, ErrExhausted
	}
	for x := range points {
		if _, fresh := s.admit(x); fresh {
			if xs = append(xs, x); len(xs) == n {
				break
			}
		}
	}
	if len(xs) == 0 {
		return nil, ErrExhausted
	}
	return xs, nil
}

func (s *Sampler) gridSize() float64 {
	size := 1.0
	for _, axis := range s.axes {
		size *= float64(axis.Levels)
	}
	return size
}

func clamp(x float64) float64 { return max(0, min(x, 1)) }

// neighbour changes a random few of x's coordinates, each by about step.
func (s *Sampler) neighbour(x []float64, step float64) []float64 {
	x = slices.Clone(x)
	rate := math.Pow(float64(len(x)), -s.Float64()) // from one axis to all
	forced := s.IntN(len(x))
	for i, axis := range s.axes {
		switch {
		case math.IsNaN(x[i]): // in case it becomes active
			x[i] = s.Float64()
		case i != forced && s.Float64() > rate:
		case axis.Unordered:
			if i == forced || s.Float64() < 2*step {
				x[i] = s.Float64()
			}
		default:
			move := step * s.NormFloat64()
			if i == forced && axis.Levels > 0 {
				move = math.Copysign(max(math.Abs(move), 1/float64(axis.Levels)), move)
			}
			x[i] = clamp(x[i] + move)
		}
	}
	return x
}
