package stream

import (
	"slices"

	"corvid/storage"
	"corvid/storage/graph"
)

// blockCache keeps the log's blocks that were used last. Verdicts refer to a
// few places at a time: the newest events, and those being settled.
type blockCache struct {
	store  *storage.Store
	blocks []*storage.Block
}

func (c *blockCache) blockOf(record graph.Seq) (*storage.Block, error) {
	const kept = 16
	at := slices.IndexFunc(c.blocks, func(b *storage.Block) bool { return b.Holds(record) })
	if at < 0 {
		block, err := c.store.Block(record)
		if err != nil {
			return nil, err
		}
		at = min(len(c.blocks), kept-1)
		c.blocks = append(c.blocks[:at], block)
	}
	block := c.blocks[at]
	copy(c.blocks[1:], c.blocks[:at])
	c.blocks[0] = block
	return block, nil
}
