package ingest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

var parquetMagic = []byte("PAR1")

// parquetTable reads a Parquet file as a table. A nested column is named by its path, and a list is one cell.
func parquetTable(data []byte) (t *table, err error) {
	defer asDamage(&err)
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, fmt.Errorf("it is not a whole Parquet file: %w", err)
	}
	t = &table{format: "Parquet", style: jsonNumbers}
	var types []parquet.Type
	for _, path := range file.Schema().Columns() {
		leaf, _ := file.Schema().Lookup(path...)
		if at := slices.Index(path, "list"); at > 0 && leaf.MaxRepetitionLevel > 0 {
			path = path[:at]
		}
		t.header, types = append(t.header, normalName(strings.Join(path, "."))), append(types, leaf.Node.Type())
	}
	reader, rows, cells, line := parquet.NewReader(file), make([]parquet.Row, 1), make([]string, len(types)), 0
	t.next = func() (_ int, _ []string, err error) {
		defer asDamage(&err)
		if n, err := reader.ReadRows(rows); n == 0 {
			return line, nil, errors.Join(err, noProgress(err))
		}
		rows[0].Range(func(column int, values []parquet.Value) bool {
			texts := make([]string, len(values))
			for i, value := range values {
				texts[i] = parquetText(value, types[column])
			}
			cells[column] = strings.Join(texts, " ")
			return true
		})
		line++
		return line, cells, nil
	}
	return t, nil
}

func noProgress(err error) error {
	if err == nil {
		return io.ErrNoProgress
	}
	return nil
}

// asDamage turns the panics that the Parquet library raises on some malformed files into errors.
func asDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the Parquet file is damaged: %v", cause)
	}
}

func parquetText(v parquet.Value, of parquet.Type) string {
	date := func(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }
	switch {
	case v.IsNull():
		return ""
	case v.Kind() == parquet.Int96:
		const julianEpoch = 2440588
		parts := v.Int96()
		return date(time.Unix((int64(parts[2])-julianEpoch)*86400, int64(parts[1])<<32|int64(parts[0])))
	case v.Kind() == parquet.Double:
		return strconv.FormatFloat(v.Double(), 'f', -1, 64)
	case of.LogicalType() == nil:
		return v.String()
	}
	switch logical := of.LogicalType().Value.(type) {
	case *format.TimestampType:
		switch logical.Unit.Value.(type) {
		case *format.MilliSeconds:
			return date(time.UnixMilli(v.Int64()))
		case *format.MicroSeconds:
			return date(time.UnixMicro(v.Int64()))
		}
		return date(time.Unix(0, v.Int64()))
	case *format.DateType:
		return date(time.Unix(86400*int64(v.Int32()), 0))
	case *format.UUIDType:
		return uuid.UUID(v.ByteArray()).String()
	case *format.IntType:
		if !logical.IsSigned {
			return strconv.FormatUint(v.Uint64()&(1<<logical.BitWidth-1), 10)
		}
	case *format.DecimalType:
		return parquetDecimal(v, min(max(int(logical.Scale), 0), 76))
	}
	return v.String()
}

func parquetDecimal(v parquet.Value, scale int) string {
	whole := big.NewInt(v.Int64())
	if v.Kind() == parquet.ByteArray || v.Kind() == parquet.FixedLenByteArray {
		// The bytes are big-endian two's complement.
		if b := v.ByteArray(); whole.SetBytes(b).BitLen() == 8*len(b) && len(b) > 0 {
			whole.Sub(whole, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
		}
	}
	return new(big.Rat).SetFrac(whole, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)).FloatString(scale)
}
