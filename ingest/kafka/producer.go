package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"golang.org/x/sync/errgroup"
)

// Message is a record to write. A nil Value is a tombstone.
type Message struct {
	Key, Value []byte
	Headers    []Header
}

// Header is a record's header.
type Header = kafkago.Header

// batchBytes keeps a batch under Kafka's default limit of about 1 MiB.
const batchBytes = 900 << 10

// Write appends messages to a topic, each to the partition that a Java client
// would choose for its key, and returns when all replicas in sync have them.
//
// A partition's batches go one at a time and stop at the first failure, so
// writing the same messages again repeats some but never reorders them.
// kafka-go's Writer sends on after a failure, and so cannot promise that.
func (c *Cluster) Write(ctx context.Context, topic string, messages []Message) error {
	if len(messages) == 0 {
		return nil
	}
	partitions, err := c.Partitions(ctx, topic)
	if err != nil {
		return err
	}
	ids := make([]int, len(partitions))
	for i := range ids {
		ids[i] = i
	}
	shares := make([][]Message, len(ids))
	for id := range shares {
		shares[id] = make([]Message, 0, len(messages)/len(ids)*9/8)
	}
	for _, m := range messages {
		id := kafkago.Murmur2Balancer{}.Balance(kafkago.Message{Key: m.Key}, ids...)
		shares[id] = append(shares[id], m)
	}
	var writers errgroup.Group
	for id, share := range shares {
		writers.Go(func() error { return c.writePartition(ctx, topic, id, share, func(int64, int) {}) })
	}
	if err := writers.Wait(); err != nil {
		return fmt.Errorf("write to topic %q: %w", topic, err)
	}
	return nil
}

// WriteFirst appends messages to a topic's first partition, and returns their offsets.
func (c *Cluster) WriteFirst(ctx context.Context, topic string, messages []Message) (offsets []int64, err error) {
	err = c.writePartition(ctx, topic, 0, messages, func(base int64, n int) {
		for i := range int64(n) {
			offsets = append(offsets, base+i)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("write to topic %q: %w", topic, err)
	}
	return offsets, nil
}

func (c *Cluster) writePartition(ctx context.Context, topic string, partition int, messages []Message, written func(base int64, n int)) error {
	for len(messages) > 0 {
		n, size := 1, messages[0].size()
		for ; n < len(messages) && size+messages[n].size() <= batchBytes; n++ {
			size += messages[n].size()
		}
		base, err := c.produce(ctx, topic, partition, messages[:n])
		if err != nil {
			return err
		}
		written(base, n)
		messages = messages[n:]
	}
	return nil
}

func (m *Message) size() int {
	const framing = 32
	size := framing + len(m.Key) + len(m.Value)
	for _, header := range m.Headers {
		size += framing + len(header.Key) + len(header.Value)
	}
	return size
}

func (c *Cluster) produce(ctx context.Context, topic string, partition int, messages []Message) (base int64, err error) {
	for tries := 1; ; tries++ {
		records, now := make([]kafkago.Record, len(messages)), time.Now()
		for i, m := range messages {
			records[i] = kafkago.Record{Time: now, Key: kafkago.NewBytes(m.Key), Value: kafkago.NewBytes(m.Value), Headers: m.Headers}
		}
		answer, err := c.client.Produce(ctx, &kafkago.ProduceRequest{
			Topic: topic, Partition: partition, RequiredAcks: kafkago.RequireAll, Compression: kafkago.Snappy,
			Records: kafkago.NewRecordReader(records...),
		})
		if err != nil {
			return 0, c.unreachable(err)
		}
		// Just after a topic is created, its leader may not know yet that it leads.
		notReady := errors.Is(answer.Error, kafkago.NotLeaderForPartition) || errors.Is(answer.Error, kafkago.UnknownTopicOrPartition)
		if !notReady || tries == 20 {
			return answer.BaseOffset, answer.Error
		}
		time.Sleep(100 * time.Millisecond)
	}
}
