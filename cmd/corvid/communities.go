package main

import (
	"fmt"

	"corvid/denoise/community"
	"corvid/ingest/spool"
	"corvid/internal/metrics"
	"corvid/storage/graph"
)

type communitiesCommand struct {
	Edges []string `arg:"" sep:"none" help:"Files of edges; times and directions are ignored. - is standard input."`

	Labels string `placeholder:"FILE" help:"Known groups, as node,label, only to compare the result with."`

	Moves community.Moves `enum:"dqn,greedy,none" default:"dqn" help:"${moves}"`
	fileFlags
}

func (*communitiesCommand) Help() string {
	return "Communities are numbered from the largest. Repeated rows, and a weight column, add weight.\n\n" +
		"Example:\n\n  corvid communities edges.csv > communities.csv"
}

func (c *communitiesCommand) Run(in *invocation) error {
	data, err := (&nodeFlags{Labels: c.Labels}).load(in, &c.fileFlags, c.edges, c.Edges)
	if err != nil {
		return err
	}
	if err := checkWeights(data.edges); err != nil {
		return err
	}
	g, _, err := (&input{edges: data.edges}).whole()
	if err != nil {
		return err
	}
	of, err := community.Split(in, g.Links, community.Options{Seed: in.seed, Moves: c.Moves})
	if err != nil {
		return err
	}
	out := in.table("node", "community")
	for v, name := range g.Names {
		out.row(name, of[v])
	}
	err = out.close()
	q := community.Measure(g.Links, of)
	fmt.Fprintf(in.stderr, "%d communities, modularity %.4f, modularity density %.2f\n",
		q.Communities, q.Modularity, q.Density)
	if truth, found := labelled(data, of); len(truth) > 0 {
		fmt.Fprintf(in.stderr, "on %d labelled nodes: accuracy %.4f, NMI %.4f, ARI %.4f\n",
			len(truth), metrics.Accuracy(truth, found), metrics.NMI(truth, found), metrics.ARI(truth, found))
	}
	return err
}

func checkWeights(edges *spool.List) error {
	for _, item := range edges.All() {
		if weight := item.Event.Weight; weight != nil && (*weight < 1e-12 || *weight > 1e12) {
			return fmt.Errorf("%s:%d: the weight is %g, and communities need ones from 1e-12 to 1e12; "+
				"pass --weight none to count rows instead", item.File, item.Line, *weight)
		}
	}
	return nil
}

// labelled returns the class and the community of each node that has both.
func labelled(data input, of []int) (truth, found []int) {
	if len(data.nodes) == 0 {
		return nil, nil
	}
	// Nodes are numbered by the edges first, so the two graphs agree on those.
	g, _, _ := data.whole()
	for v, c := range of {
		if g.Labels[v] != graph.Unlabelled {
			truth = append(truth, g.Labels[v])
			found = append(found, c)
		}
	}
	return truth, found
}
