package kafka

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"
)

// ErrOffsetGone means that a partition no longer has the offset that is needed next.
var ErrOffsetGone = errors.New("offset is not in the topic")

// Earliest stands for the oldest offset that a partition still has.
const Earliest = -1

// Record is a committed record. Its Key and Value are nil if it has none.
type Record struct {
	Offset int64
	Time   time.Time
	Message
}

// Fetched is the answer to one fetch.
type Fetched struct {
	Records []Record
	// Next is the offset to ask for next, and End the one after the last committed record.
	Next, End int64
}

const readCommitted = 1

// Fetch returns committed records from an offset on, waiting a while if there are none.
func (c *Cluster) Fetch(ctx context.Context, topic string, partition int, offset int64, wait time.Duration) (Fetched, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout+wait)
	defer cancel()
	if offset == Earliest {
		var err error
		if offset, _, err = c.bounds(ctx, topic, partition); err != nil {
			return Fetched{}, err
		}
	}
	answer, err := c.transport.RoundTrip(ctx, c.client.Addr, &fetch.Request{
		ReplicaID: -1, MaxWaitTime: int32(wait.Milliseconds()), MinBytes: 1, MaxBytes: 1 << 20, IsolationLevel: readCommitted, SessionEpoch: -1,
		Topics: []fetch.RequestTopic{{Topic: topic, Partitions: []fetch.RequestPartition{
			{Partition: int32(partition), CurrentLeaderEpoch: -1, FetchOffset: offset, LogStartOffset: -1, PartitionMaxBytes: 1 << 20},
		}}},
	})
	if err != nil {
		return Fetched{}, c.unreachable(err)
	}
	response := answer.(*fetch.Response)
	if len(response.Topics) == 0 || len(response.Topics[0].Partitions) == 0 {
		return Fetched{}, fmt.Errorf("fetch %s/%d: %w", topic, partition, kafkago.Error(response.ErrorCode))
	}
	part := &response.Topics[0].Partitions[0]
	if code := kafkago.Error(part.ErrorCode); code == kafkago.OffsetOutOfRange {
		first, end, err := c.bounds(ctx, topic, partition)
		return Fetched{}, cmp.Or(err, fmt.Errorf("%w: %s/%d needs offset %d, but Kafka has %d to %d; "+
			"restore a newer backup or, outside a group, restart with --skip-gap to accept the loss", ErrOffsetGone, topic, partition, offset, first, end))
	} else if code != 0 {
		return Fetched{}, fmt.Errorf("fetch %s/%d: %w", topic, partition, code)
	}
	return committed(part, offset)
}

func (c *Cluster) bounds(ctx context.Context, topic string, partition int) (first, end int64, err error) {
	answer, err := c.client.ListOffsets(ctx, &kafkago.ListOffsetsRequest{
		Topics: map[string][]kafkago.OffsetRequest{topic: {kafkago.FirstOffsetOf(partition), kafkago.LastOffsetOf(partition)}},
	})
	if err != nil {
		return 0, 0, c.unreachable(err)
	}
	offsets := answer.Topics[topic][0]
	if offsets.Error != nil {
		return 0, 0, fmt.Errorf("list the offsets of %s/%d: %w", topic, partition, offsets.Error)
	}
	return offsets.FirstOffset, offsets.LastOffset, nil
}

// Bounds returns each partition's first offset, and the one after its last.
func (c *Cluster) Bounds(ctx context.Context, topic string) (firsts, ends map[int]int64, err error) {
	partitions, err := c.Partitions(ctx, topic)
	firsts, ends = map[int]int64{}, map[int]int64{}
	for id := 0; id < len(partitions) && err == nil; id++ {
		firsts[id], ends[id], err = c.bounds(ctx, topic, id)
	}
	return firsts, ends, err
}

