package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"corvid/stream/evaluate"
	"corvid/stream/offline"
	"corvid/walks/predict"
)

type evalCommand struct {
	Events []string `arg:"" sep:"none" help:"Files of events, or folders of them; - is standard input."`

	Online bool   `help:"Learn in one pass and on through the test events, as serve does, and never freeze."`
	Sample int    `default:"5000" placeholder:"N" help:"Test at most this many events, spread evenly (default: 5000)."`
	OfType string `placeholder:"TYPE" help:"Test only the events of this type, and ask for them by it."`
	Plot   string `placeholder:"FILE" help:"Also draw the results to a .svg, .png or .pdf file."`

	Denoise bool    `help:"Test the denoiser instead: the real data that it loses, and the noise that it finds."`
	Noise   float64 `default:"0.1" placeholder:"SHARE" help:"With --denoise: false events per real one (default: 0.1)."`
	replayFlags
}

func (*evalCommand) Help() string {
	return "Trains on the earliest 70% of the events and tests on the last 15%. " +
		"With --model, it tests that model as it is.\n\n" +
		"Example:\n\n  corvid eval events.csv --plot quality.svg"
}

func (c *evalCommand) Validate() error {
	if c.Sample < 1 {
		return fmt.Errorf("--sample is %d; give a positive number", c.Sample)
	}
	if !(c.Noise > 0 && c.Noise <= 1) {
		return fmt.Errorf("--noise is %g; give a share above 0 and up to 1", c.Noise)
	}
	if c.Plot != "" && c.Denoise {
		return errors.New("--plot draws link quality, so it does not go with --denoise")
	}
	if c.OfType != "" && c.Denoise {
		return errors.New("--of-type chooses links to test, so it does not go with --denoise")
	}
	if c.Plot != "" {
		return evaluate.CheckPlotName(c.Plot)
	}
	return nil
}

func (c *evalCommand) Run(in *invocation) error {
	if c.Plot != "" {
		if err := checkOutput(c.Plot, c.Events...); err != nil {
			return err
		}
	}
	data, err := c.stream(in, c.Events)
	if err != nil {
		return err
	}
	if c.Denoise {
		return c.testDenoiser(in, data)
	}
	var report evaluate.Report
	learns := learnsUnlessGiven
	if c.Online {
		learns = learnsAll
	}
	err = c.replay(in, data, learns, func(r *offline.Replay) (err error) {
		options := evaluate.Options{Train: c.Model == "" && !c.Online, Sample: c.Sample, Seed: in.seed}
		options.Type = c.OfType
		report, err = evaluate.Links(in, r, options)
		return err
	})
	if err != nil {
		return err
	}
	if report.TrainedOnTest {
		fmt.Fprintf(in.stderr, "warning: %s was trained on these test events, so its figures are too good; "+
			"leave --model out, or test on later events\n", c.Model)
	}
	if c.Plot != "" {
		if err := evaluate.Plot(report.Quality, c.Plot); err != nil {
			return err
		}
	}
	if in.json {
		return outputError(json.NewEncoder(in.stdout).Encode(report))
	}
	fmt.Fprintf(in.stdout, "Tested %d of the %d events after %s.\n", report.Tested, report.TestEvents, report.TestFrom)
	err = printQuality(in.stdout, report.Quality)
	fmt.Fprintln(in.stdout)
	for _, finding := range report.Findings {
		fmt.Fprintln(in.stdout, finding)
	}
	return err
}

func printQuality(w io.Writer, quality predict.Quality) error {
	for _, group := range quality {
		title := predict.GroupTitles[group.Name]
		err := printFigures(w, title, group.Figures)
		for _, typed := range group.ByType {
			err = errors.Join(err, printFigures(w, fmt.Sprintf("%s of type %q", title, typed.Type), typed.Figures))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func printFigures(w io.Writer, title string, figures predict.Figures) error {
	if figures.Events == 0 {
		return nil
	}
	fmt.Fprintf(w, "\n%s: %d events", title, figures.Events)
	if figures.Listed > 0 {
		fmt.Fprintf(w, ", candidate recall %.3f", figures.Recall)
	}
	fmt.Fprintln(w)
	out := columnTable(w, "", "AP random", "AUC random", "AP historical", "AUC historical", "MRR@10", "Hits@10")
	for _, f := range figures.Methods {
		cells := []any{f.Method, nil, nil, nil, nil, nil, nil}
		for i, figure := range []float64{f.APRandom, f.AUCRandom, f.APHistorical, f.AUCHistorical, f.MRR, f.Hits} {
			if i < 4 || figures.Listed > 0 {
				cells[1+i] = fmt.Sprintf("%.3f", figure)
			}
		}
		out.row(cells...)
	}
	return out.close()
}
