package graph

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
)

// Archive reads back saved chunks. It must be safe for concurrent use.
type Archive interface {
	ReadChunk(id ChunkID) ([]Edge, error)
}

// Chunk is an immutable run of one timeline, as it is saved.
type Chunk struct {
	ID    ChunkID
	Edges []Edge
}

// shelf tracks which chunks are saved, and which of those are in memory.
type shelf struct {
	archive Archive
	unsaved map[*chunk]struct{}
	retired []ChunkID

	// Readers load chunks, so the rest has a lock.
	mu           sync.Mutex
	cached       []*chunk
	held, budget int
	err          error
}

// Err returns the first failure to read the archive. After one, whatever was
// read from the index must be thrown away.
func (s *shelf) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

func (ix *Index) edgesOf(c *chunk) []Edge {
	if edges := c.edges.Load(); edges != nil {
		return *edges
	}
	return ix.load(c)
}

func (ix *Index) load(c *chunk) []Edge {
	edges, err := ix.archive.ReadChunk(c.id)
	if err == nil && len(edges) != c.size {
		err = fmt.Errorf("chunk %v holds %d events, not %d", c.id, len(edges), c.size)
	}
	if err != nil {
		ix.mu.Lock()
		defer ix.mu.Unlock()
		ix.err = cmp.Or(ix.err, err)
		// A stand-in of the right shape lets the reader run on to its check of Err.
		return slices.Repeat([]Edge{c.last}, c.size)
	}
	ix.weigh(c.id.Owner, edges, 0)
	if c.edges.CompareAndSwap(nil, &edges) {
		ix.cache(c)
	}
	return edges
}

// cache notes that a saved chunk is in memory, and evicts the oldest past the budget.
func (s *shelf) cache(c *chunk) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cached, s.held = append(s.cached, c), s.held+c.size
	for s.held > s.budget {
		s.cached[0].edges.Store(nil)
		s.held -= s.cached[0].size
		s.cached = s.cached[1:]
	}
}

func (s *shelf) retire(c *chunk) {
	if _, unsaved := s.unsaved[c]; unsaved {
		delete(s.unsaved, c)
	} else {
		s.retired = append(s.retired, c.id)
	}
}

// Save hands the judged graph's new chunks, and the ids of those that they
// replace, to write. Once that succeeds the chunks may be evicted. Views may be
// read meanwhile, and edges added, but none admitted.
func (ix *Index) Save(write func(fresh []Chunk, retired []ChunkID) error) error {
	chunks := slices.SortedFunc(maps.Keys(ix.unsaved), func(a, b *chunk) int { return cmp.Compare(a.id.Born, b.id.Born) })
	fresh := make([]Chunk, len(chunks))
	for i, c := range chunks {
		fresh[i] = Chunk{c.id, *c.edges.Load()}
	}
	if err := write(fresh, ix.retired); err != nil {
		return err
	}
	for _, c := range chunks {
		ix.cache(c)
	}
	clear(ix.unsaved)
	ix.retired = nil
	return nil
}

// Reshelve puts one owner's saved chunks, in any order, back into a new index.
// Call it for every owner after SetAlpha and before Recall.
func (ix *Index) Reshelve(chunks []Chunk) {
	slices.SortFunc(chunks, func(a, b Chunk) int { return compareEdges(&a.Edges[0], &b.Edges[0]) })
	owner := chunks[0].ID.Owner
	ix.reshelved = true
	w := writer{timeline: ix.findOrCreate(owner), index: ix, owner: owner}
	for i, saved := range chunks {
		ix.weigh(owner, saved.Edges, 0)
		c := w.seal(saved.Edges, saved.ID.Born, saved.ID.Part)
		w.links = append(w.links, link{chunk: c})
		w.relink(i)
		ix.cache(c)
	}
}

// Recall adds and admits an edge that had been admitted before the last Save.
// It fills the tails, which are never saved, or everything if nothing was reshelved.
func (ix *Index) Recall(e Edge) {
	if ix.enrol(&ix.live, &e); !ix.reshelved {
		ix.Admit(e)
		return
	}
	ix.enrol(&ix.judged, &e)
	e.First = ix.wasFirst(&e)
	for _, owner := range owners(&e, new([4]Owner)) {
		line := ix.findOrCreate(owner)
		if n := len(line.links); n == 0 || compareEdges(&e, &line.links[n-1].last) > 0 {
			writer{line, ix, owner, true}.insert(e)
		}
	}
}

// wasFirst repeats the test that e met when it was admitted, before its pair's
// saved chunks held any of the events that came after it.
func (ix *Index) wasFirst(e *Edge) bool {
	owner := pairOwner(e.Pair())
	if pair := ix.find(owner); len(pair.links) == 0 {
		return Timeline{ix, pair}.startsAfter(e.Time)
	}
	if earliest, met := ix.recalled[owner]; met && earliest <= e.Time {
		return false
	}
	ix.recalled[owner] = e.Time
	return true
}

func compareEdges(a, b *Edge) int {
	return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Seq, b.Seq))
}
