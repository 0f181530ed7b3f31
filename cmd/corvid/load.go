package main

import (
	"fmt"

	"corvid/ingest"
	"corvid/storage"
	"corvid/stream/engine"
	"corvid/stream/offline"
)

type loadCommand struct {
	Files []string `arg:"" sep:"none" help:"Files of events, or folders of them; - is standard input."`

	Data string `required:"" placeholder:"DIR" help:"A data directory that no server is using. It is made if need be."`
	fileFlags
	nodeFlags
	Undirected bool `group:"Input" help:"Treat a pair and its reverse as one."`
}

func (*loadCommand) Help() string {
	return "Stores history much faster than send. " +
		"The next serve answers from all of it, and judges it in order of time. " +
		"With too little --memory, it must judge a part before it answers.\n\n" +
		"Example:\n\n  corvid load history.csv --data ./graph"
}

func (c *loadCommand) Run(in *invocation) error {
	config := engine.Config{Dir: c.Data, Options: storage.Options{Undirected: c.Undirected}, MinFree: defaultMinFree}
	isLegacy, err := offline.IsLegacy(config)
	if err != nil {
		return err
	}
	c.parser.Resume(ingest.Settled{Legacy: isLegacy})
	c.parser.RejectFuture = true
	var history offline.BulkLoader
	if err := c.read(in, &history); err != nil {
		return err
	}
	counts, err := history.Store(in, config, c.parser.Unit)
	if err != nil {
		return err
	}
	fmt.Fprintf(in.stderr, "stored %d, duplicate %d, skipped %d\n", counts.Stored, counts.Duplicate, counts.Skipped)
	c.leftOut.add(in, nameOf(c.Files), duplicates, int(counts.Duplicate))
	c.leftOut.add(in, nameOf(c.Files), emptyDeletes+", or events of erased nodes", int(counts.Skipped))
	return nil
}

func (c *loadCommand) read(in *invocation, history *offline.BulkLoader) error {
	var bad []ingest.Item
	err := c.eachEvent(in, c.Files, func(item *ingest.Item) {
		if item.Err != nil {
			bad = append(bad, *item)
		} else {
			history.Add(item)
		}
	})
	if err != nil {
		return err
	}
	if c.parser.Reading.Static {
		return errNoTimes(c.Files)
	}
	if !c.Undirected {
		c.noteUndirected(in, c.Files)
	}
	if err := c.reportBad(in, nameOf(c.Files), bad); err != nil {
		return err
	}
	nodes, err := c.descriptions(in, &c.fileFlags)
	for i := range nodes {
		history.Add(&nodes[i])
	}
	return err
}
