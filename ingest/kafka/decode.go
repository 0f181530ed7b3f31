package kafka

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Compression can make a small fetch hold gigabytes, so these limits count bytes after decompression.
const (
	// largestFetchedRecord is how much of one record is kept. It is above all that Corvid writes or parses.
	largestFetchedRecord = 16 << 20
	// No further batch of a fetch is decoded after batchBudget, and no further record after recordBudget.
	// What is left is fetched again.
	batchBudget  = 8 << 20
	recordBudget = 64 << 20
	// recordOverhead is about what a decoded record takes in memory besides its bytes.
	recordOverhead = 128
)

// The flags among a batch's attributes.
const (
	codecBits         = 0b111
	logAppendTimeFlag = 1 << 3
	transactionalFlag = 1 << 4
	controlFlag       = 1 << 5
)

// decoder turns one partition's part of a fetch into its committed records.
type decoder struct {
	fetched Fetched
	// pending holds the aborted transactions that have not begun yet, and aborting the producers that are in one.
	pending  []kmsg.FetchResponseTopicPartitionAbortedTransaction
	aborting map[int64]bool
	// size counts the bytes decoded, and spare is the rest of the allocation that records are copied into.
	size  int
	spare []byte
	// reader yields the records of one batch after decompression.
	reader bufio.Reader
}

