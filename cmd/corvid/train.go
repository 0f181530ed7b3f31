package main

import (
	"fmt"
	"os"
	"path/filepath"

	"corvid/storage/graph"
	"corvid/stream"
	"corvid/walks/predict"
)

type trainCommand struct {
	Events string `arg:"" help:"A CSV or JSON file of events; - is standard input."`
	Out    string `required:"" placeholder:"MODEL" help:"Where to save the model."`
	replayFlags
}

func (*trainCommand) Help() string {
	return "Example:\n\n  corvid train events.csv --out links.model"
}

func (c *trainCommand) Run(in *invocation) error {
	if err := checkOutput(c.Out, c.Events, c.Features); err != nil {
		return err
	}
	events, err := c.events(in, c.Events)
	if err != nil {
		return err
	}
	if len(events) == 0 {
		return fmt.Errorf("%s holds no events to learn from", c.Events)
	}
	var status stream.Status
	err = c.replay(in, events, false, func(r *stream.Replay) error {
		if err := r.Train(in, graph.Never); err != nil {
			return err
		}
		status = r.Status()
		return r.SaveModel(c.Out)
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(in.stderr, "learned from %d events among %d nodes; saved %s\n", status.Events.Stored, status.Graph.Nodes, c.Out)
	if status.Model.Source != predict.ByModel {
		fmt.Fprintln(in.stderr, "the model did not beat the recency rule on these events, so the rule will answer in its place; more events may help")
	}
	return nil
}

// checkOutput refuses, before any long work, a path that cannot be written or that names an input.
func checkOutput(path string, inputs ...string) error {
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	existing, err := os.Stat(path)
	if err != nil {
		return nil //nolint:nilerr // a new file is the usual case
	}
	if !existing.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file; give a file's name", path)
	}
	for _, input := range inputs {
		if other, err := os.Stat(input); err == nil && os.SameFile(existing, other) {
			return fmt.Errorf("%s is one of the inputs; give another name for the output", path)
		}
	}
	return nil
}
