package rollout

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/foretune/foretune/internal/gp"
	"github.com/foretune/foretune/internal/gp/gptest"
	"github.com/foretune/foretune/internal/planner/gittins"
	"github.com/foretune/foretune/internal/vec"
)

// A direct is a problem evaluated the slow way, with the process refitted at every node.
type direct struct {
	*Problem
	process gptest.Process
	pool    [][]float64
}

func newDirect(seed uint64, horizon int, discount float64) direct {
	rng := rand.New(rand.NewPCG(seed, 1))
	d := direct{process: gptest.Process{Lengthscale: 0.25, Variance: 4, Noise: 1e-3}, pool: gptest.Points(rng, 14, 2)}
	for _, x := range gptest.Points(rng, 4, 2) {
		d.process = d.process.With(x, 2*math.Sin(7*x[0]+3*x[1]))
	}
	fixed, axes := gp.Fixed{Kernel: "squared-exponential", Lengthscale: 0.25, Variance: 4, Noise: 1e-3}, make([]gp.Axis, 2)
	joint := fixed.Given(gp.Data{Axes: axes, X: d.process.X, Y: d.process.Y}).Joint(gp.NewPoints(axes, d.pool))
	d.Problem = &Problem{
		Worlds: []World{{Joint: joint, Best: float32(slices.Min(d.process.Y))}},
		Ladder: gittins.New([]float64{1}, []float64{1}, 0, 1), From: make([]gittins.Position, len(d.pool)),
		Chance: d.all(1), Weight: d.all(1), Share: d.all(0.01), Horizon: horizon, Discount: d.all(float32(discount)), Seed: seed,
	}
	return d
}

func (d direct) all(v float32) []float32 {
	return append(slices.Repeat([]float32{v}, len(d.pool)), make([]float32, vec.Pad(len(d.pool))-len(d.pool))...)
}

func improvement(f distuv.Normal, best float64) float64 {
	return (best-f.Mu)*f.CDF(best) + f.Sigma*f.Sigma*f.Prob(best)
}

// beliefs refits the process, and returns its belief at each point of the pool.
func (d direct) beliefs(p gptest.Process) []distuv.Normal {
	mean, cov := p.Posterior(d.pool)
	normals := make([]distuv.Normal, len(mean))
	for i := range normals {
		normals[i] = distuv.Normal{Mu: mean[i], Sigma: math.Sqrt(cov.At(i, i))}
	}
	return normals
}

// argmax returns the untried point with the greatest score, or −1 if all are −Inf.
func (d direct) argmax(tried []int, score func(i int) float64) int {
	top, most := -1, math.Inf(-1)
	for i := range d.pool {
		if !slices.Contains(tried, i) && score(i) > most {
			top, most = i, score(i)
		}
	}
	return top
}

// paper is the paper's recursion for trying point i as simulated trial n, with three nodes.
func (d direct) paper(p gptest.Process, tried []int, n, i int) float64 {
	belief, best := d.beliefs(p)[i], slices.Min(p.Y)
	if n == d.Horizon {
		return improvement(belief, best)
	}
	tried, total := append(slices.Clip(tried), i), 0.0
	for q, weight := range []float64{1.0 / 6, 2.0 / 3, 1.0 / 6} {
		f := belief.Mu + float64(q-1)*math.Sqrt(3)*belief.Sigma
		next := p.With(d.pool[i], f)
		beliefs := d.beliefs(next)
		policy := d.argmax(tried, func(j int) float64 {
			if n+1 == d.Horizon {
				return -beliefs[j].Mu
			}
			return improvement(beliefs[j], min(best, f))
		})
		total += weight * (max(0, best-f) + float64(d.Discount[i])*d.paper(next, tried, n+1, policy))
	}
	return total
}

func TestLam2016MatchesThePapersEquations(t *testing.T) {
	for horizon, discount := range []float64{1, 0.5, 1, 0.9, 0.7} {
		d := newDirect(uint64(horizon), horizon, discount)
		moves := []int{0, 5, 9, 13}
		for k, got := range d.Lam2016(moves, 3) {
			if want := d.paper(d.process, nil, 0, moves[k]); math.Abs(got-want) > 1e-3*(1+want) {
				t.Errorf("h = %d: U(%d) = %.5f, want %.5f", horizon, moves[k], got, want)
			}
		}
	}
}

// simulate plays one study from point i, drawing each loss from a refitted process when it is tried.
func (d direct) simulate(rng *rand.Rand, i int) (total float64) {
	p, best, left, worth := d.process, float64(d.Worlds[0].Best), 1+rounding, 1.0
	beliefs := d.beliefs(p)
	for tried := []int{}; i >= 0 && len(tried) <= d.Horizon; {
		worth *= float64(d.Discount[i])
		p = p.With(d.pool[i], beliefs[i].Mu+rng.NormFloat64()*math.Hypot(beliefs[i].Sigma, math.Sqrt(p.Noise)))
		beliefs, tried, left = d.beliefs(p), append(tried, i), left-float64(d.Share[i])
		if rng.Float32() < d.Chance[i] && beliefs[i].Mu < best {
			total, best = total+worth*(best-beliefs[i].Mu), beliefs[i].Mu
		}
		i = d.argmax(tried, func(j int) float64 {
			if float64(d.Share[j]) > left {
				return math.Inf(-1)
			}
			bold := distuv.Normal{Mu: beliefs[j].Mu, Sigma: beliefs[j].Sigma * math.Sqrt(1+float64(d.Inflation)*left)}
			return float64(d.Weight[j]) * improvement(bold, best)
		})
	}
	return total
}

