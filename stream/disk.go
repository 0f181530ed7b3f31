package stream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/shirou/gopsutil/v4/disk"

	"corvid/ingest/kafka"
)

// ErrLowDisk means that input is refused for now. Badger cannot survive a full disk, so it must never meet one.
var ErrLowDisk = errors.New("the disk is too full to write to")

// CheckDisk fails while the data directory's disk has less than the reserve free.
func (s *Service) CheckDisk() error { return s.checkRoom(0) }

func (s *Service) checkRoom(needed uint64) error {
	if s.wiring.MinFree == 0 {
		return nil
	}
	// A file system that cannot say how full it is must not stop the stream.
	if usage, err := disk.Usage(s.config.Dir); err == nil && usage.Free < s.wiring.MinFree+needed {
		return fmt.Errorf("%w: it needs %s free; make room, or lower --min-free", ErrLowDisk, humanize.IBytes(s.wiring.MinFree+needed))
	}
	return nil
}

func (s *Service) awaitDisk(ctx context.Context) error {
	for s.CheckDisk() != nil && ctx.Err() == nil {
		kafka.Pause(ctx, time.Second)
	}
	return ctx.Err()
}

// Backup writes the graph, verdicts, models and offsets as they stood at one moment.
func (s *Service) Backup(w io.Writer) error {
	s.copying.Lock()
	defer s.copying.Unlock()
	return s.store.Backup(w)
}