// decodePartition returns the records from a position on, without the transaction markers and aborted records that
// the broker sends along. Damage after some good batches is reported by the next fetch.
func decodePartition(part *kmsg.FetchResponseTopicPartition, from Position) (Fetched, error) {
	d := decoder{
		fetched:  Fetched{Next: from.Offset, End: part.LastStableOffset, LeaderEpoch: from.LeaderEpoch},
		pending:  part.AbortedTransactions,
		aborting: map[int64]bool{},
	}
	if d.fetched.End < 0 {
		d.fetched.End = part.HighWatermark
	}
	slices.SortFunc(d.pending, func(a, b kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	for data := part.RecordBatches; len(data) > formatAt && d.size < batchBudget; {
		size := leaderEpochAt + int64(binary.BigEndian.Uint32(data[lengthAt:]))
		if size > int64(len(data)) {
			// A broker cuts the last batch off where the fetch is full.
			break
		}
		err := d.addBatch(data[:size])
		if err != nil && d.fetched.Next == from.Offset {
			return Fetched{}, fmt.Errorf("the batch at offset %d is damaged: %w", from.Offset, err)
		}
		if err != nil {
			return d.fetched, nil //nolint:nilerr // the next fetch starts at the damage, and reports it
		}
		data = data[size:]
	}
	return d.fetched, nil
}

func (d *decoder) addBatch(data []byte) error {
	if len(data) < checksummedAt {
		return io.ErrUnexpectedEOF
	}
	if data[formatAt] < batchFormat {
		return d.addLegacyMessages(data)
	}
	var batch kmsg.RecordBatch
	if err := batch.ReadFrom(data); err != nil {
		return err
	}
	if crc32.Checksum(data[checksummedAt:], castagnoli) != uint32(batch.CRC) {
		return errors.New("its checksum is wrong")
	}
	last := batch.FirstOffset + int64(batch.LastOffsetDelta)
	for len(d.pending) > 0 && d.pending[0].FirstOffset <= last {
		d.aborting[d.pending[0].ProducerID] = true
		d.pending = d.pending[1:]
	}
	var err error
	whole := true
	switch {
	case batch.Attributes&controlFlag != 0:
		if isAbortMarker(&batch) {
			delete(d.aborting, batch.ProducerID)
		}
	case batch.Attributes&transactionalFlag == 0 || !d.aborting[batch.ProducerID]:
		whole, err = d.addRecords(&batch)
	}
	// Compaction can remove a batch's last records, or all of them, but its header still says where it ended.
	if err == nil && whole {
		d.advance(last, batch.PartitionLeaderEpoch)
	}
	return err
}

// advance moves past an offset.
func (d *decoder) advance(offset int64, leaderEpoch int32) {
	if offset >= d.fetched.Next {
		d.fetched.Next = offset + 1
		d.fetched.LeaderEpoch = leaderEpoch
	}
}

// isAbortMarker reads a control batch, which is never compressed. Its key is a version, then a type of 0 for abort.
func isAbortMarker(batch *kmsg.RecordBatch) bool {
	var marker kmsg.Record
	if marker.ReadFrom(batch.Records) != nil {
		return false
	}
	return len(marker.Key) >= 4 && binary.BigEndian.Uint16(marker.Key[2:]) == 0
}

// addRecords adds a batch's records, and reports whether all of them fitted the budget.
func (d *decoder) addRecords(batch *kmsg.RecordBatch) (whole bool, err error) {
	var plain io.Reader = bytes.NewReader(batch.Records)
	if compression := kafkago.Compression(batch.Attributes & codecBits); compression != 0 {
		codec := compression.Codec()
		if codec == nil {
			return false, fmt.Errorf("codec %d is unknown", compression)
		}
		decompressor := codec.NewReader(plain)
		defer decompressor.Close()
		plain = decompressor
	}
	d.reader.Reset(plain)
	records := d.fetched.Records
	if more := min(int(batch.NumRecords), len(batch.Records)); more > cap(records)-len(records) {
		// Doubling copies a long list once over, where append would copy it five times.
		d.fetched.Records = slices.Grow(records, max(more, len(records)))
	}
	var raw kmsg.Record
	for range batch.NumRecords {
		if d.size > recordBudget {
			return false, nil
		}
		data, cutFrom, err := d.readRecord()
		if err != nil {
			return false, err
		}
		if cutFrom > 0 {
			raw = parseCutRecord(data)
		} else if err := raw.ReadFrom(data); err != nil {
			return false, err
		}
		record := newRecord(batch, &raw)
		record.CutFrom = cutFrom
		d.add(record, len(data))
	}
	return true, nil
}

// add keeps a record unless it is before the offset that was asked for, since a broker sends whole batches.
func (d *decoder) add(record Record, size int) {
	if record.Offset < d.fetched.Next {
		return
	}
	d.fetched.Records = append(d.fetched.Records, record)
	d.size += size + recordOverhead
	d.advance(record.Offset, record.leaderEpoch)
}

// readRecord returns the next record's bytes. If they are only its start, cutFrom is its whole size.
func (d *decoder) readRecord() (data []byte, cutFrom int, err error) {
	length, err := binary.ReadVarint(&d.reader)
	if err != nil {
		return nil, 0, err
	}
	if length < 0 || length != int64(int32(length)) {
		return nil, 0, fmt.Errorf("a record's length is %d", length)
	}
	kept := int(min(length, largestFetchedRecord))
	if needed := binary.MaxVarintLen32 + kept; needed > len(d.spare) {
		d.spare = make([]byte, max(needed, 16<<10))
	}
	prefix := binary.PutVarint(d.spare, length)
	data = d.spare[:prefix+kept]
	d.spare = d.spare[len(data):]
	if _, err := io.ReadFull(&d.reader, data[prefix:]); err != nil {
		return nil, 0, err
	}
	if kept == int(length) {
		return data, 0, nil
	}
	_, err = d.reader.Discard(int(length) - kept)
	return data, int(length), err
}

// parseCutRecord reads as much of the key and the value as the start of a record holds.
func parseCutRecord(data []byte) kmsg.Record {
	fields := kbin.Reader{Src: data}
	readBytes := func() []byte {
		length := int(fields.Varint())
		if length < 0 {
			return nil
		}
		return fields.Span(min(length, len(fields.Src)))
	}
	var raw kmsg.Record
	raw.Length = fields.Varint()
	raw.Attributes = fields.Int8()
	raw.TimestampDelta64 = fields.Varlong()
	raw.OffsetDelta = fields.Varint()
	raw.Key = readBytes()
	raw.Value = readBytes()
	return raw
}

func newRecord(batch *kmsg.RecordBatch, raw *kmsg.Record) Record {
	millis := batch.FirstTimestamp + raw.TimestampDelta64
	if batch.Attributes&logAppendTimeFlag != 0 {
		// The broker writes its own time into the batch's header only, and leaves the producer's in the records.
		millis = batch.MaxTimestamp
	}
	record := Record{
		Offset:      batch.FirstOffset + int64(raw.OffsetDelta),
		Time:        time.UnixMilli(millis),
		Message:     Message{Key: slices.Clip(raw.Key), Value: slices.Clip(raw.Value)},
		leaderEpoch: batch.PartitionLeaderEpoch,
	}
	for _, header := range raw.Headers {
		record.Headers = append(record.Headers, Header(header))
	}
	return record
}

// addLegacyMessages adds a message of the formats before Kafka 0.11, which may wrap several compressed ones.
func (d *decoder) addLegacyMessages(data []byte) error {
	sized := append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), data...)
	var set protocol.RecordSet
	if _, err := set.ReadFrom(bufio.NewReader(bytes.NewReader(sized))); err != nil {
		return err
	}
	for set.Records != nil {
		legacy, err := set.Records.ReadRecord()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		key, keyErr := protocol.ReadAll(legacy.Key)
		value, valueErr := protocol.ReadAll(legacy.Value)
		if err := cmp.Or(keyErr, valueErr); err != nil {
			return err
		}
		message := Message{Key: key, Value: value}
		record := Record{Offset: legacy.Offset, Time: legacy.Time, Message: message, leaderEpoch: noLeaderEpoch}
		d.add(record, message.Size())
	}
	return nil
}
