package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"corvid/api"
	"corvid/ingest"
	"corvid/ingest/kafka"
	"corvid/storage/graph"
	"corvid/stream"
)

type sendCommand struct {
	File    string   `arg:"" help:"A CSV or JSON file of events; - is standard input."`
	Brokers []string `placeholder:"LIST" help:"Kafka brokers, as host:port separated by commas."`
	Topic   string   `placeholder:"NAME" help:"The topic to write to, which must exist."`
	Rate    int      `placeholder:"N" help:"Send at most this many events a second."`
	serverFlags
	fileFlags
}

func (*sendCommand) Help() string {
	return "Events are sent in order of time. Sending a file twice stores it twice, unless its events have ids.\n\n" +
		"Examples:\n\n  corvid send events.csv --server http://127.0.0.1:7420\n  corvid send events.csv --brokers 127.0.0.1:9092 --topic edges"
}

func (c *sendCommand) Validate() error {
	if (c.Server == "") == (len(c.Brokers) == 0) || len(c.Brokers) > 0 && c.Topic == "" {
		return errors.New("give either --server, or --brokers and --topic")
	}
	return nil
}

func (c *sendCommand) Run(in *invocation) error {
	events, err := c.events(in, c.File)
	if err != nil {
		return err
	}
	bar := newProgress(in.stderr)
	defer bar.clear()
	f := feed{events: events, rate: c.Rate, progress: bar.show}
	if c.Server != "" {
		return c.sendToServer(in, f)
	}
	cluster := kafka.Connect(c.Brokers)
	defer cluster.Close()
	if err := f.toTopic(in, cluster, c.Topic); err != nil {
		return err
	}
	fmt.Fprintf(in.stderr, "sent %d events to topic %s\n", len(events), c.Topic)
	return nil
}

func (c *sendCommand) sendToServer(in *invocation, f feed) error {
	var stored, duplicate, rejected int
	err := f.run(in, func(batch []kafka.Message, lines []int) error {
		var body bytes.Buffer
		for _, m := range batch {
			body.Write(append(m.Value, '\n'))
		}
		var answer api.Stored
		err := api.Client{URL: c.Server, Token: c.Token}.Post(in, "/v1/events", body.Bytes(), &answer)
		for _, r := range answer.Rejected {
			fmt.Fprintf(in.stderr, "%s:%d: %s\n", c.File, lines[r.Line-1], r.Reason)
		}
		stored, duplicate, rejected = stored+answer.Stored, duplicate+answer.Duplicate, rejected+len(answer.Rejected)
		return err
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(in.stderr, "stored %d, duplicate %d, rejected %d\n", stored, duplicate, rejected)
	if rejected > 0 && !c.SkipBad {
		return errors.New("the server rejected the rows above, and stored the others")
	}
	return nil
}

// feed sends events in order of time, as JSON keyed by their source.
type feed struct {
	events []ingest.Item
	// rate is in events a second; 0 is no limit.
	rate     int
	progress func(task string, done, total int)
}

func (f feed) toTopic(ctx context.Context, cluster *kafka.Cluster, topic string) error {
	return f.run(ctx, func(batch []kafka.Message, _ []int) error { return cluster.Write(ctx, topic, batch) })
}

// run hands batches, with the line of each event, to send.
func (f feed) run(ctx context.Context, send func(batch []kafka.Message, lines []int) error) error {
	const batchBytes = 4 << 20
	batchSize := 4096
	if f.rate > 0 {
		batchSize = min(batchSize, 1+f.rate/20)
	}
	order, start := stream.ByTime(len(f.events), func(i int) graph.Time { return f.events[i].Event.Time }), time.Now()
	for sent := 0; sent < len(order); {
		var batch []kafka.Message
		var lines []int
		for size := 0; sent+len(batch) < len(order) && len(batch) < batchSize && size < batchBytes; {
			item := &f.events[order[sent+len(batch)]]
			value, err := json.Marshal(ingest.Encode(&item.Event))
			if err != nil {
				return err
			}
			batch, lines, size = append(batch, kafka.Message{Key: []byte(item.Event.Src.Name), Value: value}), append(lines, item.Line), size+len(value)
		}
		if f.rate > 0 {
			kafka.Pause(ctx, time.Until(start.Add(time.Duration(sent)*time.Second/time.Duration(f.rate))))
		}
		if err := send(batch, lines); err != nil && sent > 0 {
			return fmt.Errorf("after the earliest %d of %d events: %w", sent, len(order), err)
		} else if err != nil {
			return err
		}
		sent += len(batch)
		f.progress("sending", sent, len(order))
	}
	return nil
}
