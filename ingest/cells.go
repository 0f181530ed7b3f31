package ingest

import "strings"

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