func TestRolloutValuesMatchADirectSimulation(t *testing.T) {
	for _, costly := range []bool{false, true} {
		d, rng := newDirect(7, 4, 0.8), rand.New(rand.NewPCG(8, 8))
		for i := range d.pool {
			if costly {
				d.Inflation = 5
				d.Chance[i], d.Share[i] = 0.3+0.7*rng.Float32(), 0.1+0.5*rng.Float32()
				d.Weight[i], d.Discount[i] = d.Chance[i]/d.Share[i], 1-d.Share[i]/2
			}
		}
		moves := []int{2, 11}
		for k, rewards := range d.rewards(moves, 0, 2000) {
			direct := make([]float64, 2500)
			for i := range direct {
				direct[i] = d.simulate(rng, moves[k])
			}
			want, deviation := stat.MeanStdDev(direct, nil)
			var expected, realised float64
			for _, r := range rewards {
				expected += float64(r.expected) / float64(len(rewards))
				realised += float64(r.realised) / float64(len(rewards))
			}
			mixed, _ := lead(rewards, make([]reward, len(rewards)))
			for _, got := range []float64{expected, realised, mixed} {
				if math.Abs(got-want) > 4*deviation/math.Sqrt(float64(len(direct))) {
					t.Errorf("costly %v: the value of %d is %.3f, want %.3f", costly, moves[k], got, want)
				}
			}
		}
	}
}

func TestRaceFindsTheBestMoveAndKeepsTheDefaultInDoubt(t *testing.T) {
	d := newDirect(9, 2, 0.7)
	moves := make([]int, len(d.pool))
	values := make([]float64, len(d.pool))
	for i := range moves {
		moves[i] = i
	}
	for i, rewards := range d.rewards(moves, 1000, 4000) {
		values[i], _ = lead(rewards, make([]reward, len(rewards)))
	}
	worst := slices.Index(values, slices.Min(values))
	moves[0], moves[worst] = worst, 0
	if got := d.Race(moves, 64, 1); values[got] < 0.97*slices.Max(values) {
		t.Errorf("the race chose %d among values %.3f", got, values)
	}
	if got := d.Race(moves, 4, 1e6); got != worst {
		t.Errorf("with a huge margin the race left the default for %d", got)
	}
}

func TestOutlookImprovesByTheBasePolicysValue(t *testing.T) {
	d, rng := newDirect(10, 10, 1), rand.New(rand.NewPCG(11, 11))
	d.Share = d.all(0.25)
	beliefs, best := d.beliefs(d.process), float64(d.Worlds[0].Best)
	first := d.argmax(nil, func(i int) float64 { return improvement(beliefs[i], best) })
	var want, afterOne, afterAll float64
	const n = 2000
	for _, o := range d.Outlook([][]float32{d.Share}, n/2, 4) {
		want += d.simulate(rng, first) / n
		afterOne, afterAll = afterOne+(best-float64(o.Best[0]))/n, afterAll+(best-float64(o.Best[3]))/n
	}
	if one := improvement(beliefs[first], best); math.Abs(afterOne-one) > 0.1*one || math.Abs(afterAll-want) > 0.1*want {
		t.Errorf("gains are %.3f after one trial and %.3f after four, want %.3f and %.3f", afterOne, afterAll, one, want)
	}
}

// A trial with two rungs, against a simulation that draws its curve forward.
func TestAPartialTrialIsSimulatedAtItsPrice(t *testing.T) {
	const revealed, early, n = 0.7, 0.1, 40_000
	d, rng := newDirect(12, 0, 1), rand.New(rand.NewPCG(13, 13))
	d.Ladder = gittins.New([]float64{early, 1}, []float64{revealed, 1 - revealed}, 0, 1)
	world := d.Worlds[0]
	i := d.argmax(nil, func(i int) float64 { return improvement(d.beliefs(d.process)[i], float64(world.Best)) })
	lead, variance := world.Best-world.Mean[i], world.Variance[i]

	var want, wantPrice, got, gotPrice float64
	player := d.player(world)
	player.trace = func(_ int, price, _ float32) bool {
		gotPrice += float64(price) / n
		return true
	}
	for range n {
		r := player.play(i, d.paths(world, rng)[0])
		got += float64(r.expected+r.realised) / 2 / n

		later := lead + float32(rng.NormFloat64()*math.Sqrt(revealed*float64(variance)))
		if wantPrice += early / n; d.Ladder.Index(gittins.Position{Passed: 1, Running: true}, later, (1-revealed)*variance) >= d.Ladder.Index(gittins.Position{}, lead, variance) {
			wantPrice += (1 - early) / n
			want += max(float64(later)+rng.NormFloat64()*math.Sqrt((1-revealed)*float64(variance)), 0) / n
		}
	}
	if math.Abs(got/want-1) > 0.05 || math.Abs(gotPrice/wantPrice-1) > 0.03 || wantPrice > 0.5 {
		t.Errorf("it gains %.4f at a price of %.3f, want %.4f at %.3f", got, gotPrice, want, wantPrice)
	}
	// That rule is the one by which the index is defined.
	if index := float64(d.Ladder.Index(gittins.Position{}, lead, variance)); math.Abs(got/gotPrice/index-1) > 0.1 {
		t.Errorf("it gains %.4f for each full trial, and its index is %.4f", got/gotPrice, index)
	}
}
