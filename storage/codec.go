package storage

import (
	"encoding/binary"
	"math"
)

// encoder appends varints, strings and floats.
type encoder []byte

func (e *encoder) uint(x uint64)     { *e = binary.AppendUvarint(*e, x) }
func (e *encoder) int(x int64)       { *e = binary.AppendVarint(*e, x) }
func (e *encoder) count(n int)       { e.uint(uint64(n)) }
func (e *encoder) bytes(b ...byte)   { *e = append(*e, b...) }
func (e *encoder) float32(x float32) { *e = binary.LittleEndian.AppendUint32(*e, math.Float32bits(x)) }
func (e *encoder) float64(x float64) { *e = binary.LittleEndian.AppendUint64(*e, math.Float64bits(x)) }

func (e *encoder) string(s string) {
	e.count(len(s))
	*e = append(*e, s...)
}

// optional writes a byte that says whether a part follows.
func (e *encoder) optional(present bool, write func()) {
	if !present {
		e.bytes(0)
		return
	}
	e.bytes(1)
	write()
}

// gap writes a difference of times. Most clocks tick in seconds or
// milliseconds, so whole ones are written as such, tagged in the low bits.
func (e *encoder) gap(nanoseconds int64) {
	switch {
	case nanoseconds%1e9 == 0:
		e.int(nanoseconds / 1e9 * 2)
	case nanoseconds%1e6 == 0:
		e.int(nanoseconds/1e6*4 + 1)
	default:
		e.int(3)
		e.int(nanoseconds)
	}
}

// decoder reads what encoder wrote. After the first fault it yields zeros.
type decoder struct {
	rest   []byte
	failed bool
}

func (d *decoder) take(n int) []byte {
	if n > len(d.rest) {
		d.rest, d.failed = nil, true
		return make([]byte, n)
	}
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) uint() uint64 {
	x, n := binary.Uvarint(d.rest)
	if n <= 0 {
		d.rest, d.failed = nil, true
		return 0
	}
	d.rest = d.rest[n:]
	return x
}

func (d *decoder) int() int64 {
	x := d.uint()
	return int64(x>>1) ^ -int64(x&1)
}

// count reads the length of a list, which cannot exceed the bytes that are left.
func (d *decoder) count() int {
	n := d.uint()
	if n > uint64(len(d.rest)) {
		d.rest, d.failed = nil, true
		return 0
	}
	return int(n)
}

func (d *decoder) byte() byte     { return d.take(1)[0] }
func (d *decoder) string() string { return string(d.take(d.count())) }
func (d *decoder) float32() float32 {
	return math.Float32frombits(binary.LittleEndian.Uint32(d.take(4)))
}
func (d *decoder) float64() float64 {
	return math.Float64frombits(binary.LittleEndian.Uint64(d.take(8)))
}

func (d *decoder) gap() int64 {
	switch x := d.int(); x & 3 {
	case 1:
		return x >> 2 * 1e6
	case 3:
		return d.int()
	default:
		return x >> 1 * 1e9
	}
}

func (d *decoder) finish() error {
	if d.failed || len(d.rest) > 0 {
		return damaged("a value does not follow format version %d", FormatVersion)
	}
	return nil
}
