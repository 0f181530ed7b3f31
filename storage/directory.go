package storage

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/dgraph-io/badger/v4"
)

// A data directory holds one Badger database, db-N. A rewrite builds the next
// under a temporary name and renames it, so the highest number is always whole.
const (
	generationName = "db-%d"
	unfinishedName = "db-unfinished"
)

func generationPath(dir string, generation int) string {
	return filepath.Join(dir, fmt.Sprintf(generationName, generation))
}

// Open opens a data directory, creating it if need be.
func Open(dir string, options Options) (*Store, error) {
	s := &Store{dir: dir, options: options}
	if err := s.open(); err != nil {
		return nil, fmt.Errorf("open data directory %s: %w", dir, err)
	}
	return s, nil
}

func (s *Store) open() (err error) {
	if s.generation, err = latestGeneration(s.dir); err != nil {
		return err
	}
	if s.generation == 0 && s.options.Existing {
		return errors.New("it holds no graph; check --data")
	}
	s.generation = max(1, s.generation)
	if s.db, err = openBadger(generationPath(s.dir, s.generation), s.options); err != nil {
		return err
	}
	if err = s.identify(s.options); err == nil {
		err = s.removeLeftovers()
	}
	if err != nil {
		return errors.Join(err, s.db.Close())
	}
	return nil
}

// latestGeneration returns 0 for a directory that is missing or empty, and refuses one that is someone else's.
func latestGeneration(dir string) (latest int, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, os.ErrNotExist) {
		return 0, nil
	}
	stranger := ""
	for _, entry := range entries {
		name, generation := entry.Name(), 0
		if _, notOurs := fmt.Sscanf(name, generationName, &generation); notOurs == nil && name == fmt.Sprintf(generationName, generation) {
			latest = max(latest, generation)
		} else if name != "lost+found" && name != unfinishedName && !strings.HasPrefix(name, ".") {
			stranger = name
		}
	}
	if latest == 0 && stranger != "" {
		return 0, fmt.Errorf("it holds other files, such as %q; give --data a new or empty directory", stranger)
	}
	return latest, err
}

// Size returns about how many bytes a copy of the database needs.
func (s *Store) Size() (size uint64) {
	// Badger's own figure is up to a minute old. Its open logs are sparse, so this errs on the high side.
	entries, _ := os.ReadDir(generationPath(s.dir, s.generation))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			size += uint64(info.Size())
		}
	}
	return size
}

// removeLeftovers clears up after a rewrite, even one that was interrupted.
func (s *Store) removeLeftovers() error {
	return errors.Join(os.RemoveAll(filepath.Join(s.dir, unfinishedName)), os.RemoveAll(generationPath(s.dir, s.generation-1)))
}

func openBadger(dir string, options Options) (*badger.DB, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	settings := badger.DefaultOptions(dir).WithLogger(nil).WithSyncWrites(!options.Scratch).
		WithDetectConflicts(false).WithMetricsEnabled(false).
		WithMemTableSize(32 << 20).WithNumMemtables(3).WithNumCompactors(2).
		WithBlockCacheSize(32 << 20).WithValueThreshold(512 << 10).WithValueLogFileSize(256 << 20)
	// A crash can leave an empty memtable or value log. Badger fails on each once, and mends it.
	for tries := 1; ; tries++ {
		db, err := badger.Open(settings)
		switch {
		case err == nil:
			return db, nil
		case strings.Contains(err.Error(), "Cannot acquire directory lock"):
			return nil, errors.New("another process is using it; stop that one, or give another --data")
		case !strings.Contains(err.Error(), "Create a new file") || tries == 8:
			return nil, err
		}
	}
}

// buildGeneration fills a new database and, once that is whole on disk, gives it its number.
func buildGeneration(dir string, generation int, fill func(*Store) error) error {
	path := filepath.Join(dir, unfinishedName)
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	db, err := openBadger(path, Options{})
	if err != nil {
		return err
	}
	if err := errors.Join(fill(&Store{db: db}), db.Close()); err != nil {
		return errors.Join(err, os.RemoveAll(path))
	}
	if err := os.Rename(path, generationPath(dir, generation)); err != nil {
		return err
	}
	return syncDir(dir)
}

func syncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	handle, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(handle.Sync(), handle.Close())
}

// Switch moves on to the database that a rewrite built, and removes the last. No other call may be under way.
func (s *Store) Switch() error {
	db, err := openBadger(generationPath(s.dir, s.generation+1), s.options)
	if err != nil {
		return err
	}
	last := s.db
	s.db, s.generation = db, s.generation+1
	return errors.Join(last.Close(), s.removeLeftovers())
}
