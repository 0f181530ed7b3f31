package main

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"corvid/ingest"
	"corvid/ingest/kafka"
	"corvid/internal/broker/brokertest"
	"corvid/stream/service"
)

// encodeFunc writes an event as a record's value.
type encodeFunc func(src, dst string, seconds int64) []byte

// The ids of the schemas.
const (
	avroSchema = 1 + iota
	protobufSchema
)

var schemas = map[int]map[string]string{
	avroSchema: {"schema": `{"type":"record","name":"Edge","fields":[{"name":"src","type":"string"},` +
		`{"name":"dst","type":"string"},{"name":"time","type":"long"}]}`},
	protobufSchema: {
		"schemaType": "PROTOBUF",
		"schema":     `syntax = "proto3"; message Edge { string src = 1; string dst = 2; int64 time = 3; }`,
	},
}

var recordFormats = []struct {
	name   string
	encode encodeFunc
}{
	{name: "JSON", encode: encodeJSON},
	{name: "Debezium, with no schema", encode: encodeDebezium},
	{name: "Avro", encode: encodeAvro},
	{name: "Protobuf", encode: encodeProtobuf},
}

func encodeJSON(src, dst string, seconds int64) []byte {
	return fmt.Appendf(nil, `{"src":%q,"dst":%q,"time":%d}`, src, dst, seconds)
}

func encodeDebezium(src, dst string, seconds int64) []byte {
	const source = `{"connector":"postgresql","db":"shop","schema":"public","table":"edges","ts_ms":%d}`
	return fmt.Appendf(nil, `{"before":null,"after":%s,"source":`+source+`,"op":"c","ts_ms":%[2]d}`,
		encodeJSON(src, dst, seconds), 1000*seconds)
}

func withSchemaID(id uint32) []byte { return binary.BigEndian.AppendUint32([]byte{0}, id) }

func encodeAvro(src, dst string, seconds int64) []byte {
	value := withSchemaID(avroSchema)
	for _, text := range []string{src, dst} {
		value = append(binary.AppendVarint(value, int64(len(text))), text...)
	}
	return binary.AppendVarint(value, seconds)
}

func encodeProtobuf(src, dst string, seconds int64) []byte {
	const firstMessage = 0
	value := append(withSchemaID(protobufSchema), firstMessage)
	value = protowire.AppendString(protowire.AppendTag(value, 1, protowire.BytesType), src)
	value = protowire.AppendString(protowire.AppendTag(value, 2, protowire.BytesType), dst)
	return protowire.AppendVarint(protowire.AppendTag(value, 3, protowire.VarintType), uint64(seconds))
}

// startRegistry starts a stand-in for a schema registry, which the caller closes.
func startRegistry() *httptest.Server {
	routes := http.NewServeMux()
	for id, schema := range schemas {
		routes.HandleFunc(fmt.Sprint("/schemas/ids/", id), func(w http.ResponseWriter, _ *http.Request) {
			_ = json.NewEncoder(w).Encode(schema) // The server reports an answer that it did not get.
		})
	}
	return httptest.NewServer(routes)
}

// formats times a server from its start until it has stored a topic, in each format of record.
func formats(ctx context.Context, s *markdown) (err error) {
	r := &results{}
	if r.dir, r.binary, err = build(ctx); err != nil {
		return err
	}
	defer os.RemoveAll(r.dir)
	registry := startRegistry()
	defer registry.Close()
	s.header("Records in Kafka", timedSets[0].name, timedSets[1].name)
	return withTopic(ctx, func(t topic) error {
		for _, format := range recordFormats {
			cells := []any{format.name}
			for _, set := range timedSets {
				items, err := readEvents(set.name)
				if err != nil {
					return err
				}
				t.name = brokertest.Name()
				t.encode = format.encode
				took, err := timeStoring(ctx, r, t, items, registry.URL)
				if err != nil {
					return fmt.Errorf("%s: %w", format.name, err)
				}
				cells = append(cells, fmt.Sprintf("%.2f s", took.Seconds()))
			}
			s.row(cells...)
		}
		return nil
	})
}

func timeStoring(
	ctx context.Context, r *results, t topic, items []ingest.Item, registry string,
) (took time.Duration, err error) {
	if err := t.Create(ctx, kafka.Topic{Name: t.name, Partitions: 1}); err != nil {
		return 0, err
	}
	if err := t.fill(ctx, items); err != nil {
		return 0, err
	}
	start := time.Now()
	flags := append(t.flags(brokertest.Name()), "--schema-registry", registry)
	err = withServer(ctx, r, r.binary, flags, func(s *server) error {
		var rejected uint64
		err := s.await(ctx, 20*time.Millisecond, func(s *service.Status) bool {
			rejected = s.Events.Rejected
			return int(s.Events.Stored) == len(items) || rejected > 0
		})
		took = time.Since(start)
		if rejected > 0 {
			return fmt.Errorf("the server rejected %d records", rejected)
		}
		return err
	})
	return took, err
}
