package ingest

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"corvid/storage/graph"
)

var gzipMagic = []byte{0x1f, 0x8b}

// text unpacks a file if it is gzipped, and decodes it as its byte-order mark says.
func text(file io.Reader) (*bufio.Reader, error) {
	packed := bufio.NewReader(file)
	file = packed
	if start, _ := packed.Peek(len(gzipMagic)); bytes.Equal(start, gzipMagic) {
		var err error
		if file, err = gzip.NewReader(packed); err != nil {
			return nil, err
		}
	}
	return bufio.NewReaderSize(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), headerWindow), nil
}

// Events reads a file of events: CSV with a header, JSON Lines or a JSON array.
// A row that cannot be read gives an item with an error.
func (p *Parser) Events(file io.Reader) ([]Item, error) {
	r, err := text(file)
	if err != nil {
		return nil, err
	}
	if isJSON, err := startsLikeJSON(r); err != nil {
		return nil, err
	} else if isJSON {
		data, err := io.ReadAll(r)
		if err != nil {
			return nil, err
		}
		return p.JSONRecords(data, graph.Never, math.MaxInt)
	}
	t, err := openTable(r, fieldNames[:fieldTime+1]...)
	if err != nil {
		return nil, err
	}
	var columns [fieldCount]int
	for i, names := range fieldNames {
		columns[i] = t.column(names)
	}
	var items []Item
	err = t.each(func(line int, cells []string, err error) {
		item := Item{Line: line, Err: err}
		if err == nil {
			var f fields
			for i, at := range columns {
				if at >= 0 {
					f[i] = cells[at]
				}
			}
			f.imply(fieldSrc, t.header[columns[fieldSrc]])
			f.imply(fieldDst, t.header[columns[fieldDst]])
			item.TimeText = f[fieldTime]
			item.Event, item.Err = p.event(&f, graph.Never, t.style)
		}
		items = append(items, item)
	})
	return items, err
}

var nodeColumn = []string{"node"}

// Queries reads a CSV file of node,time rows. Each node is an item's source.
func (p *Parser) Queries(file io.Reader) ([]Item, error) {
	r, err := text(file)
	if err != nil {
		return nil, err
	}
	t, err := openTable(r, nodeColumn, fieldNames[fieldTime])
	if err != nil {
		return nil, err
	}
	nodeAt, timeAt := t.column(nodeColumn), t.column(fieldNames[fieldTime])
	var items []Item
	err = t.each(func(line int, cells []string, err error) {
		item := Item{Line: line, Err: err}
		if err == nil {
			item.Event.Src.Name, item.TimeText = cells[nodeAt], cells[timeAt]
			if item.Err = checkNode(cells[nodeAt]); item.Err == nil {
				item.Event.Time, item.Err = p.parse(item.TimeText, t.style)
			}
		}
		items = append(items, item)
	})
	return items, err
}

func checkNode(name string) error {
	if name == "" {
		return errors.New(`"node" is empty; give an id`)
	}
	return checkText("node", name)
}

// Description is one node's features, or the reason why they cannot be read.
type Description struct {
	Node     string
	Features []graph.Feature
	Line     int
	Err      error
}

// Descriptions reads a CSV file of node features: either node,features with
// index:value pairs separated by spaces, or node and numeric columns.
func Descriptions(file io.Reader) ([]Description, error) {
	r, err := text(file)
	if err != nil {
		return nil, err
	}
	t, err := openTable(r, nodeColumn)
	if err != nil {
		return nil, err
	}
	nodeAt, sparseAt := t.column(nodeColumn), t.column(fieldNames[fieldFeatures])
	var descriptions []Description
	err = t.each(func(line int, cells []string, err error) {
		d := Description{Line: line, Err: err}
		if err == nil {
			if sparseAt >= 0 {
				d.Features, err = sparseFeatures(cells[sparseAt], t.style)
			} else {
				d.Features, err = t.denseFeatures(cells, nodeAt)
			}
			d.Node, d.Err = cells[nodeAt], errors.Join(checkNode(cells[nodeAt]), err)
		}
		descriptions = append(descriptions, d)
	})
	return descriptions, err
}

func sparseFeatures(cell string, style numberStyle) ([]graph.Feature, error) {
	var features []graph.Feature
	for pair := range strings.FieldsSeq(cell) {
		before, after, _ := strings.Cut(pair, ":")
		index, indexErr := strconv.ParseUint(before, 10, 32)
		value, valueErr := style.number("features", after)
		if indexErr != nil || valueErr != nil {
			return nil, fmt.Errorf(`"features" holds %s; write index:value pairs separated by spaces, such as "3:1 17:0.5"`, quote(pair))
		}
		features = append(features, graph.Feature{Index: uint32(index), Value: float32(value)})
	}
	return features, nil
}

func (t *table) denseFeatures(cells []string, nodeAt int) ([]graph.Feature, error) {
	var features []graph.Feature
	index := uint32(0)
	for at, name := range t.header {
		// A column with no name is a spreadsheet's margin or a data frame's row numbers.
		if at == nodeAt || name == "" {
			continue
		}
		if cells[at] != "" {
			value, err := t.style.number(name, cells[at])
			if err != nil {
				return nil, err
			}
			if value != 0 {
				features = append(features, graph.Feature{Index: index, Value: float32(value)})
			}
		}
		index++
	}
	return features, nil
}
