package storage

import (
	"slices"

	"corvid/storage/graph"
)

// BlockCache keeps the blocks of the log that were used last. Verdicts refer to few places at a time: the
// newest events, and those being settled. The zero value is empty. A cache belongs to one goroutine.
type BlockCache struct {
	store *Store
	// blocks starts with the one used last.
	blocks []*Block
}

const cachedBlocks = 16

// Record returns one record of a store's log. It is valid until the next call. Asking another store
// empties the cache.
func (c *BlockCache) Record(store *Store, seq graph.Seq) (*graph.Record, error) {
	if c.store != store {
		*c = BlockCache{store: store}
	}
	at := slices.IndexFunc(c.blocks, func(b *Block) bool { return b.Holds(seq) })
	if at < 0 {
		at = min(len(c.blocks), cachedBlocks-1)
		spare := new(Block)
		if at < len(c.blocks) {
			spare = c.blocks[at]
			c.blocks = c.blocks[:at]
		}
		block, err := store.BlockInto(spare, seq)
		if err != nil {
			return nil, err
		}
		c.blocks = append(c.blocks, block)
	}
	block := c.blocks[at]
	copy(c.blocks[1:], c.blocks[:at])
	c.blocks[0] = block
	return &block.From(seq)[0], nil
}
