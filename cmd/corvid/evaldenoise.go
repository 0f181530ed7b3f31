package main

import (
	"encoding/json"
	"fmt"
	"io"

	"corvid/ingest"
	"corvid/ingest/spool"
	"corvid/stream/evaluate"
	"corvid/stream/offline"
)

func (c *evalCommand) testDenoiser(in *invocation, data input) error {
	replay := func(events []ingest.Item, work func(*offline.Replay) error) error {
		return c.replay(in, input{edges: spool.Of(events), nodes: data.nodes}, learnsNothing, work)
	}
	catches, err := evaluate.Denoising{Events: data.edges.Slice(), Replay: replay, Seed: in.seed}.All(in, c.Noise)
	if err != nil {
		return err
	}
	if in.json {
		return outputError(json.NewEncoder(in.stdout).Encode(catches))
	}
	return printCatches(in.stdout, catches)
}

func percent(part, whole int) string {
	return fmt.Sprintf("%d of %d (%.1f%%)", part, whole, 100*float64(part)/float64(max(1, whole)))
}

func printCatches(w io.Writer, catches []evaluate.Catch) error {
	own, hidden := catches[0], catches[len(catches)-1]
	fmt.Fprintf(w, "Real data lost: %s of your events are dropped, and %.1f%% in the worst tenth.\n",
		percent(own.Lost, own.Real), 100*own.Untouched.WorstTenth)
	fmt.Fprintf(w, "%.1f%% join the clean graph with their first verdict. The %d nodes raise %d alerts.\n",
		100*own.Untouched.KeptAtOnce, own.Untouched.Nodes, own.Untouched.Alerts)
	fmt.Fprint(w, "Your own events all count as real here, though some may be noise.\n\n")

	var raised []evaluate.Catch
	out := columnTable(w, "noise planted", "dropped", "real events lost", "real first meetings lost", "F1")
	for _, c := range catches[1 : len(catches)-1] {
		if c.Real == 0 {
			raised = append(raised, c)
			continue
		}
		out.row(string(c.Kind), percent(c.Caught, c.Planted), percent(c.Lost, c.Real),
			percent(c.LostFirst, c.RealFirst), fmt.Sprintf("%.3f", c.F1))
	}
	if err := out.close(); err != nil {
		return err
	}
	fmt.Fprintln(w)
	out = columnTable(w, "accounts planted", "with an alert")
	for _, c := range raised {
		out.row(string(c.Kind), percent(c.Caught, c.Planted))
	}
	if err := out.close(); err != nil {
		return err
	}
	_, err := fmt.Fprintf(w, "\nMissing links: a fifth of the pairs were hidden. Of the links that Corvid then "+
		"called missing, %s were hidden ones.\n", percent(hidden.Caught, hidden.Planted))
	return outputError(err)
}
