// Package missing finds the links that a graph lacks. That is another question than which will come next.
//
// It practises on copies of the graph with some pairs hidden, along with all their events. A classifier learns to tell
// those from the pairs that were absent anyway, by the paths between their ends and by when the ends were active. A
// NetRL agent then learns which of the classifier's best to put back.
package missing

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"corvid/denoise/netrl"
	"corvid/internal/nn"
	"corvid/internal/parallel"
)

// Options say which links to return.
type Options struct {
	// Limit is the most links, and MinProbability the lowest that one may have.
	Limit          int
	MinProbability float32
	Variant        netrl.Variant
	Seed           uint64
}

// VeryLikely is the probability from which a link is added without being asked for.
const VeryLikely = 0.95

// Link is an absent pair, with U below V.
type Link struct {
	U, V int
	// Probability is the share of the pairs like it that are linked.
	Probability float32
}

// folds is the number of parts that the pairs are hidden in.
const folds = 8

// Find returns the likeliest missing links, likeliest first. A graph that is too small to learn from has none.
func Find(ctx context.Context, g *Graph, options Options) ([]Link, error) {
	if options.Limit == 0 || len(g.Events) == 0 {
		return nil, nil
	}
	all := gather(g, options.Seed)
	practice, err := practise(ctx, all, options.Seed)
	if err != nil {
		return nil, err
	}
	m := learn(practice, options, rand.New(rand.NewPCG(options.Seed, 3)))
	// Most graphs have no very likely link, which the practice shows at a fraction of the cost of a search.
	if m == nil || m.highest < options.MinProbability {
		return nil, nil
	}
	links, err := m.searchAll(ctx, all.hide(noFold), options)
	return links[:min(len(links), options.Limit)], err
}

// example is a candidate in a graph with hidden pairs.
type example struct {
	u, v     int32
	features [featureDim]float32
	hidden   bool
}

// absentOneIn is how many of the absent candidates one example stands for.
const absentOneIn = 3

// practise returns the examples of each fold, from a sample of the nodes.
func practise(ctx context.Context, all *pairs, seed uint64) ([][]example, error) {
	const sourcesInFold = 800
	examples := make([][]example, folds)
	parallel.ForSpare(folds, func(fold int) {
		if ctx.Err() != nil {
			return
		}
		rng := rand.New(rand.NewPCG(seed, uint64(fold)))
		s := newSearcher(all.hide(fold))
		sources := map[int32]bool{}
		// Nodes are drawn by their degrees, since that is where links go missing.
		for draws := 0; len(sources) < sourcesInFold && draws < 4*sourcesInFold; draws++ {
			drawn := &all.list[rng.IntN(len(all.list))]
			u := [2]int32{drawn.u, drawn.v}[rng.IntN(2)]
			if sources[u] {
				continue
			}
			sources[u] = true
			s.search(u)
			for i, v := range s.candidates {
				if hidden := s.isHidden(u, v); hidden || rng.IntN(absentOneIn) == 0 {
					features := [featureDim]float32(s.features.Row(i))
					examples[fold] = append(examples[fold], example{u: u, v: v, features: features, hidden: hidden})
				}
			}
		}
	})
	return examples, ctx.Err()
}

// searchAll scores every node's candidates. A pair that both its ends offer gets the mean.
func (m *model) searchAll(ctx context.Context, g *visible, options Options) ([]Link, error) {
	const parts = 8
	found := make([][]offer, parts)
	// The classifier's best go on to the agent. That is more than are wanted, and at least some thousands.
	kept := 8 * min(max(options.Limit, 1000), len(g.list)+g.Nodes)
	byLogit := func(a, b offer) int {
		return cmp.Or(cmp.Compare(b.logit, a.logit), cmp.Compare(a.u, b.u), cmp.Compare(a.v, b.v))
	}
	best := func(offers []offer) []offer {
		slices.SortFunc(offers, byLogit)
		return offers[:min(len(offers), kept)]
	}
	parallel.ForSpare(parts, func(part int) {
		s := newSearcher(g)
		var tape nn.Tape
		floor := float32(-1e9)
		for u := int32(part); int(u) < g.Nodes && ctx.Err() == nil; u += parts {
			s.search(u)
			for i, logit := range m.logits(&tape, s.features) {
				if logit >= floor {
					features := new([featureDim]float32(s.features.Row(i)))
					found[part] = append(found[part], offer{u: u, v: s.candidates[i], logit: logit, features: features})
				}
			}
			if len(found[part]) > 2*kept {
				found[part] = best(found[part])
				floor = found[part][kept-1].logit
			}
		}
	})
	return m.merge(best(slices.Concat(found...)), options), ctx.Err()
}

// offer is a candidate, as one of its ends sees it.
type offer struct {
	u, v  int32
	logit float32
	// features is apart, so that lists of offers are small. Copying a large one cannot be interrupted, and holds up a
	// whole server if the garbage collector starts meanwhile.
	features *[featureDim]float32
}

func (m *model) merge(offers []offer, options Options) (links []Link) {
	places := map[[2]int]int{}
	for i := range offers {
		o := &offers[i]
		link := Link{U: int(min(o.u, o.v)), V: int(max(o.u, o.v)), Probability: m.probability(o)}
		if at, seen := places[[2]int{link.U, link.V}]; seen {
			links[at].Probability = (links[at].Probability + link.Probability) / 2
			continue
		}
		places[[2]int{link.U, link.V}] = len(links)
		links = append(links, link)
	}
	slices.SortStableFunc(links, func(a, b Link) int { return cmp.Compare(b.Probability, a.Probability) })
	return slices.DeleteFunc(links, func(l Link) bool { return l.Probability < options.MinProbability })
}
