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

// A data directory holds the database db-N, and index-N beside it. A rewrite builds the
// next database under a temporary name and renames it, so the highest number is always whole.
const (
	generationName = "db-%d"
	indexName      = "index-%d"
	unfinishedName = "db-unfinished"
)

func generationPath(dir string, generation int) string {
	return filepath.Join(dir, fmt.Sprintf(generationName, generation))
}

// Open opens a data directory, creating it if need be.
func Open(dir string, options Options) (*Store, error) {
	s := &Store{dir: dir, options: options}
	if err := s.open(); errors.Is(err, ErrDamaged) {
		return nil, fmt.Errorf("open data directory %s: %w; restore a backup into a new directory", dir, err)
	} else if err != nil {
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
	return s.openGeneration()
}

func (s *Store) openGeneration() (err error) {
	path := generationPath(s.dir, s.generation)
	if s.db, err = openBadger(badger.Open, logSettings(path, s.options)); err != nil {
		return err
	}
	s.pages.path = s.indexPath(s.generation)
	if err = s.checkWatermark(path); err == nil {
		err = s.identify(s.options)
	}
	if err == nil {
		err = errors.Join(s.removeLeftovers(), s.openPages())
	}
	if err != nil {
		return errors.Join(err, s.Close())
	}
	return nil
}

func (s *Store) indexPath(generation int) string {
	return filepath.Join(s.dir, fmt.Sprintf(indexName, generation))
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

// Size returns about how many bytes a copy of the directory needs.
func (s *Store) Size() (size uint64) {
	// Badger's own figure is up to a minute old. Its open logs are sparse, so this errs on the high side.
	entries, _ := os.ReadDir(generationPath(s.dir, s.generation))
	indexed, _ := os.ReadDir(s.pages.path)
	for _, entry := range append(entries, indexed...) {
		if info, err := entry.Info(); err == nil {
			size += uint64(info.Size())
		}
	}
	return size
}

// removeLeftovers clears up after a rewrite, even one that was interrupted.
func (s *Store) removeLeftovers() error {
	return errors.Join(os.RemoveAll(filepath.Join(s.dir, unfinishedName)), os.RemoveAll(generationPath(s.dir, s.generation-1)), os.RemoveAll(s.indexPath(s.generation-1)))
}

// buildGeneration fills a new database and, once that is whole on disk, gives it its number.
func buildGeneration(dir string, generation int, fill func(*Store) error) error {
	path := filepath.Join(dir, unfinishedName)
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	db, err := openBadger(badger.Open, logSettings(path, Options{}))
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
	if err := s.Close(); err != nil {
		return err
	}
	s.generation++
	return s.openGeneration()
}
