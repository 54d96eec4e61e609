package contestant

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/foretune/foretune/benchmarks/game"
	"github.com/foretune/foretune/benchmarks/task"
	"github.com/foretune/foretune/tuner"
)

// Foretune plays a study through the public API, with no journal. The model may be nil.
func Foretune(s game.Study, strategy tuner.Strategy, model *tuner.FixedModel) (game.Tuner, error) {
	f := foretune{point: space(s.Axes).point, params: space(s.Axes).params}
	declared, err := task.NewSpace(space(s.Axes).definitions())
	if s.Space != nil {
		declared = s.Space
		f.params = func(x []float64) map[string]any { return declared.At(x).Map() }
		f.point = func(values map[string]any) []float64 {
			x, _ := declared.Partial(values) // they are the study's own
			return x
		}
	} else if err != nil {
		return nil, err
	}
	f.study, err = tuner.Open(declared, tuner.Config{
		Budget: tuner.Budget{Trials: s.Trials, Cost: s.Cost}, Seed: int64(s.Seed),
		Parallel: s.Parallel, Steps: s.Steps, Strategy: strategy, Model: model,
	})
	return f, err
}

func openForetune(settings string) (Contestant, error) {
	settings, nameless := strings.CutSuffix(settings, "nameless")
	strategy, err := parseStrategy(strings.TrimSuffix(settings, ","))
	if err != nil {
		return nil, err
	}
	begin := func(s game.Study) (game.Tuner, error) {
		if nameless {
			s.Space = nil
		}
		return Foretune(s, strategy, nil)
	}
	if _, err := begin(game.Study{Axes: make(space, 1), Trials: 1}); err != nil {
		return nil, err // foretune refuses the strategy
	}
	// Foretune is compiled into this program, so only the program's own bytes tell two builds apart.
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	program, err := os.ReadFile(path)
	digest := sha256.Sum256(program)
	return inProcess{begin, fmt.Sprintf("build %x", digest[:4])}, err
}

func parseStrategy(settings string) (s tuner.Strategy, _ error) {
	var fields flag.FlagSet
	fields.IntVar(&s.Horizon, "horizon", 0, "")
	fields.IntVar(&s.Nodes, "nodes", 0, "")
	fields.Float64Var(&s.Discount, "discount", 0, "")
	fields.Float64Var(&s.Effort, "effort", 0, "")
	for setting := range strings.SplitSeq(settings, ",") {
		if key, value, ok := strings.Cut(setting, "="); !ok {
			s.Name = setting
		} else if fields.Set(key, value) != nil {
			return s, fmt.Errorf("bad setting %q: give a strategy, or a number for horizon, nodes, discount or effort", setting)
		}
	}
	return s, nil
}

type foretune struct {
	study  *tuner.Study
	point  func(map[string]any) []float64
	params func([]float64) map[string]any
}

func (f foretune) Ask() (int, []float64, error) {
	trial, err := f.study.Ask()
	if errors.Is(err, tuner.ErrDone) || errors.Is(err, tuner.ErrWait) {
		return 0, nil, game.ErrPass
	} else if err != nil {
		return 0, nil, err
	}
	return trial.Number, f.point(trial.Params.Map()), nil
}

func (f foretune) Report(trial, step int, loss, cost float64) (bool, error) {
	return f.study.Report(trial, step, tuner.Outcome{Loss: &loss, Cost: &cost})
}

func (f foretune) Tell(trial int, loss, cost float64) error {
	return f.study.Tell(trial, tuner.Outcome{Loss: &loss, Cost: &cost})
}

func (f foretune) Add(x []float64, loss float64) error {
	return f.study.Add(f.params(x), tuner.Outcome{Loss: &loss})
}
