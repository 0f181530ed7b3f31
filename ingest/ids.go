package ingest

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"unicode/utf8"

	"corvid/ingest/internal/logical"
)

// isNullMarker reports whether a cell is what a database, a spreadsheet or a data frame writes for a missing value,
// and is unlikely to be anything's name.
func isNullMarker(cell string) bool {
	switch cell {
	case `\N`, "NULL", "NaN", "NaT", "<NA>", "#N/A":
		return true
	}
	return false
}

// isNullWord reports whether a cell is a null marker that could also be a name, as NA is Namibia's.
func isNullWord(cell string) bool {
	switch cell {
	case "NA", "N/A", "n/a", "null", "Null", "None", "nan":
		return true
	}
	return false
}

// isFormulaError reports whether a cell is what a spreadsheet shows for a formula that failed.
func isFormulaError(cell string) bool {
	switch cell {
	case "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#ERROR!":
		return true
	}
	return false
}

func formulaError(t *table, at int, cell string) error {
	return fmt.Errorf("%s holds %s, a spreadsheet's error; mend the formula, and save it again", t.label(at), cell)
}

// isMissing reports whether a text that should be a number or a time stands for none.
func isMissing(text string) bool { return text == "" || isNullMarker(text) || isNullWord(text) }

// floatForm matches a number as a float is written: with a point, or with an exponent that has a sign.
// Anything else, such as the hash 12e45, is no float.
var floatForm = regexp.MustCompile(`^-?(0|[1-9]\d{0,30})(?:\.(\d{1,40})(?:[eE](\+?\d{1,3}))?|[eE](\+\d{1,3}))$`)

// The largest whole numbers up to which floats hold them all.
var (
	exactInFloat32 = big.NewInt(1 << 24)
	exactInFloat64 = big.NewInt(1 << 53)
)

// wholeID spells as an integer an id that was written as a float, such as 12.0 or 3e+05. It refuses one that has lost
// digits, and returns any other as it is.
func wholeID(text string, style numberStyle) (string, error) {
	if !mayBeFloat(text) {
		return text, nil
	}
	number := text
	if style == commaNumbers || strings.Contains(text, "E+") {
		number = strings.Replace(text, ",", ".", 1)
	}
	parts := floatForm.FindStringSubmatch(number)
	if parts == nil {
		return text, nil
	}
	value, _ := new(big.Rat).SetString(number)
	if !value.IsInt() {
		return text, nil
	}
	if isRounded(text, value.Num(), len(parts[1]+parts[2]), style) {
		return "", roundedError(text)
	}
	return value.Num().String(), nil
}

// mayBeFloat is a quick test that rules out most ids, such as whole numbers, names and IP addresses.
func mayBeFloat(text string) bool {
	if text == "" || text[0] > '9' {
		return false
	}
	points := 0
	for i := 0; i < len(text) && points < 2; i++ {
		if text[i] == '.' || text[i] == ',' {
			points++
		}
	}
	return points == 1 || points == 0 && strings.Contains(text, "+")
}

// isRounded reports whether a float, of which so many digits were written, may stand for several whole numbers.
func isRounded(text string, value *big.Int, written int, style numberStyle) bool {
	isPadded := len(new(big.Int).Abs(value).String()) > written
	switch {
	case value.CmpAbs(exactInFloat64) > 0:
		// A decimal column has many places after the point, and is exact.
		return strings.ContainsAny(text, "eE") || strings.HasSuffix(text, ".0")
	case style == jsonNumbers:
		// JSON writers use this form for so small a number only if it was a 32-bit float.
		return strings.Contains(text, "e+") && value.CmpAbs(exactInFloat32) > 0
	case strings.Contains(text, "E+"):
		return isPadded
	}
	// R shortens only round numbers, whereas C's %g cuts any number to six digits.
	return isPadded && written >= 5 && strings.Contains(text, "e+")
}

func roundedError(id string) error {
	return fmt.Errorf("id %s has been rounded, as spreadsheets and floats do, which would merge ids; "+
		"format the column as text or whole numbers, and save it again", quote(id))
}

// numberID returns the id that a JSON number stands for.
func (p *Parser) numberID(number string) (string, error) {
	if number == logical.UnsetNumber {
		return "0", nil
	}
	if p.settled.Legacy {
		return number, nil
	}
	return wholeID(number, jsonNumbers)
}

// cellID returns the id in a table's cell, which is empty if the cell marks a missing value.
func (p *Parser) cellID(t *table, at int, cell string) (string, error) {
	if t.checkID != nil {
		return cell, t.checkID(at, cell)
	}
	if isDigits(cell) {
		return cell, nil
	}
	if p.settled.Legacy || p.keepsDecimals {
		if _, err := wholeID(cell, t.style); err != nil && strings.Contains(cell, "E+") {
			return "", err
		}
	}
	switch {
	case p.settled.Legacy:
		return cell, nil
	case isFormulaError(cell):
		return "", formulaError(t, at, cell)
	case p.isNullCell(t, at, cell):
		return "", nil
	case p.keepsDecimals:
		return cell, nil
	}
	return wholeID(cell, t.style)
}

// isNullCell reports whether a cell of names marks a missing value. A word that could be a name does so only
// among numbers.
func (p *Parser) isNullCell(t *table, at int, cell string) bool {
	if !isNullWord(cell) {
		return isNullMarker(cell)
	}
	if t.isNumeric(at) {
		return true
	}
	p.Reading.noteNullWord(cell, t.label(at))
	return false
}

// hasFraction reports whether a text is a number such as 1.5.
func hasFraction(text string) bool {
	_, fraction, _ := strings.Cut(text, ".")
	return isDigits(fraction) && strings.Trim(fraction, "0") != "" && isNumber(text)
}

func checkText(name, text string) error {
	if len(text) > MaxIDBytes {
		return fmt.Errorf("%q is %d bytes long; the limit is %d", name, len(text), MaxIDBytes)
	}
	// Decoders put this character in place of bad bytes, which would merge different ids.
	if !isASCII(text) && strings.ContainsRune(text, utf8.RuneError) {
		return fmt.Errorf("%q is not valid UTF-8 (%s); save the data as UTF-8", name, quote(text))
	}
	return nil
}

func isASCII(text string) bool {
	var all byte
	for i := range len(text) {
		all |= text[i]
	}
	return all < utf8.RuneSelf
}
