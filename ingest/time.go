package ingest

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"corvid/storage/graph"
)

const day = graph.Time(24 * time.Hour)

// Now returns the wall clock's time.
func Now() graph.Time { return graph.Time(time.Now().UnixNano()) }

// Unit is the unit of epoch numbers: s, ms, us or ns. It is empty until it is settled.
type Unit string

var units = []struct {
	unit Unit
	name string
	size int64
}{{"s", "seconds", 1e9}, {"ms", "milliseconds", 1e6}, {"us", "microseconds", 1e3}, {"ns", "nanoseconds", 1}}

func (u Unit) index() int {
	for i := range units {
		if units[i].unit == u {
			return i
		}
	}
	return 0
}

// likeliestUnit reads numbers below 10¹¹ as seconds, below 10¹⁴ as milliseconds, and so on.
func likeliestUnit(epoch float64) int {
	i := 0
	for limit := 1e11; max(epoch, -epoch) >= limit && i < len(units)-1; limit *= 1000 {
		i++
	}
	return i
}

// TimeFormat says how to read the times that can be read in more than one way.
type TimeFormat struct {
	// Unit is settled by the first number read, unless it is set.
	Unit Unit
	// UnitIsSet means that the user chose the unit, so that no number is too small for it.
	UnitIsSet bool
	// DateOrder is "dmy" or "mdy", for dates such as 01/02/2026. If it is empty, only unambiguous ones are read.
	DateOrder string
}

// Parse reads a date or an epoch number.
func (f *TimeFormat) Parse(text string) (graph.Time, error) { return f.parse(text, jsonNumbers) }

// Format writes a time as an epoch number if the source has used them, and otherwise in RFC 3339.
func (f *TimeFormat) Format(t graph.Time) string {
	if f.Unit == "" {
		return t.String()
	}
	text := big.NewRat(int64(t), units[f.Unit.index()].size).FloatString(9)
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}

var decimal = regexp.MustCompile(`^[-+]?\d{1,20}(?:\.(\d{0,30}))?(?:[eE]([-+]?\d{1,2}))?$`)

func (f *TimeFormat) parse(text string, style numberStyle) (graph.Time, error) {
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return f.epoch(text, float64(whole), func(size int64) int64 { return whole * size })
	}
	number := style.withPoint(text)
	parts := decimal.FindStringSubmatch(number)
	if parts == nil {
		return f.date(text)
	}
	if exponent, _ := strconv.Atoi(parts[2]); style != jsonNumbers && exponent > len(parts[1]) && len(parts[1]) <= 5 {
		return 0, fmt.Errorf("time %s has been rounded, as spreadsheets do; format the column as a whole number and save again", quote(text))
	}
	exact, _ := new(big.Rat).SetString(number)
	rough, _ := exact.Float64()
	return f.epoch(text, rough, func(size int64) int64 {
		exact.Mul(exact, big.NewRat(size, 1))
		return new(big.Int).Div(exact.Num(), exact.Denom()).Int64()
	})
}

// epoch checks a number against the source's unit, then converts it exactly with times.
func (f *TimeFormat) epoch(text string, rough float64, times func(size int64) int64) (graph.Time, error) {
	likeliest := likeliestUnit(rough)
	unit := likeliest
	if f.Unit != "" {
		unit = f.Unit.index()
	}
	// Small numbers say nothing of their unit; those that could be a date in seconds do.
	if likeliest > unit || likeliest < unit && rough >= 1e8 && !f.UnitIsSet {
		return 0, fmt.Errorf("time %s looks like %s, but this source's times are in %s; use one unit, or set --time-unit",
			text, units[likeliest].name, units[unit].name)
	}
	if nanoseconds := rough * float64(units[unit].size); nanoseconds < float64(graph.MinTime) || nanoseconds >= float64(graph.MaxTime) {
		return 0, fmt.Errorf("time %s, read as %s, is outside the years 1900 to 2189; set --time-unit", text, units[unit].name)
	}
	f.Unit = units[unit].unit
	return graph.Time(times(units[unit].size)), nil
}

var (
	dateLayouts  = []string{"2006-1-2", "2006/1/2", "2006.1.2", "2.1.2006", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "Jan 2 2006", "January 2 2006", "Mon 2 Jan 2006"}
	clockLayouts = []string{" 15:04:05", "T15:04:05", " 15:04", "T15:04", " 3:04:05 PM", " 3:04 PM"}
	// Named zones are left out: Go reads an unknown one as UTC.
	zoneLayouts = []string{"", "Z07:00", " Z07:00", "Z0700", " Z0700", "Z07", " UTC", " GMT"}

	dayAndMonth = regexp.MustCompile(`^(\d{1,2})[/-](\d{1,2})[/-](\d{4})\b`)
	// clockStart splits a date from its time of day.
	clockStart = regexp.MustCompile(`[ T]\d{1,2}:`)
)

// date reads a date, in UTC unless it has an offset.
func (f *TimeFormat) date(text string) (graph.Time, error) {
	parsed, err := time.Parse(time.RFC3339Nano, text)
	if err != nil {
		if parsed, err = f.spelledDate(text); err != nil {
			return 0, err
		}
	}
	if parsed.Before(time.Unix(0, int64(graph.MinTime))) || !parsed.Before(time.Unix(0, int64(graph.MaxTime))) {
		return 0, fmt.Errorf("time %s is outside the years 1900 to 2189", quote(text))
	}
	return graph.Time(parsed.UnixNano()), nil
}

func (f *TimeFormat) spelledDate(text string) (time.Time, error) {
	plain := strings.Join(strings.Fields(strings.ReplaceAll(strings.ToUpper(text), ", ", " ")), " ")
	if parts := dayAndMonth.FindStringSubmatch(plain); parts != nil {
		day, _ := strconv.Atoi(parts[1])
		month, _ := strconv.Atoi(parts[2])
		if f.DateOrder == "" && day <= 12 && month <= 12 && day != month {
			return time.Time{}, fmt.Errorf("time %s could have the day or the month first; set --date-order to dmy or mdy", quote(text))
		}
		if f.DateOrder == "mdy" || f.DateOrder == "" && month > 12 {
			day, month = month, day
		}
		plain = fmt.Sprintf("%s-%d-%d%s", parts[3], month, day, plain[len(parts[0]):])
	}
	date, clock := plain, ""
	if at := clockStart.FindStringIndex(plain); at != nil {
		date, clock = plain[:at[0]], plain[at[0]:]
	}
	for _, dateLayout := range dateLayouts {
		midnight, err := time.Parse(dateLayout, date)
		if err != nil {
			continue
		}
		if clock == "" {
			return midnight, nil
		}
		for _, clockLayout := range clockLayouts {
			for _, zoneLayout := range zoneLayouts {
				if parsed, err := time.Parse(dateLayout+clockLayout+zoneLayout, plain); err == nil {
					return parsed, nil
				}
			}
		}
	}
	return time.Time{}, fmt.Errorf("time %s is not a date or an epoch number that Corvid reads; write it like 2026-01-05T10:00:00Z or 1767607200", quote(text))
}
