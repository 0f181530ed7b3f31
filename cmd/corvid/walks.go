package main

import (
	"fmt"
	"strings"

	"corvid/storage/graph"
	"corvid/stream/offline"
	"corvid/stream/query"
	"corvid/walks"
)

type walksCommand struct {
	Events []string `arg:"" sep:"none" help:"Files of events, or folders of them; - is standard input."`

	Node string `required:"" placeholder:"ID" help:"Where the walks start."`
	With string `placeholder:"ID" help:"The other end of a pair, whose walks are shown and counted too."`
	At   string `placeholder:"TIME" help:"When the walks start; by default, after the last event."`
	replayFlags
}

func (*walksCommand) Help() string {
	return "The anonymous column is all that the model sees of a node: " +
		"how many walks have it at each position.\n\n" +
		"Example:\n\n  corvid walks events.csv --node ann --with bob --walks 4 --hops 3"
}

func (c *walksCommand) Run(in *invocation) error {
	data, err := c.stream(in, c.Events)
	if err != nil {
		return err
	}
	at, err := c.at(c.At)
	if err != nil {
		return err
	}
	if err := data.checkAsked(in, []graph.Node{{Name: c.Node}, {Name: c.With}}); err != nil {
		return err
	}
	var rows [][]any
	var unknown error
	err = c.replay(in, data, learnsAlpha, func(r *offline.Replay) error {
		return r.Ask(in, 1, func(int) graph.Time { return at }, func(reader query.Ranker, _ int) {
			rows, unknown = c.sample(reader, reader.Time(at))
		})
	})
	if err != nil {
		return err
	}
	if unknown != nil {
		return unknown
	}
	out := in.table("start", "walk", "position", "node", "time", "anonymous")
	for _, row := range rows {
		out.row(row...)
	}
	return out.close()
}

func (c *walksCommand) sample(reader query.Ranker, t graph.Time) (rows [][]any, err error) {
	starts := []string{c.Node}
	if c.With != "" {
		starts = append(starts, c.With)
	}
	sampler := reader.Model.Sampler()
	sets := [2]*walks.Set{{}, {}}
	for side, set := range sets {
		start := starts[side%len(starts)]
		if reader.ID(start, t) == graph.NoNode {
			return nil, fmt.Errorf("node %q has no event to walk along; check the id and --at", start)
		}
		sampler.Sample(set, reader.Graph, reader.ID(start, t), t)
	}
	var roles walks.Roles
	roles.Anonymise(sets)
	for side, start := range starts {
		set := sets[side]
		walk := 0
		for last, end := range set.Steps {
			for range end.Ends {
				walk++
				for position, i := range set.Path(last) {
					step := set.Steps[i]
					anonymous := counts(&roles, int(roles.Of[side][i]), len(starts))
					name := reader.Graph.Names().Name(step.Node)
					rows = append(rows, []any{start, walk, position, name, c.parser.Format(step.Time), anonymous})
				}
			}
		}
	}
	return rows, nil
}

func counts(roles *walks.Roles, role, sides int) string {
	texts := make([]string, sides)
	for side := range texts {
		texts[side] = fmt.Sprint(roles.Counts(role, side))
	}
	return strings.Join(texts, " ")
}
