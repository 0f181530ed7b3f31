package predict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"corvid/storage/graph"
	"corvid/walks"
	"corvid/walks/features"
)

// Explanation is what weighed most in one pair's score.
type Explanation struct {
	History []Reason `json:"history" doc:"What is known of the two nodes, weightiest first"`
	Walks   []Reason `json:"walks,omitempty" doc:"The walks that raised the score most"`
}

// Reason is one group of inputs, or one walk.
type Reason struct {
	Text string `json:"text"`
	// Lift is 0 when a baseline answered.
	Lift float32 `json:"lift" doc:"How much lower the log of the pair's chance would be without it"`
	Hops []Hop   `json:"hops,omitempty" doc:"The links that it rests on, newest first"`
}

// Hop is one event that a reason rests on.
type Hop struct {
	Src  string `json:"src"`
	Dst  string `json:"dst"`
	Time string `json:"time" format:"date-time"`
}

const walksShown = 3

// Explain says what is known of a pair. If the model ranked it, it also weighs each group of inputs and each walk,
// by how far the logit falls without it.
func (s *Scorer) Explain(p graph.Pair, t graph.Time, rankedBy Source) Explanation {
	return s.ExplainFor(Query{Node: p.Src, Time: t}, p, rankedBy, nil)
}

// ExplainFor is Explain for a pair in the answer to a query, whose type and history it heeds. Apart from the pair's
// own ends, it names no node that hide accepts. Hide may be nil.
func (s *Scorer) ExplainFor(q Query, p graph.Pair, rankedBy Source, hide func(graph.NodeID) bool) Explanation {
	s.ask(q)
	from := s.contextOf(p.Src, q.Time)
	facts := s.describe(from, p.Dst)
	about := features.Subject{Target: p.Dst, Incoming: p.Dst == q.Node && p.Src != q.Node, Facts: facts}
	about.Hide = func(v graph.NodeID) bool {
		return s.view.Names().Hides(v) || hide != nil && v != p.Src && v != p.Dst && hide(v)
	}
	groups := features.Explained(about)
	var e Explanation
	for _, group := range groups {
		statement := group.Text(&from.SourceContext, about)
		e.History = append(e.History, Reason{Text: statement.Text, Hops: s.hopsOf(statement.Events)})
	}
	isSilent := func(r Reason) bool { return r.Text == "" }
	if rankedBy != ByModel {
		e.History = slices.DeleteFunc(e.History, isSilent)
		return e
	}
	var inputs []float32
	if s.model.Settings.UseHistory {
		inputs = slices.Clone(s.rows.Data)
		for i, lift := range s.groupLifts(from, inputs, classOf(&facts), groups) {
			e.History[i].Lift = lift
		}
		slices.SortStableFunc(e.History, byLift)
	}
	e.History = slices.DeleteFunc(e.History, isSilent)
	if s.model.Settings.UseWalks {
		e.Walks = s.explainWalks(from, about, inputs)
	}
	return e
}

// hopsOf names some events, newest first. It leaves out those of a visitor, who has no name.
func (s *Scorer) hopsOf(events []graph.Edge) []Hop {
	slices.SortStableFunc(events, func(a, b graph.Edge) int { return cmp.Compare(b.Time, a.Time) })
	names := s.view.Names()
	var hops []Hop
	for _, e := range events {
		if e.Src != graph.NoNode {
			hops = append(hops, Hop{Src: names.Name(e.Src), Dst: names.Name(e.Dst), Time: e.Time.String()})
		}
	}
	return hops
}

// groupLifts returns how far a pair's logit falls when each group of its inputs takes the values of an unseen node.
func (s *Scorer) groupLifts(from *sourceContext, inputs []float32, c class, groups []features.Group) []float32 {
	var unseen [pairDim]float32
	from.describe(unseen[:], graph.NoNode)
	copy(s.rows.Data, inputs)
	whole := s.historyLogit(from, c)

	lifts := make([]float32, len(groups))
	for i, group := range groups {
		copy(s.rows.Data, inputs)
		if group.Name == features.Source {
			lifts[i] = whole - s.logitWithUnseenSource(group, from.Time, c)
			continue
		}
		copy(s.rows.Data[group.Start:group.End], unseen[group.Start:])
		classWithout := c
		if group.Name == features.Meetings {
			classWithout = firstTime
		}
		lifts[i] = whole - s.historyLogit(from, classWithout)
	}
	return lifts
}

// logitWithUnseenSource scores the pair in s.rows as if its source had no activity of its own.
func (s *Scorer) logitWithUnseenSource(activity features.Group, t graph.Time, c class) float32 {
	var unseen sourceContext
	unseen.set(s.view, graph.NoNode, s.moment(t))
	copy(s.rows.Data[activity.Start:activity.End], unseen.Vector[activity.Start:])
	return s.historyLogit(&unseen, c)
}

// explainWalks returns the walks that raised a pair's logit most.
func (s *Scorer) explainWalks(from *sourceContext, about features.Subject, inputs []float32) []Reason {
	weights := s.model.Walks.Average
	sets := [2]*walks.Set{s.walksFrom(from), &s.targetWalks}
	s.walkLogit(weights, &s.pass, sets, about.Target, inputs)
	var reasons []Reason
	for _, walk := range s.model.cawn.Influences(weights, &s.pass) {
		set := sets[walk.Side]
		if walk.Lift > 0 && walk.Step > 0 && !visitsHidden(set, walk.Step, about.Hide) {
			reasons = append(reasons, s.walkReason(set, walk.Step, walk.Lift))
		}
	}
	slices.SortStableFunc(reasons, byLift)
	return firstDistinct(reasons, walksShown)
}

func byLift(a, b Reason) int { return cmp.Compare(b.Lift, a.Lift) }

// firstDistinct returns the first n reasons whose texts differ. Two walks read alike if their events are close in time.
func firstDistinct(reasons []Reason, n int) []Reason {
	var distinct []Reason
	for _, reason := range reasons {
		if len(distinct) == n {
			break
		}
		if !slices.ContainsFunc(distinct, func(seen Reason) bool { return seen.Text == reason.Text }) {
			distinct = append(distinct, reason)
		}
	}
	return distinct
}

// visitsHidden reports whether the walk that ends at a step visits a node that must go unmentioned.
func visitsHidden(set *walks.Set, last int, hide func(graph.NodeID) bool) bool {
	for _, i := range set.Path(last) {
		if hide(set.Steps[i].Node) {
			return true
		}
	}
	return false
}

// walkReason puts the walk that ends at a step into words.
func (s *Scorer) walkReason(set *walks.Set, last int, lift float32) Reason {
	names := s.view.Names()
	now := set.Steps[0].Time
	path := set.Path(last)[1:]
	// A join's second event may be the later one.
	slices.SortStableFunc(path, func(a, b int) int { return cmp.Compare(set.Steps[b].Time, set.Steps[a].Time) })
	var hops []Hop
	var parts []string
	for _, i := range path {
		step := set.Steps[i]
		hop := Hop{Src: names.Name(step.Node), Dst: names.Name(set.Steps[step.Parent].Node), Time: step.Time.String()}
		if step.Along {
			hop.Src, hop.Dst = hop.Dst, hop.Src
		}
		hops = append(hops, hop)
		parts = append(parts, fmt.Sprintf("%s → %s (%s)", hop.Src, hop.Dst, features.Ago(now-step.Time)))
	}
	return Reason{Text: strings.Join(parts, ", after "), Lift: lift, Hops: hops}
}
