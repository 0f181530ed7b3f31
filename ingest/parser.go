// Package ingest turns bytes into events: JSON records, and CSV and JSON files.
//
// A record that cannot be read gives an error that names the cause and the fix.
// Nothing is guessed where two readings are possible.
package ingest

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"corvid/storage/graph"
)

// Limits on one record.
const (
	MaxRecordBytes = 1 << 20
	MaxIDBytes     = 512
	MaxFeatures    = 4096
)

// Item is one input record: an event, or the reason why it is not one.
type Item struct {
	Event graph.Event
	// TimeText is the time as it was written.
	TimeText string
	Err      error
	// Line counts from 1, in a file or a request.
	Line int
	// Partition and Offset place a Kafka record.
	Partition int
	Offset    int64
	// Key and Value are the original bytes, kept only with Err.
	Key, Value []byte
}

// Batch is items from one source, with what must be stored along with them.
type Batch struct {
	// Topic is empty for HTTP and files.
	Topic string
	Items []Item
	// Offsets holds the next offset of each partition, after the items and anything skipped.
	Offsets map[int]int64
	// Unit is the unit of epoch times that the source has settled on, if it has.
	Unit Unit
}

// field is a part of an event.
type field int

const (
	fieldSrc field = iota
	fieldDst
	fieldTime
	fieldID
	fieldSrcType
	fieldDstType
	fieldType
	fieldWeight
	fieldFeatures
	fieldOp
	fieldCount
)

// fieldNames lists the names that each field goes by, the preferred one first.
var fieldNames = [fieldCount][]string{
	fieldSrc:      {"src", "source", "from", "u", "user_id"},
	fieldDst:      {"dst", "target", "to", "i", "item_id"},
	fieldTime:     {"time", "timestamp", "ts"},
	fieldID:       {"id"},
	fieldSrcType:  {"src_type"},
	fieldDstType:  {"dst_type"},
	fieldType:     {"type"},
	fieldWeight:   {"weight"},
	fieldFeatures: {"features"},
	fieldOp:       {"op"},
}

// impliedTypes are the node types that go with the names of some fields.
var impliedTypes = map[string]string{"user_id": "user", "item_id": "item"}

// fields is a record as text. A missing field is empty.
type fields [fieldCount]string

// imply sets the node type that goes with the name under which an end was found.
func (f *fields) imply(end field, name string) {
	if kind := fieldSrcType + end; end <= fieldDst && f[kind] == "" {
		f[kind] = impliedTypes[name]
	}
}

// Parser reads the events of one source. It belongs to one goroutine.
type Parser struct {
	TimeFormat
	// RejectFuture refuses times more than a day ahead of the clock, since one
	// would become the present for every later query.
	RejectFuture bool
}

// event checks a record. Without a time it takes the fallback, unless that is Never.
func (p *Parser) event(f *fields, fallback graph.Time, style numberStyle) (e graph.Event, err error) {
	if op := strings.ToLower(f[fieldOp]); op == "delete" {
		return e, errors.New(`"op" is "delete", which this version cannot apply; the record is not stored`)
	} else if op != "" && op != "add" {
		return e, fmt.Errorf(`"op" is %s; give "add" or leave it out`, quote(f[fieldOp]))
	}
	if e.Src, err = node("src", f[fieldSrc], f[fieldSrcType]); err != nil {
		return e, err
	}
	if e.Dst, err = node("dst", f[fieldDst], f[fieldDstType]); err != nil {
		return e, err
	}
	if e.Details, err = details(f, style); err != nil {
		return e, err
	}
	if e.Time = fallback; f[fieldTime] == "" && fallback == graph.Never {
		return e, errors.New(`"time" is missing or empty; give a date or an epoch number`)
	}
	// Only an event that is accepted may settle the unit.
	format := p.TimeFormat
	if f[fieldTime] != "" {
		if e.Time, err = format.parse(f[fieldTime], style); err != nil {
			return e, err
		}
	}
	if p.RejectFuture && e.Time > Now()+day {
		return e, fmt.Errorf("time %s is more than a day in the future; check the producer's clock, or set --time-unit", e.Time)
	}
	p.TimeFormat = format
	return e, nil
}

func node(name, id, kind string) (graph.Node, error) {
	if id == "" {
		return graph.Node{}, fmt.Errorf(`%q is missing or empty; an event looks like {"src":"ann","dst":"bob","time":"2026-01-05T10:00:00Z"}`, name)
	}
	if kind != "" {
		id = kind + ":" + id
	}
	return graph.Node{Name: id, Type: kind}, checkText(name, id)
}

func checkText(name, text string) error {
	if len(text) > MaxIDBytes {
		return fmt.Errorf("%q is %d bytes long; the limit is %d", name, len(text), MaxIDBytes)
	}
	// Decoders put this character in place of bad bytes, which would merge different ids.
	if strings.ContainsRune(text, utf8.RuneError) {
		return fmt.Errorf("%q is not valid UTF-8 (%s); save the data as UTF-8", name, quote(text))
	}
	return nil
}

func details(f *fields, style numberStyle) (graph.Details, error) {
	d := graph.Details{ID: f[fieldID], Type: f[fieldType]}
	if err := errors.Join(checkText("id", d.ID), checkText("type", d.Type)); err != nil {
		return d, err
	}
	if f[fieldWeight] != "" {
		weight, err := style.number("weight", f[fieldWeight])
		if err != nil {
			return d, err
		}
		d.Weight = &weight
	}
	list := f[fieldFeatures]
	if list == "" {
		return d, nil
	}
	// A list in brackets is JSON, whatever the file's own style.
	separators := " ;"
	if strings.HasPrefix(list, "[") && strings.HasSuffix(list, "]") {
		list, separators, style = list[1:len(list)-1], ", \t\r\n", jsonNumbers
	}
	for text := range strings.FieldsFuncSeq(list, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		x, err := style.number("features", text)
		if err != nil {
			return d, err
		}
		if len(d.Features) == MaxFeatures {
			return d, fmt.Errorf(`"features" has more than %d numbers, which is the limit`, MaxFeatures)
		}
		d.Features = append(d.Features, float32(x))
	}
	return d, nil
}

// numberStyle is how a source writes numbers.
type numberStyle int

const (
	jsonNumbers numberStyle = iota
	// tableNumbers may have a decimal comma where it cannot be a thousands separator.
	tableNumbers
	// commaNumbers are from a file separated by semicolons, where a comma is always decimal.
	commaNumbers
)

var (
	decimalComma   = regexp.MustCompile(`^[-+]?\d+,\d+([eE][-+]?\d+)?$`)
	maybeThousands = regexp.MustCompile(`^[-+]?[1-9]\d{0,2},\d{3}$`)
)

// withPoint rewrites a decimal comma.
func (s numberStyle) withPoint(text string) string {
	if s != jsonNumbers && strings.Contains(text, ",") && decimalComma.MatchString(text) && (s == commaNumbers || !maybeThousands.MatchString(text)) {
		return strings.Replace(text, ",", ".", 1)
	}
	return text
}

func (s numberStyle) number(name, text string) (float64, error) {
	x, err := strconv.ParseFloat(s.withPoint(text), 64)
	if err != nil || !(math.Abs(x) <= math.MaxFloat32) {
		return 0, fmt.Errorf("%q holds %s; write a finite number such as 1234.5, with no thousands separator or unit", name, quote(text))
	}
	return x, nil
}

// quote shows the start of a user's text in a message.
func quote(text string) string { return fmt.Sprintf("%.60q", text) }
