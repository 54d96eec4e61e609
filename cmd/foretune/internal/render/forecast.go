package render

import (
	"fmt"
	"io"

	"github.com/foretune/foretune/internal/journal"
	"github.com/foretune/foretune/internal/text"
	"github.com/foretune/foretune/tuner"
)

type estimate struct {
	Low    journal.Float `json:"low"`
	Median journal.Float `json:"median"`
	High   journal.Float `json:"high"`
}

func estimateOf(e tuner.Estimate) estimate {
	return estimate{journal.Float(e.Low), journal.Float(e.Median), journal.Float(e.High)}
}

func interval(e tuner.Estimate) string {
	return fmt.Sprintf("%s (80%% interval: %s to %s)", Loss(e.Median), Loss(e.Low), Loss(e.High))
}

// A Forecast is what more budget would probably buy.
type Forecast struct {
	result   *tuner.Result
	more     tuner.Budget
	forecast tuner.Forecast
}

// NewForecast returns the forecast for more budget, or the error of [tuner.Result.Forecast].
func NewForecast(result *tuner.Result, more tuner.Budget) (*Forecast, error) {
	forecast, err := result.Forecast(more)
	if err != nil {
		return nil, err
	}
	return &Forecast{result, more, forecast}, nil
}

// String returns one sentence.
func (f *Forecast) String() string {
	sentence := fmt.Sprintf("With %s more, expect a best %s of %s", Budget(f.more), f.result.Config.Metric.Name, interval(f.forecast.Estimate))
	if best := f.result.Best; best != nil {
		sentence += "; it is now " + Loss(best.Loss)
	}
	return text.Printable(sentence + ".")
}

// JSON writes one object.
func (f *Forecast) JSON(w io.Writer) error {
	out := struct {
		estimate
		Gain journal.Float `json:"gain"`
		Best *float64      `json:"best"`
	}{estimate: estimateOf(f.forecast.Estimate), Gain: journal.Float(f.forecast.Gain)}
	if best := f.result.Best; best != nil {
		out.Best = &best.Loss
	}
	return JSON(w, out)
}
