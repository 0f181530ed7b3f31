package engine

import (
	"errors"
	"fmt"
	"math"

	"github.com/dustin/go-humanize"

	"corvid/internal/paging"
	"corvid/storage"
	"corvid/stream/core"
)

// What stays in memory whatever the budget, in bytes. docs/operations.md has the sizing that follows.
const (
	// fixedBytes covers Badger's memtables and compactions, the models with their checkpoint, and requests.
	fixedBytes = 160 << 20
	// A node has a name, two entries in the lists of roles, and a slot in each table.
	bytesForNode    = 160
	bytesForPair    = 4
	bytesForEvent   = 1
	bytesForHeld    = 260
	bytesForRule    = 200
	bytesForAttrs   = 400
	bytesForFeature = 8
)

// The working memory of the analytics, in bytes.
const (
	analyticsBytesForNode = 4096
	analyticsBytesForPair = 200
)

const (
	// largeMemory is the budget from which Badger may take more memory, and works less.
	largeMemory = 4 << 30
	// liveFraction of the budget may be in use. The garbage collector needs the rest.
	liveFraction = 0.7
	// What is left is mostly for many small objects that come and go, so they get only smallObjectFraction of it.
	smallObjectFraction = 0.55
)

// Budget is how the memory is divided at present.
type Budget struct {
	// Resident estimates the bytes that cannot be left on disk. Full is set once they leave next to nothing.
	Resident int64
	Full     bool
	// Backlogged is set if there is no room for more events to wait for their turns.
	Backlogged bool
	// Provisional is how many events may wait for another instance's verdict.
	Provisional int
	// FitsAnalytics is set if there is room to refresh the embedding and the communities.
	FitsAnalytics bool
	// pages is the bytes that the index may keep in memory.
	pages int64
}

// Budget divides the memory by the latest progress. It takes no lock.
func (e *Engine) Budget() Budget { return shareMemory(e.config.Memory, &e.Progress().Stats) }

func shareMemory(total int64, stats *core.Stats) Budget {
	if total == 0 {
		return Budget{Provisional: math.MaxInt, FitsAnalytics: true, pages: math.MaxInt64}
	}
	var b Budget
	nodes, pairs := int64(stats.Numbered), int64(stats.Pairs)
	b.Resident = min(fixedBytes, total/2) + nodes*bytesForNode + pairs*bytesForPair +
		int64(stats.JudgedEvents*bytesForEvent+stats.AttrNodes*bytesForAttrs+stats.AttrFeatures*bytesForFeature) +
		stats.NodeDataBytes + int64(stats.Rules*bytesForRule)
	live := int64(liveFraction * float64(total))
	b.Full = b.Resident > live

	free := int64(smallObjectFraction * float64(live-b.Resident))
	// Reviews are bounded, and end as more events come in, so they never stop the input.
	free -= int64(stats.Reviews) * bytesForHeld
	analytics := nodes*analyticsBytesForNode + pairs*analyticsBytesForPair
	b.FitsAnalytics = analytics < free/2
	if b.FitsAnalytics {
		free -= analytics
	}
	free = max(free, total/16)

	b.Provisional = max(storage.MaxBatch, int(free/8/bytesForHeld))
	b.Backlogged = stats.WaitingEvents >= storage.MaxBatch && stats.WaitingBytes > free/5
	// The index makes its own allowance for small objects, which its packed pages do not need.
	b.pages = int64(float64(free-min(free/5, stats.WaitingBytes)) / paging.OpenFraction)
	return b
}

var (
	// ErrOverloaded means that input is refused until judging has caught up.
	ErrOverloaded = errors.New("too many events are waiting for their verdicts; send again shortly")
	// ErrLowMemory means that input is refused until the server is given more memory.
	ErrLowMemory = errors.New("the graph has more nodes than the memory can hold")
)

// CheckIntake says why events cannot be taken at present, if they cannot: ErrLowDisk, ErrLowMemory or ErrOverloaded.
func (e *Engine) CheckIntake() error {
	if err := e.CheckDisk(); err != nil {
		return err
	}
	budget := e.Budget()
	if budget.Full {
		return fmt.Errorf("%w: they take %s of %s; restart with a larger --memory",
			ErrLowMemory, humanize.IBytes(uint64(budget.Resident)), humanize.IBytes(uint64(e.config.Memory)))
	}
	if budget.Backlogged {
		return ErrOverloaded
	}
	return nil
}
