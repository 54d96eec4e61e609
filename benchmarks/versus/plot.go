package main

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"image/color"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/foretune/foretune/benchmarks/game"
	"github.com/foretune/foretune/benchmarks/task"
)

const panelWidth, panelHeight, legendWidth, margin vg.Length = 280, 230, 150, 10

// palette is Okabe and Ito's, which colour-blind readers can tell apart.
var palette = []color.RGBA{
	{0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255}, {230, 159, 0, 255},
	{204, 121, 167, 255}, {86, 180, 233, 255}, {130, 130, 130, 255}, {0, 0, 0, 255},
}

var (
	titles = map[string]string{"real": "Real training runs", "functions": "Test functions"}
	units  = map[game.Suite]string{game.Cost: "cost, in mean trials", game.Curves: "steps, in full trials"}
)

func plotCommand(flags *flag.FlagSet) action {
	var (
		path   = flags.String("o", "regret.svg", "the `file` to write")
		budget = parsedFlag(flags, "budget", "30", "the `budget` to draw up to", count)
		panels = flags.String("groups", "real,functions", "the `groups` of tasks, a panel each, of "+strings.Join(task.Groups, ", "))
		show   = flags.String("show", "", "the `contestants`, with spaces between, of which the first is bold (default all, foretune first)")
		suite  = suiteFlag(flags)
	)
	return func(paths []string, _ io.Writer) error {
		s, err := readStandings(paths, *suite)
		if err != nil {
			return err
		}
		names := strings.Fields(*show)
		if len(names) == 0 {
			if names = slices.DeleteFunc(s.contestants(), func(name string) bool { return name == "foretune" }); s["foretune"] != nil {
				names = slices.Insert(names, 0, "foretune")
			}
		}
		lines, err := s.lines(names, *budget)
		if err != nil {
			return err
		}
		var records []record
		for _, l := range lines {
			records = append(records, s.record(l.name, l.budget))
		}
		var plots []*plot.Plot
		for group := range strings.SplitSeq(*panels, ",") {
			if shared := sides(within(group, task.GroupOf), records...); shared[0] != nil {
				plots = append(plots, panel(lines, shared, group, *suite))
			}
		}
		if plots == nil {
			return fmt.Errorf("no task and seed of -groups %s was played by all of %v", *panels, names)
		}
		return writeFigure(*path, plots, lines)
	}
}

// A line is one contestant in a figure.
type line struct {
	name   string
	budget int // less than the figure's, if it never played so far
	style  draw.LineStyle
}

func (s standings) lines(names []string, budget int) (lines []line, _ error) {
	for i, name := range names {
		if s[name] == nil {
			return nil, fmt.Errorf("%s has no results: choose among %v", name, s.contestants())
		}
		l := line{name: name, budget: min(budget, slices.Max(s.budgets(name)))}
		l.style = draw.LineStyle{Color: palette[i%len(palette)], Width: 1.2}
		if i == 0 {
			l.style.Width = 2.4
		} else if i >= len(palette) {
			l.style.Dashes = []vg.Length{4, 2}
		}
		lines = append(lines, l)
	}
	return lines, nil
}

func panel(lines []line, shared []side, group string, suite game.Suite) *plot.Plot {
	p := plot.New()
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = nil, color.Gray{225}
	p.Add(grid)
	for i, l := range slices.Backward(lines) {
		var points plotter.XYs
		for unit, score := range shared[i].curve(l.budget) {
			points = append(points, plotter.XY{X: float64(unit + 1), Y: score})
		}
		p.Add(&plotter.Line{XYs: points, LineStyle: l.style})
	}
	p.Title.Text, p.Title.Padding = fmt.Sprintf("%s (tasks: %d, seeds: %s)", cmp.Or(titles[group], group), len(shared[0]), shared[0].seeds()), 6
	p.X.Label.Text, p.Y.Label.Text = cmp.Or(units[suite], "trials"), "regret score"
	p.X.Min, p.X.Tick.Marker = 0, plot.TickerFunc(budgetTicks)
	p.Y.Min, p.Y.Max, p.Y.Scale, p.Y.Tick.Marker = p.Y.Min/1.1, p.Y.Max*1.1, plot.LogScale{}, plot.TickerFunc(regretTicks)
	letter(&p.Title.TextStyle, 10)
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		letter(&axis.Label.TextStyle, 9)
		letter(&axis.Tick.Label, 9)
		axis.Color, axis.Tick.Color, axis.Tick.Length, axis.Padding, axis.Label.Padding = color.Gray{170}, color.Gray{170}, 3, 0, 4
	}
	return p
}

func letter(style *text.Style, size vg.Length) {
	style.Font, style.Color = font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, color.Gray{50}
}

// roundNumbers returns 1, 2 and 5 times each power of ten, within a range.
func roundNumbers(low, high float64) (numbers []float64) {
	for power := math.Floor(math.Log10(low)); power <= math.Log10(high); power++ {
		for _, digit := range []float64{1, 2, 5} {
			if v := digit * math.Pow(10, power); v >= low && v <= high {
				numbers = append(numbers, v)
			}
		}
	}
	return numbers
}

func tick(v float64) plot.Tick {
	return plot.Tick{Value: v, Label: strconv.FormatFloat(v, 'f', -1, 32)}
}

func regretTicks(low, high float64) (ticks []plot.Tick) {
	for _, v := range roundNumbers(low, high) {
		ticks = append(ticks, tick(v))
	}
	return ticks
}

func budgetTicks(_, high float64) (ticks []plot.Tick) {
	const mostSteps = 6
	step := roundNumbers(max(high/mostSteps, 1), high)[0]
	for v := 0.0; v <= high; v += step {
		ticks = append(ticks, tick(v))
	}
	return ticks
}

// writeFigure sets the panels side by side, with the legend on their right.
func writeFigure(path string, plots []*plot.Plot, lines []line) error {
	width := vg.Length(len(plots)) * panelWidth
	svg := vgsvg.New(width+legendWidth, panelHeight)
	page := draw.New(svg)
	page.SetColor(color.White) // so that it can be read on a dark page
	page.Fill(page.Path())
	tiles := draw.Tiles{Rows: 1, Cols: len(plots), PadX: 2 * margin, PadLeft: margin, PadRight: legendWidth + margin, PadTop: margin, PadBottom: margin}
	for i, p := range plots {
		p.Draw(tiles.At(page, i, 0))
	}
	legend := plot.NewLegend()
	legend.Top, legend.Left, legend.Padding, legend.ThumbnailWidth = true, true, 4, 14
	letter(&legend.TextStyle, 9)
	for _, l := range lines {
		legend.Add(l.name, &plotter.Line{LineStyle: l.style})
	}
	legend.Draw(draw.Crop(page, width+margin/2, 0, 0, -3*margin))

	var figure bytes.Buffer
	if _, err := svg.WriteTo(&figure); err != nil {
		return err
	}
	// Few readers have Liberation Sans, and these have its widths.
	return os.WriteFile(path, bytes.ReplaceAll(figure.Bytes(), []byte("Liberation Sans"), []byte("Liberation Sans,Arial,Helvetica,sans-serif")), 0o666)
}