// committed leaves out transaction markers and aborted records, which the broker sends along.
func committed(part *fetch.ResponsePartition, offset int64) (Fetched, error) {
	fetched := Fetched{Next: offset, End: part.LastStableOffset}
	stream, hasBatches := part.RecordSet.Records.(*protocol.RecordStream)
	if !hasBatches {
		return fetched, nil
	}
	pending := part.AbortedTransactions
	slices.SortFunc(pending, func(a, b fetch.ResponseTransaction) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) })
	aborting := map[int64]bool{}
	var reader recordReader
	for _, batch := range stream.Records {
		// A batch is read onto the end of the list, and then those of its records that count are moved up.
		all, err := reader.appendAll(fetched.Records, batch)
		if err != nil {
			return fetched, err
		}
		records := all[len(fetched.Records):]
		fetched.Records = all[:len(fetched.Records)]
		base, producer, wanted := offset, int64(-1), true
		switch b := batch.(type) {
		case *protocol.RecordBatch:
			if base = b.BaseOffset; b.Attributes.Transactional() {
				producer = b.ProducerID
			}
		case *protocol.ControlBatch:
			base, producer, wanted = b.BaseOffset, b.ProducerID, false
		}
		last := base
		if len(records) > 0 {
			last = records[len(records)-1].Offset
		}
		for ; len(pending) > 0 && pending[0].FirstOffset <= last; pending = pending[1:] {
			aborting[pending[0].ProducerID] = true
		}
		if !wanted && len(records) > 0 && isAbortMarker(records[0].Key) {
			delete(aborting, producer)
		}
		for _, r := range records {
			if wanted && !aborting[producer] && r.Offset >= offset {
				fetched.Records = append(fetched.Records, r)
			}
		}
		fetched.Next = max(fetched.Next, last+1)
	}
	// Compaction can remove the end of a batch, and kafka-go does not say where
	// that end was. A batch with nothing at or after the offset shows that the offset is gone.
	fetched.Next = max(fetched.Next, offset+1)
	return fetched, nil
}

// A marker's key is a version, then a type of which 0 is abort.
func isAbortMarker(key []byte) bool { return len(key) >= 4 && binary.BigEndian.Uint16(key[2:]) == 0 }

// recordReader copies keys and values out of kafka-go's pooled pages, many to an allocation.
type recordReader struct{ spare []byte }

func (r *recordReader) appendAll(records []Record, batch protocol.RecordReader) ([]Record, error) {
	for {
		next, err := batch.ReadRecord()
		if err != nil {
			if errors.Is(err, io.EOF) {
				err = nil
			}
			return records, err
		}
		key, keyErr := r.take(next.Key)
		value, valueErr := r.take(next.Value)
		if err := cmp.Or(keyErr, valueErr); err != nil {
			return nil, err
		}
		if len(records) == cap(records) {
			records = slices.Grow(records, 3*len(records))
		}
		records = append(records, Record{next.Offset, next.Time, Message{key, value, next.Headers}})
	}
}

func (r *recordReader) take(b protocol.Bytes) ([]byte, error) {
	if b == nil {
		return nil, nil
	}
	size := b.Len()
	if r.spare == nil || size > len(r.spare) {
		r.spare = make([]byte, max(size, 16<<10))
	}
	data := r.spare[:size:size]
	r.spare = r.spare[size:]
	_, err := io.ReadFull(b, data)
	return data, cmp.Or(err, b.Close())
}

// Scan visits the committed records that a topic holds now, each partition's in order.
func (c *Cluster) Scan(ctx context.Context, topic string, visit func(Record)) error {
	partitions, err := c.Partitions(ctx, topic)
	if err != nil {
		return err
	}
	for id := range partitions {
		for next, end := int64(Earliest), int64(math.MaxInt64); next < end; {
			fetched, err := c.Fetch(ctx, topic, id, next, 0)
			if err != nil {
				return err
			}
			for _, r := range fetched.Records {
				visit(r)
			}
			next, end = fetched.Next, min(end, fetched.End)
		}
	}
	return nil
}

// ReadAll returns what Scan visits.
func (c *Cluster) ReadAll(ctx context.Context, topic string) (records []Record, err error) {
	err = c.Scan(ctx, topic, func(r Record) { records = append(records, r) })
	return records, err
}
