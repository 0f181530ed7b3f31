package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"corvid/ingest"
	"corvid/ingest/kafka"
	"corvid/ingest/spool"
	"corvid/internal/wait"
)

// key puts records that must stay in order on one partition: those about one event, or else from one node.
func key(item *ingest.Item) []byte {
	if item.Attrs != nil {
		return []byte(item.Attrs.Node)
	}
	return []byte(cmp.Or(item.Event.ID, item.Event.Src.Name))
}

// feed sends records in order of time, as JSON.
type feed struct {
	// nodes go before all the events.
	nodes  []ingest.Item
	events *spool.List
	// rate is in events a second; 0 is no limit.
	rate     int
	progress func(task string, done, total int)
}

func (f feed) toTopic(ctx context.Context, cluster *kafka.Cluster, topic string) error {
	return f.run(ctx, func(batch []kafka.Message, _ []ingest.Item) error { return cluster.Write(ctx, topic, batch) })
}

// run hands batches, with the items that they were made from, to send.
func (f feed) run(ctx context.Context, send func(batch []kafka.Message, items []ingest.Item) error) error {
	f.events, _ = f.events.Sorted()
	total := len(f.nodes) + f.events.Len()
	start := time.Now()
	for sent := 0; sent < total; {
		batch, items, err := f.nextBatch(sent, total)
		if err != nil {
			return err
		}
		if f.rate > 0 {
			wait.Sleep(ctx, time.Until(start.Add(time.Duration(sent)*time.Second/time.Duration(f.rate))))
		}
		err = send(batch, items)
		if err != nil && sent > 0 {
			return fmt.Errorf("after the earliest %d of %d events: %w", sent, total, err)
		}
		if err != nil {
			return err
		}
		sent += len(batch)
		f.progress("sending", sent, total)
	}
	return nil
}

// nextBatch encodes as many of the records in [from, to) as go in one batch.
func (f feed) nextBatch(from, to int) (batch []kafka.Message, items []ingest.Item, err error) {
	const mostBytes = 4 << 20
	most := min(4096, to-from)
	if f.rate > 0 {
		most = min(most, 1+f.rate/20)
	}
	for size := 0; len(batch) < most && size < mostBytes; {
		item := f.record(from + len(batch))
		value, err := json.Marshal(item.Encode())
		if err != nil {
			return nil, nil, err
		}
		batch = append(batch, kafka.Message{Key: key(item), Value: value})
		items = append(items, *item)
		size += len(value)
	}
	return batch, items, f.events.Err()
}

func (f feed) record(i int) *ingest.Item {
	if i < len(f.nodes) {
		return &f.nodes[i]
	}
	return f.events.At(i - len(f.nodes))
}
