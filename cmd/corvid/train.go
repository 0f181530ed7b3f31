package main

import (
	"fmt"
	"io"

	"corvid/storage/graph"
	"corvid/stream/engine"
	"corvid/stream/offline"
	"corvid/walks/predict"
)

type trainCommand struct {
	Events []string `arg:"" sep:"none" help:"Files of events, or folders of them; - is standard input."`

	Out string `required:"" placeholder:"MODEL" help:"Where to save the model."`
	replayFlags
}

func (*trainCommand) Help() string {
	return "Example:\n\n  corvid train events.csv --out links.model"
}

func (c *trainCommand) Run(in *invocation) error {
	if err := checkOutput(c.Out, append([]string{c.Features, c.Labels}, c.Events...)...); err != nil {
		return err
	}
	data, err := c.stream(in, c.Events)
	if err != nil {
		return err
	}
	if data.edges.Len() == 0 {
		return fmt.Errorf("%s holds no events to learn from", data.name)
	}
	var progress *engine.Progress
	err = c.replay(in, data, learnsAll, func(r *offline.Replay) error {
		if err := r.Train(in, graph.Never); err != nil {
			return err
		}
		progress = r.Progress()
		return replaceFile(c.Out, func(w io.Writer) error { return r.WriteModel(in, w) })
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(in.stderr, "learned from %d events among %d nodes; saved %s\n",
		progress.Head.Stored, progress.Nodes, c.Out)
	if progress.Model.Source != predict.ByModel {
		fmt.Fprintln(in.stderr, "the model did not beat the best baseline on these events, "+
			"so that will answer in its place; more events may help")
	}
	return nil
}
