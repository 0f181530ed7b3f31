package ingest

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"corvid/storage/graph"
)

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
	roundedNumber  = regexp.MustCompile(`^\d([.,]\d+)?E\+\d+$`)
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

// features reads a list of numbers, or index:value pairs, with at most limit of either.
func (s numberStyle) features(list string, limit int) (cells []graph.Feature, isSparse bool, err error) {
	// A list in brackets is JSON, whatever the file's own style.
	separators := " ;"
	if strings.HasPrefix(list, "[") && strings.HasSuffix(list, "]") {
		list, separators, s = list[1:len(list)-1], ", \t\r\n", jsonNumbers
	}
	cells, isSparse = []graph.Feature{}, strings.Contains(list, ":")
	for text := range strings.FieldsFuncSeq(list, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		if len(cells) == limit {
			return nil, false, fmt.Errorf(`"features" has more than %d numbers, which is the limit`, limit)
		}
		index, value := uint64(len(cells)), text
		if isSparse {
			var before string
			before, value, _ = strings.Cut(text, ":")
			if index, err = strconv.ParseUint(before, 10, 32); err != nil || value == "" {
				return nil, false, fmt.Errorf(`"features" holds %s; write index:value pairs separated by spaces, such as "3:1 17:0.5"`, quote(text))
			}
		}
		x, err := s.number("features", value)
		if err != nil {
			return nil, false, err
		}
		cells = append(cells, graph.Feature{Index: uint32(index), Value: float32(x)})
	}
	return cells, isSparse, nil
}
