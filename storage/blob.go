package storage

import (
	"encoding/binary"

	"github.com/dgraph-io/badger/v4"
)

// blob locates a value that is too large for one transaction. Each version has
// keys of its own, so the last stays whole until the pointer to it moves on.
type blob struct {
	Version uint64 `json:"version"`
	Parts   int    `json:"parts"`
}

// Parts stay under the value threshold, so that compaction reclaims old ones.
const partSize = 256 << 10

func (b blob) next(value []byte) blob {
	return blob{Version: b.Version + 1, Parts: (len(value) + partSize - 1) / partSize}
}

func (b blob) keys(prefix byte) [][]byte {
	keys := make([][]byte, b.Parts)
	for part := range keys {
		keys[part] = binary.BigEndian.AppendUint32(numbered(prefix, b.Version), uint32(part))
	}
	return keys
}

// writeBlob gives each part a transaction of its own, so that events and verdicts are stored in between.
func (s *Store) writeBlob(prefix byte, b blob, value []byte, rest func()) error {
	for part, key := range b.keys(prefix) {
		end := min(len(value), (part+1)*partSize)
		data := value[part*partSize : end : end]
		err := s.update(func(txn *badger.Txn) error { return set(txn, key, data) })
		if err != nil {
			return err
		}
		rest()
	}
	return nil
}

func (s *Store) readBlob(prefix byte, b blob) (value []byte, err error) {
	for _, key := range b.keys(prefix) {
		part, found, err := s.get(key)
		if err != nil {
			return nil, err
		}
		if !found {
			return nil, damaged("part %q is missing", key)
		}
		value = append(value, part...)
	}
	return value, nil
}
