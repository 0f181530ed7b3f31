package graph

// Share is one instance's part of the work in a group. Pairs and nodes are
// hashed to the partitions of the verdicts topic, which Kafka deals out.
// A nil Share is that of an instance on its own, which owns everything.
type Share struct {
	// Generation is the group's, which rises each time that the partitions are dealt.
	Generation int
	// Mine has a place for each partition. It is empty while the instance has not joined.
	Mine []bool
}

func (s *Share) owns(hash uint64) bool { return len(s.Mine) > 0 && s.Mine[hash%uint64(len(s.Mine))] }

// OwnsNode reports whether the instance publishes a node's predictions.
func (s *Share) OwnsNode(names *Names, v NodeID) bool { return s == nil || s.owns(names.Hash(v)) }

// OwnsPair reports whether the instance judges and publishes a pair. One instance has both its directions.
func (s *Share) OwnsPair(names *Names, p Pair) bool {
	return s == nil || s.owns(Mix(names.Hash(p.Src)+names.Hash(p.Dst)))
}

// Leads reports whether the instance does the jobs that cannot be divided.
func (s *Share) Leads() bool { return s == nil || s.owns(0) }

// Partitions lists those that the instance has.
func (s *Share) Partitions() []int {
	partitions := []int{}
	for partition, mine := range s.Mine {
		if mine {
			partitions = append(partitions, partition)
		}
	}
	return partitions
}
