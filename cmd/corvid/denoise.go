package main

import (
	"fmt"

	"corvid/ingest"
	"corvid/storage/graph"
	"corvid/stream"
)

type denoiseCommand struct {
	Edges string `arg:"" help:"A CSV or JSON file of events; - is standard input."`
	Clean bool   `help:"Print only the clean graph: kept events and inferred edges."`
	replayFlags
}

func (*denoiseCommand) Help() string {
	return "Prints one row for each input row, in input order, with the verdict that stands at the end; then the inferred edges.\n\n" +
		"Example:\n\n  corvid denoise events.csv > verdicts.csv"
}

func (c *denoiseCommand) Run(in *invocation) error {
	events, err := c.events(in, c.Edges)
	if err != nil {
		return err
	}
	var outcome stream.Outcome
	err = c.replay(in, events, true, func(r *stream.Replay) (err error) {
		outcome, err = r.Finish(in)
		return err
	})
	if err != nil {
		return err
	}
	return c.print(in, events, outcome)
}

func (c *denoiseCommand) print(in *invocation, events []ingest.Item, outcome stream.Outcome) error {
	out, dropped := in.table("src", "dst", "time", "verdict", "noise", "reason"), 0
	for i, d := range outcome.Events {
		if d.Verdict == graph.Drop {
			dropped++
		}
		if e := &events[i]; d.Verdict != graph.Drop || !c.Clean {
			out.row(e.Event.Src.Name, e.Event.Dst.Name, e.TimeText, d.Verdict.String(), d.Noise, d.Reason.String())
		}
	}
	for _, d := range outcome.Inferred {
		out.row(outcome.Names.Name(d.Src), outcome.Names.Name(d.Dst), c.sharedParser().Format(d.Time), d.Verdict.String(), d.Noise, d.Reason.String())
	}
	err := out.close()
	fmt.Fprintf(in.stderr, "kept %d, dropped %d, inferred %d\n", len(events)-dropped, dropped, len(outcome.Inferred))
	return err
}
