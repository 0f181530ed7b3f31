package publish

import "github.com/segmentio/encoding/json"

// Marshal encodes a value that cannot fail to encode. It leaves <, > and & as they are, so that a key is the bytes
// that most JSON libraries would write.
func Marshal(value any) []byte { return appendJSON(nil, value) }

func appendJSON(dst []byte, value any) []byte {
	dst, err := json.Append(dst, value, json.SortMapKeys)
	if err != nil {
		panic(err)
	}
	return dst
}

// PairKey returns the key of a pair's records.
func PairKey(src, dst string) []byte { return new(jsonBuffer).pairKey(src, dst) }

// jsonBuffer encodes the keys and values of one write into one array, which the next write uses again.
type jsonBuffer struct {
	bytes []byte
	ends  [2]string
}

// reset ends the life of all that has been encoded.
func (b *jsonBuffer) reset() { b.bytes = b.bytes[:0] }

func (b *jsonBuffer) marshal(value any) []byte {
	start := len(b.bytes)
	b.bytes = appendJSON(b.bytes, value)
	return b.bytes[start:len(b.bytes):len(b.bytes)]
}

func (b *jsonBuffer) pairKey(src, dst string) []byte {
	b.ends = [2]string{src, dst}
	return b.marshal(&b.ends)
}
