package ingest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"

	"corvid/storage/graph"
)

// ErrTooManyRecords means that the input holds more records than were allowed.
var ErrTooManyRecords = errors.New("too many records")

// JSONRecords reads an object, an array of objects, or JSON Lines, with up to
// limit records. The items of an array are numbered by their place in it.
func (p *Parser) JSONRecords(data []byte, fallback graph.Time, limit int) ([]Item, error) {
	records, err := splitJSON(bytes.TrimPrefix(data, byteOrderMark))
	if err != nil {
		return nil, err
	}
	items := make([]Item, 0, min(limit, 1+bytes.Count(data, []byte("{"))))
	for line, record := range records {
		if len(items) == limit {
			return nil, fmt.Errorf("%w: the limit is %d at a time; send them in parts", ErrTooManyRecords, limit)
		}
		item := p.Parse(Record{Value: record, Time: fallback})
		item.Line = line
		items = append(items, item)
	}
	return items, nil
}

func splitJSON(data []byte) (iter.Seq2[int, []byte], error) {
	trimmed := bytes.TrimSpace(data)
	isArray, whole := bytes.HasPrefix(trimmed, []byte("[")), json.Valid(trimmed)
	first, _, _ := bytes.Cut(trimmed, []byte("\n"))
	switch {
	case whole && isArray:
		return arrayElements(trimmed), nil
	case whole:
		return func(yield func(int, []byte) bool) { yield(1, trimmed) }, nil
	case isArray && !json.Valid(first):
		return nil, fmt.Errorf("the JSON array is broken, so none of it was read: %w", json.Unmarshal(trimmed, new(any)))
	}
	return func(yield func(int, []byte) bool) {
		line := 0
		for record := range bytes.Lines(data) {
			if line++; len(bytes.TrimSpace(record)) > 0 && !yield(line, bytes.TrimRight(record, "\r\n")) {
				return
			}
		}
	}, nil
}

// arrayElements takes an array that is known to be valid.
func arrayElements(array []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		decoder := json.NewDecoder(bytes.NewReader(array))
		_, err := decoder.Token()
		for place := 1; err == nil && decoder.More(); place++ {
			var element json.RawMessage
			if err = decoder.Decode(&element); !yield(place, element) {
				return
			}
		}
	}
}

// startsLikeJSON looks past white space for the start of an object or an array of them.
func startsLikeJSON(start []byte) bool {
	inside := bytes.TrimSpace(bytes.TrimPrefix(bytes.TrimSpace(start), []byte("[")))
	return bytes.HasPrefix(inside, []byte("{")) || bytes.HasPrefix(inside, []byte("]"))
}
