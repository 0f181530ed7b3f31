package storage

import "corvid/internal/codec"

// Reject is a record that could not be read.
type Reject struct {
	// Key is nil if the record had none.
	Key, Value     []byte
	Reason, Origin string
}

// Rejects returns the rejects that follow the first few, up to the end of their block.
func (s *Store) Rejects(skip uint64) ([]Reject, error) {
	return blockAround(s, keyRejects, skip+1, func(d *codec.Decoder, last uint64) ([]Reject, int) {
		rejects := decodeRejects(d)
		return lastOf(rejects, last-skip), len(rejects)
	})
}

func lastOf[T any](list []T, n uint64) []T { return list[uint64(len(list))-min(n, uint64(len(list))):] }

func encodeRejects(rejects []Reject) []byte {
	var e codec.Encoder
	e.Count(len(rejects))
	for _, r := range rejects {
		for _, part := range [][]byte{r.Key, r.Value} {
			if e.Flag(part != nil) {
				e.Text(string(part))
			}
		}
		e.Text(r.Reason)
		e.Text(r.Origin)
	}
	return e
}

func decodeRejects(d *codec.Decoder) []Reject {
	rejects := make([]Reject, d.Count())
	for i := range rejects {
		r := &rejects[i]
		for _, part := range []*[]byte{&r.Key, &r.Value} {
			if d.Flag() {
				*part = []byte(d.Text())
			}
		}
		r.Reason, r.Origin = d.Text(), d.Text()
	}
	return rejects
}
