package kafka

import (
	"context"
	"errors"

	"corvid/ingest"
	"corvid/ingest/registry"
	"corvid/storage/graph"
)

// decoded is a record's key and value as JSON, or why they cannot be had as that.
type decoded struct {
	key, value []byte
	err        error
}

// decode fails only when the registry is unavailable, so that the records are fetched again and not rejected.
func (s *Source) decode(ctx context.Context, records []Record) ([]decoded, error) {
	all := make([]decoded, len(records))
	for i, r := range records {
		d := &all[i]
		if d.key, d.value = r.Key, r.Value; s.Registry == nil {
			continue
		}
		// A key may start with a zero byte by chance, as a big-endian number does. It matters only if the value is framed or absent.
		if len(r.Value) == 0 || r.Value[0] == 0 {
			if key, err := s.Registry.Decode(ctx, r.Key); errors.Is(err, registry.ErrUnavailable) {
				return nil, err
			} else if err == nil {
				d.key = key
			}
		}
		if d.value, d.err = s.Registry.Decode(ctx, r.Value); errors.Is(d.err, registry.ErrUnavailable) {
			return nil, d.err
		}
	}
	return all, nil
}

func (d *decoded) parse(parser *ingest.Parser, r *Record) ingest.Item {
	at := graph.Never
	if ms := r.Time.UnixMilli(); 0 <= ms && ms < int64(graph.MaxTime)/1e6 {
		at = graph.Time(r.Time.UnixNano())
	}
	item := ingest.Item{Err: d.err}
	if d.err == nil {
		item = parser.Parse(ingest.Record{Key: d.key, Value: d.value, Headers: r, Time: at})
	}
	if item.Err != nil {
		item.Key, item.Value = r.Key, r.Value
	}
	return item
}

// Header returns the last header of that name, as Kafka's own client does.
func (m *Message) Header(name string) (value string) {
	for _, h := range m.Headers {
		if h.Key == name {
			value = string(h.Value)
		}
	}
	return value
}
