package main

import (
	"fmt"

	"corvid/storage"
	"corvid/stream"
)

type loadCommand struct {
	File string `arg:"" help:"A file of events; - is standard input."`
	Data string `required:"" placeholder:"DIR" help:"A data directory that no server is using. It is made if need be."`
	fileFlags
	nodeFlags
	Undirected bool `group:"Input" help:"Treat a pair and its reverse as one."`
}

func (*loadCommand) Help() string {
	return "Stores history much faster than send. The next serve answers from all of it at once, and judges it in order of time.\n\n" +
		"Example:\n\n  corvid load history.csv --data ./graph"
}

func (c *loadCommand) Run(in *invocation) error {
	c.parser.RejectFuture = true
	data, err := c.load(in, &c.fileFlags, c.events, c.File)
	if err != nil {
		return err
	}
	config := stream.Config{Dir: c.Data, Options: storage.Options{Undirected: c.Undirected}, MinFree: defaultMinFree}
	counts, err := stream.Load(in, config, data.nodes, data.edges, c.parser.Unit)
	if counts.Stored > 0 || err == nil {
		fmt.Fprintf(in.stderr, "stored %d, duplicate %d, skipped %d\n", counts.Stored, counts.Duplicate, counts.Skipped)
	}
	return err
}
