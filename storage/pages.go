package storage

import (
	"bytes"
	"encoding/binary"
	"errors"
	"iter"
	"math"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"

	"corvid/internal/paging"
)

// pages is the database of the index. Each checkpoint writes its pages under a
// version of their own, which reads move on to only once the checkpoint is whole.
type pages struct {
	path        string
	largeMemory bool
	db          *badger.DB
	version     atomic.Uint64
	// writing is held by a checkpoint or a flush.
	writing sync.Mutex
	// damage is why the database could not be opened, if it could not.
	damage error
}

// A page is cut into parts, the last of which is short, to keep it out of the value log.
const pagePartSize = 512 << 10

func pageKey(key paging.Key, part int) []byte {
	bytes := binary.BigEndian.AppendUint64(append(make([]byte, 0, 24), key.Kind), key.Number)
	if key.Sub == 0 && part == 0 {
		return bytes
	}
	return binary.AppendUvarint(binary.AppendUvarint(bytes, key.Sub), uint64(part))
}

func (p *pages) open() (err error) {
	// Pages are rewritten in place and read one at a time, so few levels suit them.
	settings := logSettings(p.path, Options{}).WithBaseLevelSize(128 << 20).
		// The buffers in which tables are built are pooled, and each grows to fit a memtable.
		WithMemTableSize(4 << 20).WithValueThreshold(pagePartSize + 1024)
	// Each compaction rewrites much of the next level, so where memory allows they are fewer.
	if p.largeMemory {
		settings = settings.WithNumLevelZeroTables(16).WithNumLevelZeroTablesStall(24)
	}
	p.db, err = openBadger(badger.OpenManaged, settings)
	return err
}

func (p *pages) close() (err error) {
	if p.db != nil {
		err = p.db.Close()
		p.db = nil
	}
	return err
}

// openPages does not fail on a damaged index, which the first read reports.
func (s *Store) openPages() error {
	if s.options.Scratch {
		return nil
	}
	s.pages.largeMemory = s.options.LargeMemory
	var c Checkpoint
	_, s.pages.damage = s.getJSON([]byte{keyCheckpoint}, &c)
	if s.pages.damage == nil {
		s.pages.damage = s.pages.open()
	}
	if s.pages.damage != nil {
		return nil //nolint:nilerr // the first read reports the damage
	}
	if newest := s.pages.db.MaxVersion(); newest > c.Index.Version {
		s.pages.damage = s.pages.undo(c.Index.Version, newest+1)
		if s.pages.damage != nil {
			return nil //nolint:nilerr // the first read reports the damage
		}
		c.Index.Version = newest + 1
		if err := s.putJSON([]byte{keyCheckpoint}, c); err != nil {
			return err
		}
	}
	s.pages.moveTo(c.Index.Version)
	return nil
}

func (p *pages) moveTo(version uint64) {
	p.version.Store(version)
	p.db.SetDiscardTs(version)
}

// undo reverts the pages that an interrupted checkpoint wrote. It writes them again at version next, as they were
// at version committed.
func (p *pages) undo(committed, next uint64) error {
	all := p.db.NewTransactionAt(math.MaxUint64, false)
	defer all.Discard()
	before := p.db.NewTransactionAt(committed, false)
	defer before.Discard()
	batch := p.db.NewWriteBatchAt(next)
	defer batch.Cancel()
	it := all.NewIterator(badger.IteratorOptions{AllVersions: true, SinceTs: committed})
	defer it.Close()
	var key []byte
	for it.Rewind(); it.Valid(); it.Next() {
		if bytes.Equal(key, it.Item().Key()) {
			continue
		}
		key = it.Item().KeyCopy(nil)
		item, err := before.Get(key)
		if err == nil {
			err = item.Value(func(stored []byte) error { return batch.Set(key, slices.Clone(stored)) })
		} else if errors.Is(err, badger.ErrKeyNotFound) {
			err = batch.Delete(key)
		}
		if err != nil {
			return err
		}
	}
	return batch.Flush()
}

// ReadPage calls use with a page of the latest checkpoint. Any failure counts as damage.
func (s *Store) ReadPage(key paging.Key, use func(data []byte) error) error {
	err := s.pages.damage
	if err == nil {
		err = s.pages.read(key, use)
	}
	if err != nil && !errors.Is(err, ErrDamaged) {
		return damaged("%v", err)
	}
	return err
}

func (p *pages) read(key paging.Key, use func(data []byte) error) error {
	txn := p.db.NewTransactionAt(p.version.Load(), false)
	defer txn.Discard()
	var whole []byte
	for part, more := 0, true; more; part++ {
		item, err := txn.Get(pageKey(key, part))
		if err != nil {
			return err
		}
		err = item.Value(func(stored []byte) error {
			data, err := CheckCRC(item.Key(), stored)
			more = len(data) == pagePartSize
			if more || part > 0 {
				whole = append(whole, data...)
				data = whole
			}
			if err != nil || more {
				return err
			}
			return use(data)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *pages) write(version uint64, pages iter.Seq[paging.Page], rest func()) error {
	const pagesInPart = 256
	batch := p.db.NewWriteBatchAt(version)
	defer batch.Cancel()
	written := 0
	for page := range pages {
		if err := writePage(batch, page); err != nil {
			return err
		}
		written++
		if written%pagesInPart == 0 {
			rest()
		}
	}
	return batch.Flush()
}

func writePage(batch *badger.WriteBatch, page paging.Page) error {
	if len(page.Data) == 0 {
		return batch.Delete(pageKey(page.Key, 0))
	}
	part := 0
	rest := page.Data
	for len(rest) >= pagePartSize {
		if err := set(batch, pageKey(page.Key, part), rest[:pagePartSize:pagePartSize]); err != nil {
			return err
		}
		part++
		rest = rest[pagePartSize:]
	}
	return set(batch, pageKey(page.Key, part), rest)
}

// DropIndex deletes the index, and records in the checkpoint that there is none. No page may be being read.
func (s *Store) DropIndex(c *Checkpoint) error {
	c.Index = IndexPoint{}
	if err := s.putJSON([]byte{keyCheckpoint}, c); err != nil || s.options.Scratch {
		return err
	}
	// A damaged database may fail to close, and is going anyway.
	_ = s.pages.close()
	if err := os.RemoveAll(s.pages.path); err != nil {
		return err
	}
	s.pages.damage = s.pages.open()
	s.pages.version.Store(0)
	return s.pages.damage
}

// DiscardIndex deletes the index of a directory that is not in use.
func (s *Store) DiscardIndex() error {
	c, _, err := s.Checkpoint()
	if err != nil {
		return s.DropCheckpoint(&c)
	}
	return s.DropIndex(&c)
}
