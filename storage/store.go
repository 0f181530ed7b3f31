// Package storage keeps Corvid's state in Badger: the event log with its input
// offsets, the time index, verdicts and checkpoints. docs/storage.md has the format.
//
// Badger returns damaged data with no error, so every value carries a checksum
// of itself and its key, and every scan checks that its blocks follow on.
//
// A [Store] may be used from many goroutines, with one writer for each of the
// log, the verdicts, and each cursor.
package storage

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/dgraph-io/badger/v4"
)

// FormatVersion is the version of the format that this build writes.
const FormatVersion = 1

var (
	// ErrDamaged means that stored bytes are not those that were written.
	ErrDamaged = errors.New("stored data is damaged")
	// ErrNewerFormat means that a later Corvid wrote the data.
	ErrNewerFormat = errors.New("written by a newer version of Corvid")
)

// The first byte of a key says what it holds.
const (
	keyIdentity       = 'F'
	keyHead           = 'L'
	keyLog            = 'l'
	keyEventID        = 'i'
	keyRejects        = 'r'
	keyVerdictHead    = 'V'
	keyVerdicts       = 'v'
	keyChunk          = 'c'
	keyCheckpoint     = 'K'
	keyCheckpointPart = 'k'
	keyCursor         = 'p'
	keySurvey         = 'S'
	keyErased         = 'e'
	keyNote           = 'n'
	keySurveyPart     = 's'
)

// Identity is what is fixed when a directory is created.
type Identity struct {
	Version int `json:"version"`
	// ID tells this directory's events from those of any other.
	ID         string `json:"id"`
	Undirected bool   `json:"undirected"`
}

func (id Identity) checkVersion() error {
	if id.Version <= FormatVersion {
		return nil
	}
	return fmt.Errorf("%w: its format is version %d, and this build reads up to %d; upgrade Corvid", ErrNewerFormat, id.Version, FormatVersion)
}

// Options are the choices for opening a directory.
type Options struct {
	Undirected bool
	// Scratch skips syncing, for a directory that will be thrown away.
	Scratch bool
	// Existing opens only a directory that has been created, and takes it as directed or not as it is.
	Existing bool
}

// Store is an open data directory.
type Store struct {
	Identity Identity
	db       *badger.DB

	dir        string
	generation int
	options    Options
}

func (s *Store) identify(options Options) error {
	found, err := s.getJSON([]byte{keyIdentity}, &s.Identity)
	switch {
	case err != nil:
		return err
	case !found:
		if s.db.MaxVersion() > 0 {
			return errors.New("it holds a database that is not Corvid's, or has lost its format version; give another --data")
		}
		s.Identity = Identity{FormatVersion, strings.ToLower(rand.Text()[:10]), options.Undirected}
		return s.putJSON([]byte{keyIdentity}, s.Identity)
	case s.Identity.Version > FormatVersion:
		return s.Identity.checkVersion()
	case s.Identity.Undirected != options.Undirected && !options.Existing:
		return fmt.Errorf("it was created with --undirected=%t; give the same, or another --data", s.Identity.Undirected)
	}
	return nil
}

// Close releases the directory.
func (s *Store) Close() error { return s.db.Close() }

// Note reads a small named value into a pointer, which it leaves alone if there is none.
func (s *Store) Note(name string, value any) error {
	_, err := s.getJSON(append([]byte{keyNote}, name...), value)
	return err
}

// SetNote stores a named value as JSON.
func (s *Store) SetNote(name string, value any) error {
	return s.putJSON(append([]byte{keyNote}, name...), value)
}

// Cursor returns how far a follower of the log has come, or 0.
func (s *Store) Cursor(name string) (position uint64, err error) {
	_, err = s.getJSON(append([]byte{keyCursor}, name...), &position)
	return position, err
}

// SetCursor stores how far a follower of the log has come.
func (s *Store) SetCursor(name string, position uint64) error {
	return s.putJSON(append([]byte{keyCursor}, name...), position)
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(key, value []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, value)
}

// Seal appends a checksum that covers the value and its key.
func Seal(key, value []byte) []byte {
	return binary.BigEndian.AppendUint32(value, checksum(key, value))
}

// Unseal checks and removes the checksum.
func Unseal(key, sealed []byte) ([]byte, error) {
	n := len(sealed) - 4
	if n < 0 || binary.BigEndian.Uint32(sealed[n:]) != checksum(key, sealed[:n]) {
		return nil, damaged("the checksum of %q does not match", key)
	}
	return sealed[:n], nil
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

type setter interface{ Set(key, value []byte) error }

func set(to setter, key, value []byte) error { return to.Set(key, Seal(key, value)) }

func setJSON(to setter, key []byte, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return set(to, key, text)
}

// putJSON stores one value in a transaction of its own.
func (s *Store) putJSON(key []byte, value any) error {
	return s.db.Update(func(txn *badger.Txn) error { return setJSON(txn, key, value) })
}

func valueOf(item *badger.Item) ([]byte, error) {
	sealed, err := item.ValueCopy(nil)
	if err != nil {
		return nil, err
	}
	return Unseal(item.Key(), sealed)
}

func (s *Store) get(key []byte) (value []byte, found bool, err error) {
	err = s.db.View(func(txn *badger.Txn) error {
		item, err := txn.Get(key)
		if found = err == nil; found {
			value, err = valueOf(item)
		}
		return err
	})
	if errors.Is(err, badger.ErrKeyNotFound) {
		err = nil
	}
	return value, found, err
}

func (s *Store) getJSON(key []byte, value any) (found bool, err error) {
	text, found, err := s.get(key)
	if err != nil || !found {
		return false, err
	}
	return true, json.Unmarshal(text, value)
}

func numbered(prefix byte, n uint64) []byte { return binary.BigEndian.AppendUint64([]byte{prefix}, n) }

// blockAround returns the block that holds item n of a series. A block is keyed by its last item.
func blockAround[T any](s *Store, prefix byte, n uint64, decode func(d *decoder, last uint64) (block T, items int)) (block T, err error) {
	err = s.db.View(func(txn *badger.Txn) error {
		it := txn.NewIterator(badger.IteratorOptions{Prefix: []byte{prefix}})
		defer it.Close()
		if it.Seek(numbered(prefix, n)); !it.Valid() {
			return damaged("item %d of series %q is missing", n, prefix)
		}
		value, err := valueOf(it.Item())
		if err != nil {
			return err
		}
		d, last := decoder{rest: value}, binary.BigEndian.Uint64(it.Item().Key()[1:])
		var items int
		if block, items = decode(&d, last); last-uint64(items) >= n {
			return damaged("item %d of series %q is missing", n, prefix)
		}
		return d.finish()
	})
	return block, err
}
