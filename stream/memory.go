package stream

import (
	"errors"
	"fmt"
	"math"

	"github.com/dustin/go-humanize"

	"corvid/storage"
)

// What stays in memory whatever the budget, in bytes. docs/operations.md has the sizing that follows.
const (
	// Badger's memtables and compactions, the models and their checkpoint, and requests.
	fixedBytes = 160 << 20
	// From this budget on, Badger may take more, and works less.
	roomyBytes = 4 << 30
	// A node has a name, two places in the census, and a slot in each table.
	bytesForNode        = 160
	bytesForPair        = 4
	bytesForEvent       = 1
	bytesForHeld        = 260
	bytesForDescription = 400
	bytesForFeature     = 8

	// The garbage collector needs the rest of the budget.
	liveShare = 0.7
	pageShare = 0.55
)

// A survey's working memory, in bytes.
const surveyBytesForNode, surveyBytesForPair = 4096, 200

// limits is how a memory budget is shared out at present.
type limits struct {
	// pages is the bytes that the index may keep in memory.
	pages int64
	// waiting counts the events that wait to be judged, and backlogged is set if there is no room for more.
	waiting    int
	backlogged bool
	// provisional is how many events may wait for another instance's verdict.
	provisional int
	// resident is what cannot be paged, and full is set once that leaves next to nothing.
	resident int64
	full     bool
	// survey is what one would need, and surveys is set if that fits.
	survey  int64
	surveys bool
}

func (e *Engine) limits() limits {
	e.mu.RLock()
	defer e.mu.RUnlock()
	budget := e.config.Memory
	if budget == 0 {
		return limits{pages: math.MaxInt64, waiting: e.index.Waiting(), provisional: math.MaxInt, surveys: true}
	}
	nodes, pairs, events := int64(e.index.Names.Len()), int64(e.index.Pairs()), int64(e.index.Judged().Stream().Len())
	described, features := e.denoiser.Described()
	l := limits{
		resident: min(fixedBytes, budget/2) + nodes*bytesForNode + pairs*bytesForPair + events*bytesForEvent + int64(described*bytesForDescription+features*bytesForFeature),
		survey:   nodes*surveyBytesForNode + pairs*surveyBytesForPair,
	}
	l.full = l.resident > int64(liveShare*float64(budget))
	// Pages are many small objects that come and go, so they get only a part of what is left.
	free := int64(pageShare * float64(int64(liveShare*float64(budget))-l.resident))
	// Held events are bounded, and leave as more come in, so they never stop the input.
	free -= int64(e.denoiser.Ledger.Totals.Held) * bytesForHeld
	if l.surveys = l.survey < free/2; l.surveys {
		free -= l.survey
	}
	free = max(free, budget/16)
	l.waiting, l.provisional = e.index.Waiting(), max(storage.MaxBatch, int(free/8/bytesForHeld))
	l.backlogged = l.waiting >= storage.MaxBatch && e.index.WaitingBytes() > free/5
	l.pages = free - min(free/5, e.index.WaitingBytes())
	return l
}

var (
	// ErrOverloaded means that input is refused until judging has caught up.
	ErrOverloaded = errors.New("too many events are waiting for their verdicts; send again shortly")
	// ErrLowMemory means that input is refused until the server is given more memory.
	ErrLowMemory = errors.New("the graph has more nodes than the memory can hold")
)

func (l limits) checkFull(budget int64) error {
	if !l.full {
		return nil
	}
	return fmt.Errorf("%w: they take %s of %s; restart with a larger --memory", ErrLowMemory, size(l.resident), size(budget))
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// MemoryStatus describes how the memory is used.
type MemoryStatus struct {
	Budget   int64  `json:"budget" doc:"In bytes; 0 is no limit"`
	Resident int64  `json:"resident" doc:"The estimated bytes that cannot be left on disk"`
	Index    int64  `json:"index" doc:"The estimated bytes of the index that are in memory"`
	Loads    uint64 `json:"loads" doc:"Pages of the index read from disk since the start"`
}
