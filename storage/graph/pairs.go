package graph

import (
	"math/bits"
	"unsafe"

	"corvid/internal/paging"
)

// Standing is what verdicts have made of a pair's events in one direction.
type Standing struct {
	Kept, Held, Dropped uint32
	// Known is set once the pair has been observed or inferred, and Veteran once a kept event has expired.
	Known, Veteran bool
	// First and Last span the kept events.
	First, Last Time
}

// Standings holds a pair's standing, then its reverse's.
type Standings [2]*Standing

// bond is all that the index holds on two nodes.
type bond struct {
	owner Owner
	timeline
	// ways starts with the direction from the lower number.
	ways [2]Standing
}

const bondBytes = int(unsafe.Sizeof(bond{}))

func (b *bond) standings(p Pair) Standings {
	if p.Src > p.Dst {
		return Standings{&b.ways[1], &b.ways[0]}
	}
	return Standings{&b.ways[0], &b.ways[1]}
}

// Standings returns a pair's standings, for reading only. They are valid until the index changes.
func (ix *Index) Standings(p Pair) Standings { return ix.pairs.find(pairOwner(p)).standings(p) }

// ChangeStandings returns a pair's standings, which may be changed until the index next is.
func (ix *Index) ChangeStandings(p Pair) Standings {
	return ix.pairs.change(pairOwner(p), ix.Pages).standings(p)
}

// Pairs counts the pairs of nodes that have had an admitted event or a verdict, either way round.
func (ix *Index) Pairs() int { return ix.pairs.count }

// pairTable spreads bonds over pages by linear hashing. It grows a page at a
// time, and no page grows with a node's degree.
type pairTable struct {
	buckets *paging.Table[bucket]
	count   int
}

type bucket struct {
	// filter has a bit for each bond, which answers most searches for one that is absent.
	filter uint64
	bonds  []bond
}

const bondsInBucket = 3

func (o Owner) hash() uint64 { return Mix(uint64(o.A)<<32 | uint64(o.B)) }

func filterBit(hash uint64) uint64 { return 1 << (hash >> 58) }

func (t *pairTable) bucketOf(hash uint64) int {
	last := uint64(t.count / bondsInBucket)
	mask := uint64(1)<<bits.Len64(last) - 1
	if hash&mask > last {
		mask >>= 1
	}
	return int(hash & mask)
}

var noBond bond

func (b *bucket) find(owner Owner, hash uint64) *bond {
	if b.filter&filterBit(hash) != 0 {
		for i := range b.bonds {
			if b.bonds[i].owner == owner {
				return &b.bonds[i]
			}
		}
	}
	return &noBond
}

func (b *bucket) add(other bond) *bond {
	// Buckets are many and small, so they get no room to spare.
	b.bonds = append(append(make([]bond, 0, len(b.bonds)+1), b.bonds...), other)
	b.filter |= filterBit(other.owner.hash())
	return &b.bonds[len(b.bonds)-1]
}

func (t *pairTable) find(owner Owner) *bond {
	hash := owner.hash()
	return t.buckets.Get(t.bucketOf(hash)).find(owner, hash)
}

func (t *pairTable) change(owner Owner, cache *paging.Cache) *bond {
	hash := owner.hash()
	if found := t.buckets.Change(t.bucketOf(hash)).find(owner, hash); found != &noBond {
		return found
	}
	if t.count++; t.count%bondsInBucket == 0 {
		t.split(t.count / bondsInBucket)
	}
	cache.Grow(bondBytes)
	return t.buckets.Change(t.bucketOf(hash)).add(bond{owner: owner})
}

// split fills a new bucket from the one that has stood in for it.
func (t *pairTable) split(fresh int) {
	from := t.buckets.Change(fresh - 1<<(bits.Len(uint(fresh))-1))
	bonds := from.bonds
	*from = bucket{}
	for _, b := range bonds {
		t.buckets.Change(t.bucketOf(b.owner.hash())).add(b)
	}
}
