package main

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"corvid/api"
	"corvid/ingest"
	"corvid/ingest/kafka"
	"corvid/storage/graph"
	"corvid/stream/service"
)

type sendCommand struct {
	Files []string `arg:"" optional:"" sep:"none" help:"Files of events, or folders of them; - is standard input."`

	Topic string `group:"Kafka" placeholder:"NAME" help:"The topic to write to, which must exist."`
	Rate  int    `placeholder:"N" help:"Send at most this many events a second."`
	serverFlags
	kafkaFlags
	fileFlags
	nodeFlags
}

func (*sendCommand) Help() string {
	return "Events are sent in order of time. Sending a file twice stores it twice, unless its events have ids.\n\n" +
		"Examples:\n\n  corvid send events.csv --server http://127.0.0.1:7420\n" +
		"  corvid send events.csv --brokers 127.0.0.1:9092 --topic edges"
}

func (c *sendCommand) Validate() error {
	if (c.Server == "") == (len(c.Brokers) == 0) || len(c.Brokers) > 0 && c.Topic == "" {
		return errors.New("give either --server, or --brokers and --topic")
	}
	if len(c.Files) == 0 && c.nodeFlags == (nodeFlags{}) {
		return errors.New("give a file of events, --attrs, --labels or --features")
	}
	return nil
}

func (c *sendCommand) Run(in *invocation) error {
	c.parser.Resume(ingest.Settled{Legacy: c.isLegacy(in)})
	data, err := c.load(in, &c.fileFlags, c.events, c.Files)
	if err != nil {
		return err
	}
	for i := range data.nodes {
		data.nodes[i].Event.Time = graph.MinTime
	}
	data.includeBlocks()
	bar := newProgress(in.stderr)
	defer bar.clear()
	f := feed{nodes: data.nodes, events: data.edges, rate: c.Rate, progress: bar.show}
	if c.Server != "" {
		return c.sendToServer(in, f)
	}
	cluster, _, err := c.connect(in.log())
	if err != nil {
		return err
	}
	defer cluster.Close()
	if err := f.toTopic(in, cluster, c.Topic); err != nil {
		return err
	}
	fmt.Fprintf(in.stderr, "sent %d records to topic %s\n", data.rows(), c.Topic)
	return nil
}

// isLegacy reports whether the server's nodes are named by the legacy rules, which the files must then follow. If the
// server cannot be asked, sending will say why.
func (c *sendCommand) isLegacy(in *invocation) bool {
	var status service.Status
	if c.Server == "" || c.client().Get(in, "/v1/status", nil, &status) != nil {
		return false
	}
	return slices.ContainsFunc(status.Mappings, func(m service.MappingStatus) bool { return m.Topic == "" && m.Legacy })
}

func (c *sendCommand) sendToServer(in *invocation, f feed) error {
	var total api.Stored
	err := f.run(in, func(batch []kafka.Message, items []ingest.Item) error {
		var body bytes.Buffer
		for _, m := range batch {
			body.Write(m.Value)
			body.WriteByte('\n')
		}
		var answer api.Stored
		err := c.client().Post(in, "/v1/events", body.Bytes(), &answer)
		for _, r := range answer.Rejected {
			item := &items[r.Line-1]
			fmt.Fprintf(in.stderr, "%s:%d: %s\n", item.File, item.Line, r.Reason)
		}
		total.Stored += answer.Stored
		total.Duplicate += answer.Duplicate
		total.Skipped += answer.Skipped
		total.Rejected = append(total.Rejected, answer.Rejected...)
		return err
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(in.stderr, "stored %d, duplicate %d, skipped %d, rejected %d\n",
		total.Stored, total.Duplicate, total.Skipped, len(total.Rejected))
	if len(total.Rejected) > 0 && !c.SkipBad {
		return errors.New("the server rejected the rows above, and stored the others")
	}
	return nil
}
