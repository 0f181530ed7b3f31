package storage

import (
	"encoding/binary"

	"github.com/dgraph-io/badger/v4"

	"corvid/storage/graph"
)

const chunkKeySize = 1 + 4 + 4 + 8 + 1

func chunkKey(id graph.ChunkID) []byte {
	key := append(make([]byte, 0, chunkKeySize), keyChunk)
	key = binary.BigEndian.AppendUint32(key, uint32(id.Owner.A))
	key = binary.BigEndian.AppendUint32(key, uint32(id.Owner.B))
	return append(binary.BigEndian.AppendUint64(key, uint64(id.Born)), id.Part)
}

func chunkIDOf(key []byte) graph.ChunkID {
	owner := graph.Owner{A: graph.NodeID(binary.BigEndian.Uint32(key[1:])), B: graph.NodeID(binary.BigEndian.Uint32(key[5:]))}
	return graph.ChunkID{Owner: owner, Born: graph.Seq(binary.BigEndian.Uint64(key[9:])), Part: key[17]}
}

// ReadChunk returns a saved chunk of the time index.
func (s *Store) ReadChunk(id graph.ChunkID) ([]graph.Edge, error) {
	value, found, err := s.get(chunkKey(id))
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, damaged("index chunk %v is missing", id)
	}
	return decodeChunk(value)
}

// EachOwner calls visit with each owner's chunks as of a checkpoint, and deletes
// those that an interrupted later one left behind.
func (s *Store) EachOwner(checkpoint *Checkpoint, visit func([]graph.Chunk)) error {
	var strays []graph.ChunkID
	count := 0
	err := s.db.View(func(txn *badger.Txn) error {
		it := txn.NewIterator(badger.IteratorOptions{Prefix: []byte{keyChunk}})
		defer it.Close()
		var chunks []graph.Chunk
		for it.Rewind(); it.Valid(); it.Next() {
			value, err := valueOf(it.Item())
			if err != nil {
				return err
			}
			chunk := graph.Chunk{ID: chunkIDOf(it.Item().Key())}
			if chunk.ID.Born > checkpoint.Through {
				strays = append(strays, chunk.ID)
				continue
			}
			if chunk.Edges, err = decodeChunk(value); err != nil {
				return err
			}
			if len(chunks) > 0 && chunks[0].ID.Owner != chunk.ID.Owner {
				visit(chunks)
				chunks = nil
			}
			chunks, count = append(chunks, chunk), count+1
		}
		if len(chunks) > 0 {
			visit(chunks)
		}
		return nil
	})
	if err != nil {
		return err
	}
	if count != checkpoint.Chunks {
		return damaged("the index has %d chunks, not %d", count, checkpoint.Chunks)
	}
	return s.deleteKeys(chunkKeys(strays))
}

func chunkKeys(ids []graph.ChunkID) [][]byte {
	keys := make([][]byte, len(ids))
	for i, id := range ids {
		keys[i] = chunkKey(id)
	}
	return keys
}

func (s *Store) deleteKeys(keys [][]byte) error {
	batch := s.db.NewWriteBatch()
	defer batch.Cancel()
	for _, key := range keys {
		if err := batch.Delete(key); err != nil {
			return err
		}
	}
	return batch.Flush()
}

// The low bits of an edge's change of Seq are flags.
const (
	edgeIsFirst = 1 << iota
	edgeHasTraits
	edgeFlagBits = iota
)

func encodeChunk(edges []graph.Edge) []byte {
	e := make(encoder, 0, 8*len(edges))
	e.count(len(edges))
	var previous graph.Edge
	for _, edge := range edges {
		step := int64(edge.Seq-previous.Seq) << edgeFlagBits
		if edge.First {
			step |= edgeIsFirst
		}
		if edge.Traits == (graph.Traits{}) {
			e.int(step)
		} else {
			e.int(step | edgeHasTraits)
			for _, trait := range edge.Traits {
				e.bytes(byte(trait))
			}
		}
		e.gap(int64(edge.Time - previous.Time))
		e.pair(edge.Pair())
		previous = edge
	}
	return e
}

func decodeChunk(value []byte) ([]graph.Edge, error) {
	d := decoder{rest: value}
	edges := make([]graph.Edge, d.count())
	var previous graph.Edge
	for i := range edges {
		edge, step := &edges[i], d.int()
		edge.Seq, edge.First = previous.Seq+graph.Seq(step>>edgeFlagBits), step&edgeIsFirst != 0
		if step&edgeHasTraits != 0 {
			for t, trait := range d.take(graph.TraitCount) {
				edge.Traits[t] = int8(trait)
			}
		}
		edge.Time = previous.Time + graph.Time(d.gap())
		pair := d.pair()
		edge.Src, edge.Dst = pair.Src, pair.Dst
		previous = *edge
	}
	return edges, d.finish()
}
