package curve

import "math"

// A local is the next move from one state, and how it depends on that state.
type local struct {
	change, deviation float64
	byLevel, bySlope  float64
}

// driftWeight is how many trials the prior of no drift is worth: just enough to decide when none is alike.
const driftWeight = 0.02

// regress is a Bayesian linear regression of the moves on level and slope, weighted by likeness to s.
// Where there is none like it, the deviation is wide: a slow starter gets the benefit of the doubt.
func (m *Model) regress(moves []move, s state) local {
	nearness, wander := math.Exp(-2*m.rule.Reach), math.Exp(2*m.rule.Wander)
	// Weighted sums of 1, x (level), u (slope) and y (the change beyond the prior's), and their products.
	var n, x, u, y, xx, xu, uu, xy, uy, yy float64
	for _, mv := range moves {
		dx, du, dy := mv.level-s.level, mv.slope-s.slope, mv.change-m.rule.Momentum*mv.slope
		w := 1 / (1 + nearness*(dx*dx+du*du))
		w *= w
		n, x, u, y = n+w, x+w*dx, u+w*du, y+w*dy
		xx, xu, uu = xx+w*dx*dx, xu+w*dx*du, uu+w*du*du
		xy, uy, yy = xy+w*dx*dy, uy+w*du*dy, yy+w*dy*dy
	}
	// Centre the sums, which solves for the intercept, and solve the remaining two equations.
	all, ridge := n+driftWeight, wander*math.Exp(m.rule.Ridge)
	x, u, y = x/all, u/all, y/all
	xx, xu, uu = xx-all*x*x+ridge, xu-all*x*u, uu-all*u*u+ridge
	xy, uy, yy = xy-all*x*y, uy-all*u*y, yy-all*y*y
	det := xx*uu - xu*xu
	byLevel, bySlope := (uu*xy-xu*uy)/det, (xx*uy-xu*xy)/det
	variance := (wander + max(yy-byLevel*xy-bySlope*uy, 0)) / (1 + n)
	return local{
		change:    y - byLevel*x - bySlope*u + m.rule.Momentum*s.slope,
		deviation: math.Sqrt(variance * (1 + 1/(n+1))),
		byLevel:   byLevel, bySlope: bySlope + m.rule.Momentum,
	}
}
