package main

import (
	"context"
	"encoding/json"
	"fmt"
	"image/color"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
)

// measurement is one figure, over several runs, beside a peer's from the same runs.
type measurement struct {
	what, unit, peer string
	own, theirs      []float64
	// lower is set where less is better.
	lower bool
}

// results collects measurements in the order in which they are first entered.
type results struct {
	dir, binary  string
	measurements []*measurement
}

// find returns a measurement, which it adds if it is new.
func (r *results) find(what, unit string) *measurement {
	for _, m := range r.measurements {
		if m.what == what {
			return m
		}
	}
	m := &measurement{what: what, unit: unit, lower: unit == "s" || unit == "ms"}
	r.measurements = append(r.measurements, m)
	return m
}

func (r *results) add(what string, value float64, unit string) *measurement {
	m := r.find(what, unit)
	m.own = append(m.own, value)
	fmt.Fprintf(os.Stderr, "%s: %s %s\n", what, rounded(value), unit)
	return m
}

// against notes a peer's figure, which is 0 if it could not run.
func (m *measurement) against(peer string, value float64) {
	if peer == lastRelease && *release == "" {
		return
	}
	m.peer = peer
	if value > 0 {
		m.theirs = append(m.theirs, value)
		fmt.Fprintf(os.Stderr, "  %s: %s\n", peer, rounded(value))
	}
}

func (m *measurement) ratio() float64 {
	if m.lower {
		return median(m.theirs) / median(m.own)
	}
	return median(m.own) / median(m.theirs)
}

func median(values []float64) float64 { return quantile(values, 0.5) }

func quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)-1)+0.5)]
}

// rounded keeps three digits.
func rounded(x float64) string {
	var short float64
	_, _ = fmt.Sscan(fmt.Sprintf("%.3g", x), &short)
	return humanize.Commaf(short)
}

// performance runs Corvid and its peers by turns on the same data.
func performance(ctx context.Context, s *markdown) (err error) {
	r := &results{}
	r.dir, r.binary, err = build(ctx)
	if err != nil {
		return err
	}
	defer os.RemoveAll(r.dir)
	for _, part := range []struct {
		name    string
		measure func(context.Context, *results) error
	}{
		{name: "walks", measure: walkSpeed},
		{name: "network", measure: networkSpeed},
		{name: "kernel", measure: kernelSpeed},
		{name: "file", measure: fileSpeed},
		{name: "commands", measure: commandSpeed},
		{name: "darpa", measure: darpaSpeed},
		{name: "mathoverflow", measure: mathoverflowSpeed},
		{name: "group", measure: groupShare},
		{name: "latency", measure: latencies},
	} {
		if !wanted(part.name) {
			continue
		}
		if err := part.measure(ctx, r); err != nil {
			return fmt.Errorf("%s: %w", part.name, err)
		}
	}
	s.header("What", "Corvid", "Range", "Peer", "Its figure", "Corvid's speed beside it")
	for _, m := range r.measurements {
		theirs, ratio := "", ""
		if len(m.theirs) > 0 {
			theirs = rounded(median(m.theirs))
			ratio = fmt.Sprintf("%.2f ×", m.ratio())
		} else if m.peer != "" {
			theirs = "could not run"
		}
		spread := rounded(slices.Min(m.own)) + " to " + rounded(slices.Max(m.own))
		s.row(m.what, rounded(median(m.own))+" "+m.unit, spread, m.peer, theirs, ratio)
	}
	if *only != "" {
		return nil
	}
	return r.plot("docs/performance.svg")
}

func (r *results) plot(path string) error {
	var ratios plotter.Values
	var names []string
	for _, m := range slices.Backward(r.measurements) {
		if len(m.theirs) > 0 && slices.Contains([]string{"tempest-rw", "PyTorch", "Raphtory"}, m.peer) {
			ratios = append(ratios, m.ratio())
			names = append(names, m.what+", beside "+m.peer)
		}
	}
	bars, err := plotter.NewBarChart(ratios, 14)
	if err != nil {
		return err
	}
	level, err := plotter.NewLine(plotter.XYs{{X: 1, Y: -0.5}, {X: 1, Y: float64(len(ratios)) - 0.5}})
	if err != nil {
		return err
	}
	bars.Horizontal = true
	bars.Color = color.RGBA{R: 0x2f, G: 0x6f, B: 0xc4, A: 0xff}
	bars.LineStyle.Width = 0
	level.Dashes = []vg.Length{3, 3}
	p := plot.New()
	p.X.Label.Text = "Times the peer's speed; the dashed line is level"
	p.Add(bars, level)
	p.NominalY(names...)
	return p.Save(22*vg.Centimeter, 7*vg.Centimeter, path)
}

// askPeer runs a script under bench/ and returns its figures. A peer that cannot run gives none,
// and the table says so.
func askPeer(ctx context.Context, args ...string) (figures map[string]float64) {
	command := exec.CommandContext(ctx, *python, args...)
	command.Stderr = os.Stderr
	output, err := command.Output()
	if err == nil {
		lines := strings.Split(strings.TrimSpace(string(output)), "\n")
		err = json.Unmarshal([]byte(lines[len(lines)-1]), &figures)
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s could not run: %v\n", args[0], err)
	}
	return figures
}
