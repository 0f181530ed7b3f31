// Package registry turns records in a Confluent-style schema registry's wire
// format into plain JSON. It reads Avro, Protobuf and JSON Schema.
package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/bufbuild/protocompile"
	"github.com/linkedin/goavro/v2"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"corvid/ingest"
)

// ErrUnavailable means that the registry did not answer. The record may be fine, so it must be tried again.
var ErrUnavailable = errors.New("the schema registry is unavailable")

// Registry decodes records. It may be used from many goroutines.
type Registry struct {
	client *sr.Client

	mu       sync.Mutex
	decoders map[int]decoder
}

// decoder turns what follows a record's schema id into JSON.
type decoder func(body []byte) ([]byte, error)

func init() {
	// A damaged length would otherwise have the Avro library allocate gigabytes.
	goavro.MaxBlockCount, goavro.MaxBlockSize = ingest.MaxNodeFeatures, ingest.MaxRecordBytes
}

// New returns a registry's client. A user and password in the address are sent as basic authentication, and never shown.
func New(address string, web *http.Client) (*Registry, error) {
	at, err := url.Parse(address)
	if err != nil || at.Host == "" || at.Scheme != "http" && at.Scheme != "https" {
		return nil, errors.New("--schema-registry is not an address such as https://registry:8081")
	}
	web.Timeout = 10 * time.Second
	options := []sr.ClientOpt{sr.HTTPClient(web)}
	if at.User != nil {
		password, _ := at.User.Password()
		options, at.User = append(options, sr.BasicAuth(at.User.Username(), password)), nil
	}
	client, err := sr.NewClient(append(options, sr.URLs(at.String()))...)
	return &Registry{client: client, decoders: map[int]decoder{}}, err
}

// Decode returns a framed record as JSON, and any other as it is.
func (r *Registry) Decode(ctx context.Context, record []byte) ([]byte, error) {
	id, body, notFramed := new(sr.ConfluentHeader).DecodeID(record)
	if notFramed != nil || len(record) > ingest.MaxRecordBytes {
		return record, nil //nolint:nilerr // the parser says what is wrong with it, if anything
	}
	decode, err := r.decoder(ctx, id)
	if err != nil {
		return nil, err
	}
	text, err := decode(body)
	if err != nil {
		return nil, fmt.Errorf("the record cannot be read with schema %d: %w", id, err)
	}
	return text, nil
}

func (r *Registry) decoder(ctx context.Context, id int) (decoder, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if known := r.decoders[id]; known != nil {
		return known, nil
	}
	schema, err := r.client.SchemaByID(ctx, id)
	if err != nil {
		return nil, lookupError(err)
	}
	imports := map[string]string{}
	if err := r.gather(ctx, schema, imports); err != nil {
		return nil, err
	}
	decode := func(body []byte) ([]byte, error) { return body, nil }
	switch schema.Type {
	case sr.TypeAvro:
		decode, err = avroDecoder(schema.Schema, imports)
	case sr.TypeProtobuf:
		decode, err = protobufDecoder(ctx, schema.Schema, imports)
	}
	if ctx.Err() != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, ctx.Err())
	} else if err != nil {
		decode = func([]byte) ([]byte, error) { return nil, err }
	}
	r.decoders[id] = decode
	return decode, nil
}

// lookupError blames the record only when the registry itself says that it has no such schema.
func lookupError(err error) error {
	if refusal, is := errors.AsType[*sr.ResponseError](err); is && refusal.StatusCode == http.StatusNotFound && refusal.ErrorCode > 40400 {
		return fmt.Errorf("the registry does not have the record's schema: %w", err)
	}
	return fmt.Errorf("%w: %w; check --schema-registry", ErrUnavailable, err)
}

// gather fetches, by name, all that a schema refers to.
func (r *Registry) gather(ctx context.Context, schema sr.Schema, imports map[string]string) error {
	for _, reference := range schema.References {
		if _, fetched := imports[reference.Name]; fetched {
			continue
		}
		referred, err := r.client.SchemaByVersion(ctx, reference.Subject, reference.Version)
		if err != nil {
			return lookupError(err)
		}
		imports[reference.Name] = referred.Schema.Schema
		if err := r.gather(ctx, referred.Schema, imports); err != nil {
			return err
		}
	}
	return nil
}

func avroDecoder(schema string, imports map[string]string) (decoder, error) {
	var tree any
	if err := json.Unmarshal([]byte(schema), &tree); err != nil {
		return nil, err
	}
	whole, err := json.Marshal(inline(tree, imports))
	if err != nil {
		return nil, err
	}
	codec, err := goavro.NewCodecForStandardJSONFull(string(whole))
	return func(body []byte) ([]byte, error) {
		value, _, err := codec.NativeFromBinary(body)
		if err != nil {
			return nil, err
		}
		return codec.TextualFromNative(nil, value)
	}, err
}

// inline puts each imported Avro type's definition where its name first appears. It uses the imports up.
func inline(schema any, imports map[string]string) any {
	switch s := schema.(type) {
	case string:
		var definition any
		if text, imported := imports[s]; imported && json.Unmarshal([]byte(text), &definition) == nil {
			delete(imports, s)
			return inline(definition, imports)
		}
	case []any:
		for i := range s {
			s[i] = inline(s[i], imports)
		}
	case map[string]any:
		for _, key := range []string{"type", "fields", "items", "values"} {
			if part, has := s[key]; has {
				s[key] = inline(part, imports)
			}
		}
	}
	return schema
}

func protobufDecoder(ctx context.Context, schema string, imports map[string]string) (decoder, error) {
	const name = "the record's schema"
	imports[name] = schema
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(imports)})}
	files, err := compiler.Compile(ctx, name)
	if err != nil {
		return nil, err
	}
	return func(body []byte) ([]byte, error) {
		path, body, err := new(sr.ConfluentHeader).DecodeIndex(body, ingest.MaxNesting)
		if err != nil {
			return nil, fmt.Errorf("its message indexes are broken: %w", err)
		}
		var kind protoreflect.MessageDescriptor
		for kinds := files[0].Messages(); len(path) > 0; path, kinds = path[1:], kind.Messages() {
			if path[0] < 0 || path[0] >= kinds.Len() {
				return nil, fmt.Errorf("it has no message number %d", path[0])
			}
			kind = kinds.Get(path[0])
		}
		message := dynamicpb.NewMessage(kind)
		if err := (proto.UnmarshalOptions{RecursionLimit: ingest.MaxNesting}).Unmarshal(body, message); err != nil {
			return nil, err
		}
		// An id of 0 is left off the wire, but is an id all the same.
		return protojson.MarshalOptions{UseProtoNames: true, EmitDefaultValues: true}.Marshal(message)
	}, nil
}
