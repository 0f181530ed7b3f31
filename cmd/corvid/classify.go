package main

import (
	"errors"
	"fmt"

	"corvid/denoise/gcn"
	"corvid/denoise/static"
	"corvid/ingest"
	"corvid/internal/linalg"
	"corvid/internal/nn"
	"corvid/storage/graph"
	"corvid/stream/offline"
)

type classifyCommand struct {
	Edges []string `arg:"" sep:"none" help:"Files of events or, with no times, of a static graph; - is standard input."`
	replayFlags
	methodFlags
}

func (*classifyCommand) Help() string {
	return "Denoises the graph, trains a GCN on the labels, and prints every node's likeliest one. " +
		"A node that was given a label keeps it.\n\n" +
		"Example:\n\n  corvid classify edges.csv --labels labels.csv --features features.csv"
}

func (c *classifyCommand) Run(in *invocation) error {
	data, err := c.streamOrGraph(in, c.Edges)
	if err != nil {
		return err
	}
	if err := checkClasses(data.nodes); err != nil {
		return err
	}
	g, beliefs, err := c.believe(in, data)
	if err != nil {
		return err
	}
	out := in.table("node", "label", "probability")
	for v, name := range g.Names {
		class := nn.Argmax(beliefs.Row(v))
		out.row(name, g.Classes[class], beliefs.Row(v)[class])
	}
	return out.close()
}

func checkClasses(nodes []ingest.Item) error {
	classes := map[string]bool{}
	for i := range nodes {
		classes[nodes[i].Attrs.Label] = true
	}
	delete(classes, "")
	switch {
	case len(classes) == 0:
		return errors.New("there are no labels to learn from; give some nodes' with --labels")
	case len(classes) == 1:
		return errors.New("all the labels are the same, so every node would get that one; label some nodes otherwise")
	case len(classes) > graph.MaxClasses:
		return fmt.Errorf("there are %d different labels, and the limit is %d; merge or leave out the rare ones",
			len(classes), graph.MaxClasses)
	}
	return nil
}

func (c *classifyCommand) believe(in *invocation, data input) (g *graph.Static, beliefs nn.Matrix, err error) {
	if !data.static && !c.sparsifies() {
		err = c.replay(in, data, learnsNothing, func(r *offline.Replay) (err error) {
			if _, err := r.Finish(in); err != nil {
				return err
			}
			nodes, err := r.Queries().Nodes(in)
			if err != nil {
				return err
			}
			g, err = r.CleanGraph(in, nodes)
			if err != nil {
				return err
			}
			beliefs, err = gcn.Classify(in, g, g.Links.Pattern(), in.seed)
			return err
		})
		return g, beliefs, err
	}
	if g, _, err = data.whole(); err != nil {
		return nil, beliefs, err
	}
	links, err := c.denoised(in, g)
	if err == nil {
		beliefs, err = gcn.Classify(in, g, links, in.seed)
	}
	return g, beliefs, err
}

func (c *classifyCommand) denoised(in *invocation, g *graph.Static) (*linalg.Sparse, error) {
	if c.sparsifies() {
		result, err := c.sparsify(in, g)
		if err != nil {
			return nil, err
		}
		return result.Kept(), nil
	}
	result, err := rebuild(in, g, static.Options{Variant: c.Judge, Add: static.BestForTask(g)})
	if err != nil {
		return nil, err
	}
	return static.Changed(g.Links, result.Dropped, result.Added), nil
}
