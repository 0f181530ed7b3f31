package storage

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dgraph-io/badger/v4"

	"corvid/storage/graph"
)

// Digest stands for an erased node's name. It is keyed by the directory's id, so it means nothing elsewhere.
type Digest [sha256.Size]byte

// Digest returns a name's digest.
func (s *Store) Digest(name string) Digest {
	hash := hmac.New(sha256.New, []byte(s.Identity.ID))
	hash.Write([]byte(name))
	return Digest(hash.Sum(nil))
}

// Erased returns when each erased node was erased.
func (s *Store) Erased() (map[Digest]graph.Time, error) {
	erased := map[Digest]graph.Time{}
	return erased, s.each([]byte{keyErased}, func(key, value []byte) error {
		erased[Digest(key[1:])] = graph.Time(binary.BigEndian.Uint64(value))
		return nil
	})
}

// each visits every value whose key has a prefix, as of one moment.
func (s *Store) each(prefix []byte, visit func(key, value []byte) error) error {
	return s.db.View(func(txn *badger.Txn) error {
		it := txn.NewIterator(badger.IteratorOptions{Prefix: prefix})
		defer it.Close()
		for it.Rewind(); it.Valid(); it.Next() {
			value, err := valueOf(it.Item())
			if err == nil {
				err = visit(it.Item().KeyCopy(nil), value)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Erasure is the nodes to erase.
type Erasure struct {
	// Names lists them all, and Nodes those that have a number.
	Names []string
	Nodes map[graph.NodeID]bool
	// Digests holds the erase times to record.
	Digests map[Digest]graph.Time
}

func (x *Erasure) touches(p graph.Pair) bool { return x.Nodes[p.Src] || x.Nodes[p.Dst] }

// Rewrite builds a copy of the database without the erased nodes, the index or
// the survey, calls finish to add to it, and makes it the one that opens next.
// A new database, unlike a delete, leaves no old versions in Badger's files.
// Nothing may be written meanwhile, and Switch must follow.
func (s *Store) Rewrite(x *Erasure, finish func(*Store) error) error {
	r := rewriter{Erasure: x, mention: x.mentions(), events: map[graph.Seq]bool{}}
	var audit Audit
	err := buildGeneration(s.dir, s.generation+1, func(next *Store) error {
		batch := next.db.NewWriteBatch()
		defer batch.Cancel()
		// The log comes first, since it shows which ids go.
		for _, prefix := range []byte{keyLog, keyEventID, keyVerdicts, keyRejects, keyIdentity, keyHead, keyVerdictHead, keyCursor, keyNote, keyErased, keySurvey} {
			err := s.each([]byte{prefix}, func(key, value []byte) error {
				if err := audit.see(key, value); err != nil {
					return err
				}
				if value = r.rewrite(key, value); value == nil {
					return nil
				}
				return set(batch, key, value)
			})
			if err != nil {
				return err
			}
		}
		var failures []error
		for digest, at := range x.Digests {
			failures = append(failures, set(batch, append([]byte{keyErased}, digest[:]...), binary.BigEndian.AppendUint64(nil, uint64(at))))
		}
		if err := errors.Join(append(failures, batch.Flush(), audit.finish())...); err != nil {
			return err
		}
		return finish(next)
	})
	if err != nil {
		return fmt.Errorf("rewrite %s: %w", s.dir, err)
	}
	return nil
}

// rewriter takes values in the order of their keys.
type rewriter struct {
	*Erasure
	mention *regexp.Regexp
	nodes   graph.NodeID
	// events holds the erased events that had an id.
	events map[graph.Seq]bool
}

// rewrite returns a value's replacement, or nil if it has none.
func (r *rewriter) rewrite(key, value []byte) []byte {
	d := &decoder{rest: value}
	switch key[0] {
	case keyLog:
		return r.block(decodeBlock(d, graph.Seq(binary.BigEndian.Uint64(key[1:])))).encode()
	case keyEventID:
		if r.events[graph.Seq(d.uint())] {
			return nil
		}
	case keyVerdicts:
		decisions := decodeDecisions(d)
		for i, decision := range decisions {
			if r.touches(decision.Pair) {
				decisions[i] = graph.Decision{Cause: decision.Cause}
			}
		}
		return encodeDecisions(decisions)
	case keyRejects:
		rejects := decodeRejects(d)
		for i, reject := range rejects {
			if r.mention.Match(reject.Key) || r.mention.Match(reject.Value) {
				rejects[i] = Reject{Value: []byte{}, Reason: "the record named a node that has been erased", Origin: reject.Origin}
			}
		}
		return encodeRejects(rejects)
	case keySurvey:
		// The count of surveys goes on, with none to show.
		var last blob
		if json.Unmarshal(value, &last) == nil {
			value, _ = json.Marshal(blob{Version: last.Version})
		}
	}
	return value
}

func (r *rewriter) block(b *Block) *Block {
	for i := range b.Nodes {
		if r.Nodes[r.nodes] {
			b.Nodes[i] = graph.Node{}
		}
		r.nodes++
	}
	for i, record := range b.Records {
		paired := record.Kind == Event || record.Kind == Feedback || record.Kind == Deletion
		if paired && r.touches(record.Pair) || record.Kind == Description && slices.Contains(r.Names, record.Description.Node) {
			if b.Records[i] = (Record{Kind: Erased}); record.ID != "" {
				r.events[record.Seq] = true
			}
		}
	}
	return b
}

// mentions matches any of the nodes' ids, with or without its type, as a whole word.
func (x *Erasure) mentions() *regexp.Regexp {
	ids := []string{`\b\B`} // never matches
	for _, name := range x.Names {
		if _, id, typed := strings.Cut(name, ":"); typed && id != "" {
			name = id
		}
		ids = append(ids, regexp.QuoteMeta(strings.ToValidUTF8(name, "\ufffd")))
	}
	return regexp.MustCompile(`(^|[^\pL\pN])(` + strings.Join(ids, "|") + `)($|[^\pL\pN])`)
}
