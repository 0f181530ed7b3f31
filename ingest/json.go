package ingest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"corvid/storage/graph"
)

// JSON reads one JSON object. An event with no time takes the fallback, unless that is Never.
func (p *Parser) JSON(record []byte, fallback graph.Time) Item {
	f, err := jsonFields(record)
	item := Item{TimeText: f[fieldTime], Err: err}
	if err == nil {
		item.Event, item.Err = p.event(&f, fallback, jsonNumbers)
	}
	if item.Err != nil {
		item.Value = bytes.Clone(record)
	}
	return item
}

var byteOrderMark = []byte("\ufeff")

func jsonFields(record []byte) (f fields, err error) {
	if len(record) > MaxRecordBytes {
		return f, fmt.Errorf("the record is longer than %d bytes, which is the limit", MaxRecordBytes)
	}
	var object map[string]json.RawMessage
	if err := json.Unmarshal(bytes.TrimPrefix(record, byteOrderMark), &object); err != nil {
		if len(record) > 5 && record[0] == 0 {
			return f, errors.New("the record has schema-registry framing, and this version reads only plain JSON")
		}
		if _, wrongType := errors.AsType[*json.UnmarshalTypeError](err); wrongType {
			return f, errors.New("the record is not a JSON object; send one object for each event")
		}
		return f, fmt.Errorf("the record is not valid JSON: %w", err)
	}
	for key, value := range object {
		if lower := strings.ToLower(key); lower != key {
			if _, clash := object[lower]; clash {
				return f, fmt.Errorf("the record has %s twice, in different letter case; keep one", quote(lower))
			}
			object[lower] = value
		}
	}
	var found [2]string
	for i, names := range fieldNames {
		for _, name := range names {
			if value, has := object[name]; has {
				if f[i], err = jsonText(name, value, field(i) == fieldFeatures); err != nil {
					return f, err
				}
				if i < len(found) {
					found[i] = name
				}
				break
			}
		}
	}
	f.imply(fieldSrc, found[fieldSrc])
	f.imply(fieldDst, found[fieldDst])
	return f, nil
}

// jsonText returns a string's content, or a number digit for digit.
func jsonText(name string, value json.RawMessage, isList bool) (text string, err error) {
	switch first := value[0]; {
	case first == 'n':
		return "", nil
	case isList != (first == '[') || first == '{' || first == 't' || first == 'f':
		want := map[bool]string{true: "a list of numbers", false: "a string or a number"}[isList]
		return "", fmt.Errorf("%q is %s; give %s", name, quote(string(value)), want)
	case first != '"':
		return string(value), nil
	case bytes.IndexByte(value, '\\') < 0:
		return string(value[1 : len(value)-1]), nil
	}
	return text, json.Unmarshal(value, &text)
}

// ErrTooManyRecords means that the input holds more records than were allowed.
var ErrTooManyRecords = errors.New("too many records")

// JSONRecords reads an object, an array of objects, or JSON Lines, with up to
// limit records. The items of an array are numbered by their place in it.
func (p *Parser) JSONRecords(data []byte, fallback graph.Time, limit int) ([]Item, error) {
	records, err := splitJSON(bytes.TrimPrefix(data, byteOrderMark))
	if err != nil {
		return nil, err
	}
	var items []Item
	for line, record := range records {
		if len(items) == limit {
			return nil, fmt.Errorf("%w: the limit is %d at a time; send them in parts", ErrTooManyRecords, limit)
		}
		item := p.JSON(record, fallback)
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
func startsLikeJSON(r *bufio.Reader) (bool, error) {
	start, err := r.Peek(r.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return false, err
	}
	start = bytes.TrimLeft(start, " \t\r\n")
	inside := bytes.TrimLeft(bytes.TrimPrefix(start, []byte("[")), " \t\r\n")
	return bytes.HasPrefix(inside, []byte("{")) || bytes.HasPrefix(inside, []byte("]")), nil
}

// Encoded is an event in the JSON form that Corvid reads and writes.
type Encoded struct {
	Src      string    `json:"src" example:"ann" doc:"The source's id: a string, or a number taken digit for digit"`
	Dst      string    `json:"dst" example:"bob"`
	Time     string    `json:"time,omitempty" example:"2026-01-05T10:00:00Z" doc:"A date or an epoch number; by default, the time of arrival"`
	ID       string    `json:"id,omitempty" doc:"A second event with the same id is a duplicate"`
	SrcType  string    `json:"src_type,omitempty"`
	DstType  string    `json:"dst_type,omitempty"`
	Type     string    `json:"type,omitempty"`
	Weight   *float64  `json:"weight,omitempty"`
	Features []float32 `json:"features,omitempty"`
}

// Encode returns the form of an event that reads back as the same event.
func Encode(e *graph.Event) Encoded {
	bare := func(n graph.Node) string {
		if n.Type == "" {
			return n.Name
		}
		return n.Name[len(n.Type)+1:]
	}
	return Encoded{bare(e.Src), bare(e.Dst), e.Time.String(), e.ID, e.Src.Type, e.Dst.Type, e.Type, e.Weight, e.Features}
}
