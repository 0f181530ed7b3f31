package stream

import (
	"slices"
	"sync/atomic"

	"corvid/internal/parallel"
	"corvid/storage/graph"
	"corvid/walks/predict"
)

// Now is the default time of a question: one usual gap after the stream's newest event.
const Now = graph.Never

// Question asks for a node's likeliest next links.
type Question struct {
	Node    string
	K       int
	Links   predict.Links
	At      graph.Time
	Explain bool
}

// Answer is a node's likeliest next links, best first.
type Answer struct {
	Node        string         `json:"node"`
	Source      predict.Source `json:"source" enum:"model,recency,popularity" doc:"What ranked the links: the model, or the rule that stood in for it"`
	Predictions []Link         `json:"predictions" nullable:"false"`
}

// Link is one predicted link.
type Link struct {
	Dst         string               `json:"dst"`
	Score       float32              `json:"score" doc:"From the model: the probability that the pair occurs within the stream's next 1,000 events"`
	New         bool                 `json:"new" doc:"The two have not met, in either direction"`
	Incoming    bool                 `json:"incoming,omitempty" doc:"The link would run from dst to the node, which is never a source"`
	Explanation *predict.Explanation `json:"explanation,omitempty"`
}

// Pair names two nodes.
type Pair struct{ Src, Dst string }

// Reader asks the model about one view. It is valid only inside the call that provides it.
type Reader struct {
	View   graph.View
	Model  *predict.Model
	Scorer *predict.Scorer
}

// read runs ask on the graph of all stored events or, for a replay, of those judged.
func (e *Engine) read(ask func(Reader)) error {
	e.mu.RLock()
	defer e.mu.RUnlock()
	scorer := e.scorers.Get().(*predict.Scorer)
	defer e.scorers.Put(scorer)
	view := e.index.Live()
	if e.config.Scratch {
		view = e.index.Judged()
	}
	scorer.Use(view)
	ask(Reader{view, e.model, scorer})
	return e.errLocked()
}

// readEach runs ask for items 0 to n-1 on all cores, letting writers in after every few.
func (e *Engine) readEach(n int, ask func(r Reader, item int)) error {
	const run = 16
	parallel.For((n+run-1)/run, func(part int) {
		_ = e.read(func(r Reader) { // a failure is lasting, and is returned below
			for item := part * run; item < min(n, (part+1)*run); item++ {
				ask(r, item)
			}
		})
	})
	return e.Err()
}

// Predict answers a question.
func (e *Engine) Predict(q Question) (answer Answer, err error) {
	err = e.read(func(r Reader) { answer = r.Predict(q) })
	return answer, err
}

// Scores scores pairs at one time, and names what scored them.
func (e *Engine) Scores(pairs []Pair, at graph.Time) (scores []float32, source predict.Source, err error) {
	scores = make([]float32, len(pairs))
	// The model can take over between two runs of pairs, and its scores do not compare with the rule's.
	for mixed := new(atomic.Bool); ; {
		if err := e.read(func(r Reader) { source = r.Model.Source() }); err != nil {
			return nil, source, err
		}
		err = e.readEach(len(pairs), func(r Reader, i int) {
			if scores[i] = float32(r.Score(pairs[i], at)); r.Model.Source() != source {
				mixed.Store(true)
			}
		})
		if !mixed.Swap(false) {
			return scores, source, err
		}
	}
}

// Time turns Now into a time.
func (r Reader) Time(at graph.Time) graph.Time {
	if at == Now {
		return r.View.Clock() + r.Model.Tempo.Step
	}
	return at
}

// ID returns a node's number, or NoNode if it had no event before t.
func (r Reader) ID(name string, t graph.Time) graph.NodeID {
	if id := r.View.Names().ID(name); r.View.Knows(id, t) {
		return id
	}
	return graph.NoNode
}

// Score scores one pair.
func (r Reader) Score(p Pair, at graph.Time) float64 {
	t := r.Time(at)
	return r.Scorer.Score(graph.Pair{Src: r.ID(p.Src, t), Dst: r.ID(p.Dst, t)}, t)
}

// Predict answers a question.
func (r Reader) Predict(q Question) Answer {
	t := r.Time(q.At)
	node := r.ID(q.Node, t)
	predictions, source := r.Scorer.Predict(predict.Query{Node: node, Time: t, K: q.K, Links: q.Links})
	answer := Answer{Node: q.Node, Source: source, Predictions: slices.Grow([]Link{}, len(predictions))}
	for _, p := range predictions {
		link := Link{Dst: r.View.Names().Name(p.Node), Score: float32(p.Score), New: p.New, Incoming: p.Pair.Src != node}
		if q.Explain {
			link.Explanation = new(r.Scorer.Explain(p.Pair, t, source))
		}
		answer.Predictions = append(answer.Predictions, link)
	}
	return answer
}
