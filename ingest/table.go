package ingest

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// table reads a CSV file as people save it: with any usual separator, any
// letter case in the header, lines above the header, and empty rows.
type table struct {
	reader *csv.Reader
	header []string
	style  numberStyle
	// above counts the lines before the header.
	above int
}

// headerWindow is how far into a file the header is looked for.
const headerWindow = 1 << 18

// openTable finds the first line that, split by some separator, has a column
// for each of the required lists of names.
func openTable(r *bufio.Reader, required ...[]string) (*table, error) {
	start, err := r.Peek(headerWindow)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	above, skipped := 0, 0
	for line := range bytes.Lines(start) {
		for _, separator := range ",;\t|" {
			t := &table{reader: csvReader(bytes.NewReader(line), separator), style: tableNumbers, above: above}
			if t.readHeader() != nil || slices.ContainsFunc(required, func(names []string) bool { return t.column(names) < 0 }) {
				continue
			}
			if separator == ';' {
				t.style = commaNumbers
			}
			if _, err := r.Discard(skipped); err != nil {
				return nil, err
			}
			t.reader = csvReader(r, separator)
			return t, errors.Join(t.readHeader(), t.checkUnique(required))
		}
		if above, skipped = above+1, skipped+len(line); above > 100 {
			break
		}
	}
	var want []string
	for _, names := range required {
		want = append(want, names[0])
	}
	first, _, _ := bytes.Cut(bytes.TrimSpace(start), []byte("\n"))
	if bytes.ContainsRune(bytes.TrimSpace(first), '\r') {
		return nil, errors.New("its lines end in a bare carriage return; save it again as CSV UTF-8")
	}
	return nil, fmt.Errorf("found no header with the columns %s; the file starts with %s", strings.Join(want, ","), quote(string(first)))
}

func csvReader(r io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(r)
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = separator, -1, true
	// Trimming would swallow the empty cells between tabs.
	reader.TrimLeadingSpace = separator != '\t'
	return reader
}

func (t *table) readHeader() error {
	cells, err := t.reader.Read()
	t.header = t.header[:0]
	for _, cell := range cells {
		name := strings.ToLower(strings.TrimSpace(cell))
		t.header = append(t.header, strings.NewReplacer(" ", "_", "-", "_").Replace(name))
	}
	return err
}

func (t *table) checkUnique(required [][]string) error {
	for _, names := range required {
		if at := t.column(names); slices.Contains(t.header[at+1:], t.header[at]) {
			return fmt.Errorf("two columns are named %q; rename one", t.header[at])
		}
	}
	return nil
}

// column returns the place of the first of the names that the header has, or -1.
func (t *table) column(names []string) int {
	for _, name := range names {
		if at := slices.Index(t.header, name); at >= 0 {
			return at
		}
	}
	return -1
}

// each calls visit for every row that is not empty, with cells that are valid
// until it returns, or with the reason why the row cannot be read.
func (t *table) each(visit func(line int, cells []string, err error)) error {
	for {
		cells, err := t.reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if broken, is := errors.AsType[*csv.ParseError](err); is {
			visit(t.above+broken.StartLine, nil, fmt.Errorf("%w; put the cell in quotes and double each quote inside it", broken.Err))
			continue
		}
		if err != nil {
			return err
		}
		used := 0
		for i, cell := range cells {
			if cells[i] = unescapeCell(strings.TrimSpace(cell)); cells[i] != "" {
				used = i + 1
			}
		}
		line, _ := t.reader.FieldPos(0)
		switch {
		case used == 0 || t.repeatsHeader(cells):
		case used > len(t.header):
			visit(t.above+line, nil, fmt.Errorf("the row has %d cells and the header %d; put cells that hold the separator in quotes", used, len(t.header)))
		default:
			for len(cells) < len(t.header) {
				cells = append(cells, "")
			}
			visit(t.above+line, cells, nil)
		}
	}
}

// repeatsHeader spots the header of a second file that was joined on. With a
// single column, such a row could be a node's id.
func (t *table) repeatsHeader(cells []string) bool {
	return len(cells) > 1 && slices.EqualFunc(cells, t.header, strings.EqualFold)
}

const formulaStarts = "=+-@\t\r"

// EscapeCell keeps a spreadsheet from running a user's text as a formula, by
// putting an apostrophe before it. Reading a CSV file undoes this.
func EscapeCell(text string) string {
	if bare := strings.TrimLeft(text, "'"); bare == "" || !strings.Contains(formulaStarts, bare[:1]) {
		return text
	}
	if decimal.MatchString(text) {
		return text
	}
	return "'" + text
}

func unescapeCell(cell string) string {
	if bare, marked := strings.CutPrefix(cell, "'"); marked && EscapeCell(bare) == cell {
		return bare
	}
	return cell
}
