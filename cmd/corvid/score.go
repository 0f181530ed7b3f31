package main

import (
	"slices"

	"corvid/ingest"
	"corvid/storage/graph"
	"corvid/stream/offline"
	"corvid/stream/query"
)

type scoreCommand struct {
	Events []string `arg:"" sep:"none" help:"Files of events, or folders of them; - is standard input."`
	Pairs  string   `required:"" placeholder:"FILE" help:"The rows to score: src,dst,time."`
	OfType string   `placeholder:"TYPE" help:"Score an event of this type."`
	replayFlags
}

func (*scoreCommand) Help() string {
	return "With --model the weights stay fixed; without it they learn as the events are replayed.\n\n" +
		"Example:\n\n  corvid score events.csv --pairs pairs.csv --model links.model"
}

func (c *scoreCommand) Run(in *invocation) error {
	data, err := c.stream(in, c.Events)
	if err != nil {
		return err
	}
	if err := data.checkEventType(c.OfType); err != nil {
		return err
	}
	pairs, err := c.readPairs(in, data)
	if err != nil {
		return err
	}
	scores := make([]float64, len(pairs))
	timeOf := func(i int) graph.Time { return pairs[i].Event.Time }
	score := func(ranker query.Ranker, i int) {
		e := &pairs[i].Event
		scores[i] = ranker.Score(query.Pair{Src: e.Src.Name, Dst: e.Dst.Name}, e.Time, c.OfType)
	}
	err = c.replay(in, data, learnsUnlessGiven, func(r *offline.Replay) error {
		return r.Ask(in, len(pairs), timeOf, score)
	})
	if err != nil {
		return err
	}
	out := in.table("src", "dst", "time", "score")
	for i := range pairs {
		out.row(pairs[i].Event.Src.Name, pairs[i].Event.Dst.Name, pairs[i].TimeText, float32(scores[i]))
	}
	return out.close()
}

func (c *scoreCommand) readPairs(in *invocation, data input) ([]ingest.Item, error) {
	// The mapping describes the events. The pairs have the usual names.
	const none = "none"
	c.parser.Mapping = ingest.Mapping{ID: none, Op: none, Type: none, Weight: none, Features: none}
	paths := []string{c.Pairs}
	asking, err := c.events(in, paths)
	if err != nil {
		return nil, err
	}
	pairs := slices.DeleteFunc(asking.edges.Slice(), func(item ingest.Item) bool { return !item.IsEvent() })
	c.leftOut.add(in, nameOf(paths), "not being pairs", asking.rows()-len(pairs))
	var asked []graph.Node
	for i := range pairs {
		asked = append(asked, pairs[i].Event.Src, pairs[i].Event.Dst)
	}
	return pairs, data.checkAsked(in, asked)
}
