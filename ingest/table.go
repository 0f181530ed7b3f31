package ingest

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// table reads the rows of a text or Parquet file.
type table struct {
	columns
	format string
	style  numberStyle
	// width counts the columns that are in the file. Any others are constants.
	width     int
	constants []string
	// next returns a row, which is valid until the next call, or io.EOF.
	next func() (line int, cells []string, err error)
	// text is nil for Parquet. Its columns have types instead, by which checkID says why a cell cannot be an id.
	text    *rowReader
	checkID func(column int, cell string) error
	// above counts the lines before the first row that are neither empty nor the header.
	above int

	// firstRows holds those that next has returned already, and sample the cells of the good ones.
	firstRows []row
	sample    [][]string
	numeric   map[int]bool
}

// row is what next returns.
type row struct {
	line  int
	cells []string
	err   error
}

func (r *row) isLast() bool { return r.err != nil && !errors.As(r.err, new(badRow)) }

// prepare adds constant columns to those that the table has, and samples the first rows.
func (t *table) prepare(constants []Constant) {
	t.width = len(t.names)
	for _, constant := range constants {
		if !slices.Contains(t.names, constant.Name) {
			t.names = append(t.names, constant.Name)
			t.constants = append(t.constants, constant.Value)
		}
	}
	t.isTable = true
	t.values = func(at int) []string {
		values := make([]string, len(t.sample))
		for i, cells := range t.sample {
			values[i] = cells[at]
		}
		return values
	}
	t.readSample()
}

// readSample reads the first rows.
func (t *table) readSample() {
	const mostRows, mostCells, mostBytes = 1000, 200_000, 4 << 20
	var rows []row
	size := 0
	for len(rows) < mostRows && len(rows)*t.width < mostCells && size < mostBytes {
		var r row
		r.line, r.cells, r.err = t.next()
		r.cells = slices.Clone(r.cells)
		rows = append(rows, r)
		if r.isLast() {
			break
		}
		for _, cell := range r.cells {
			size += len(cell)
		}
		if t.repeatsHeader(r.cells) || t.isRuledLine(r.cells) {
			continue
		}
		if cells, err := t.complete(slices.Clone(r.cells)); err == nil && cells != nil {
			t.sample = append(t.sample, cells)
		}
	}
	t.firstRows = rows
}

// isNumeric reports whether a column's sample is numbers, where it has values.
func (t *table) isNumeric(at int) bool {
	is, known := t.numeric[at]
	if !known {
		is = mostly(fewValues(t.values(at)), isNumber)
		if t.numeric == nil {
			t.numeric = map[int]bool{}
		}
		t.numeric[at] = is
	}
	return is
}

// complete returns a row with a cell for each column, or nil if it is empty.
func (t *table) complete(cells []string) ([]string, error) {
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	last := t.width - 1
	switch {
	case len(cells) == 0:
		return nil, nil
	case len(cells) > t.width && last >= 0 && nameKey(t.names[last]) == jodieFeatures:
		cells = append(cells[:last:last], strings.Join(cells[last:], " "))
	case len(cells) > t.width:
		return cells, fmt.Errorf("the row has %d cells and the file %d columns; "+
			"put cells that hold the separator in quotes, or name every column in the header", len(cells), t.width)
	}
	cells = append(cells, make([]string, t.width-len(cells))...)
	return append(cells, t.constants...), nil
}

// repeatsHeader spots the header of a second file that was joined on. With a
// single column, such a row could be a node's id.
func (t *table) repeatsHeader(cells []string) bool {
	return t.text != nil && t.width > 1 && slices.EqualFunc(cells, t.names[:t.width], func(cell, name string) bool {
		return len(cell) == len(name) && normalName(cell) == normalName(name)
	}) && slices.ContainsFunc(cells, func(cell string) bool { return cell != "" })
}

// isRuledLine spots the line of dashes that database shells and Markdown put under a header.
func (t *table) isRuledLine(cells []string) bool {
	if t.text == nil || t.width < 2 {
		return false
	}
	hasDashes := false
	for _, cell := range cells {
		if strings.TrimLeft(cell, "-+:") != "" {
			return false
		}
		hasDashes = hasDashes || strings.Contains(cell, "---")
	}
	return hasDashes
}

// each reads every row that is not empty, and visits its item. The cells are valid until read returns.
func (t *table) each(p *Parser, visit func(*Item), read func(cells []string) (Item, error)) error {
	var item Item
	var end error
	for r := range t.rows {
		if r.isLast() {
			end = r.err
			break
		}
		cells, err := r.cells, r.err
		if t.repeatsHeader(cells) {
			p.Reading.leaveOut("repeated headers", 1)
			continue
		}
		if t.isRuledLine(cells) {
			p.Reading.leaveOut("ruled lines", 1)
			continue
		}
		if err == nil {
			cells, err = t.complete(cells)
		}
		switch {
		case err != nil:
			item = Item{}
		case cells == nil:
			continue
		default:
			item, err = read(cells)
		}
		item.Line = r.line
		item.Err = err
		if p.Show > 0 {
			p.show(&item, []byte(strings.Join(cells, ", ")))
		}
		visit(&item)
	}
	return t.finish(&p.Reading, end)
}

// finish counts the lines that were passed over, once the rows have ended with an error or io.EOF.
func (t *table) finish(reading *Reading, err error) error {
	if !errors.Is(err, io.EOF) {
		return err
	}
	reading.leaveOut("titles or comments", t.above)
	if t.text != nil {
		reading.leaveOut("titles or comments", t.text.comments)
	}
	return nil
}
