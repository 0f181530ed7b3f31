package analytics

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"corvid/denoise"
	"corvid/internal/parallel"
	"corvid/internal/wait"
	"corvid/storage"
	"corvid/storage/graph"
	"corvid/stream/core"
	"corvid/stream/engine"
)

// Runner refreshes an engine's analytics. Any goroutine may ask it for the latest, and one at a time may refresh.
type Runner struct {
	engine *engine.Engine
	latest atomic.Pointer[Result]
	// replacing orders those who replace the latest result.
	replacing sync.Mutex
	failure   atomic.Pointer[error]

	// searching is a lock on missing, whose waiting can end with a context.
	searching chan struct{}
	missing   missingList
}

// NewRunner starts from the stored result, or from none if that is damaged, since the next will replace it.
func NewRunner(e *engine.Engine) *Runner {
	result := new(Result)
	var version uint64
	err := e.WithStore(func(store *storage.Store) (err error) {
		var data []byte
		data, version, err = store.Analytics()
		if err == nil && len(data) > 0 {
			result, err = decodeResult(data)
		}
		return err
	})
	if err != nil {
		e.Config().Log.Warn("the stored embedding and communities cannot be read, and will be made again", "cause", err)
		result = new(Result)
	}
	result.Version = version
	// The stored result may still hold the nodes of an erasure that has not finished.
	result.erasures = e.Progress().Erasures.Finished()
	result.numberRows()
	r := &Runner{engine: e, searching: make(chan struct{}, 1)}
	r.latest.Store(result)
	return r
}

// Peek returns the latest result without waiting. It may still list a node that has just been erased, so it is
// only for counts and versions.
func (r *Runner) Peek() *Result { return r.latest.Load() }

// Latest returns the latest result, less any nodes that have been erased since. It may be empty.
func (r *Runner) Latest() *Result {
	if result := r.Peek(); result.erasures == r.engine.Progress().Erasures.Count {
		return result
	}
	r.replacing.Lock()
	defer r.replacing.Unlock()
	result, p := r.Peek(), r.engine.Progress()
	if result.erasures != p.Erasures.Count {
		result = result.without(func(name string) bool { return p.Erased.Covers(name, graph.MinTime) })
		result.erasures = p.Erasures.Count
		r.latest.Store(result)
	}
	return result
}

// Err says why the last refresh gave no result, if a method failed on the graph.
func (r *Runner) Err() error {
	if err := r.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// errMethodFailed means that one of the whole-graph methods has panicked.
var errMethodFailed = errors.New("the embedding, communities, labels and missing links could not be refreshed")

// Compute brings the latest result up to date, in memory only.
func (r *Runner) Compute(ctx context.Context) error {
	next, err := r.next(ctx)
	if next != nil {
		r.replace(next)
	}
	return err
}

// Refresh brings the latest result up to date, and stores it.
func (r *Runner) Refresh(ctx context.Context) error {
	next, err := r.next(ctx)
	if next == nil {
		return err
	}
	if err := r.engine.WaitDisk(ctx); err != nil {
		return err
	}
	data := next.encode()
	outdated := false
	err = r.engine.WithStore(func(store *storage.Store) (err error) {
		// A result from before an erasure would put the erased names back on the disk.
		outdated = next.erasures != r.engine.Progress().Erasures.Count
		if !outdated {
			next.Version, err = store.SaveAnalytics(data)
		}
		return err
	})
	if err != nil || outdated {
		return r.engine.Fail(err)
	}
	r.replace(next)
	return nil
}

func (r *Runner) replace(next *Result) {
	r.replacing.Lock()
	defer r.replacing.Unlock()
	r.latest.Store(next)
	r.engine.Wake()
}

// next returns nil if nothing has been judged since the latest result.
func (r *Runner) next(ctx context.Context) (*Result, error) {
	start := time.Now()
	last := r.Latest()
	next := &Result{Through: r.engine.Progress().Stored.Through, Version: last.Version, erasures: last.erasures}
	if next.Through == last.Through {
		return nil, nil
	}
	g, err := CleanGraph(ctx, r.engine, last.Names)
	if err != nil {
		return nil, err
	}
	if g.Len() > 0 {
		compute := func() error { return next.compute(ctx, g, last, r.engine.Config().Seed) }
		if err := runApart(ctx, compute); err != nil {
			return nil, err
		}
	}
	next.Took = time.Since(start)
	next.numberRows()
	return next, nil
}

// runApart runs a method that touches only its own copy of the graph, so a shutdown need not wait for it.
func runApart(ctx context.Context, method func() error) error {
	done := make(chan error, 1)
	parallel.GoInBackground(func() {
		defer func() {
			if cause := recover(); cause != nil {
				done <- fmt.Errorf("%w: %v", errMethodFailed, cause)
			}
		}()
		done <- method()
	})
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-done:
		return err
	}
}

// Run refreshes until ctx ends. It takes at most a fraction of the time, and a fifth of that while judging is busy.
// After each refresh it calls Infer with addShare.
func (r *Runner) Run(ctx context.Context, fraction float64, addShare *float64) error {
	const shortestPause, pauseAfterFailure = time.Second, time.Minute
	release := parallel.ReserveCore()
	defer release()
	var inferring time.Duration
	for {
		took := r.Peek().Took + inferring
		wait.Sleep(ctx, max(shortestPause, time.Duration(float64(took)*(1/fraction-1))))
		_, err := r.engine.Wait(ctx, func(p *engine.Progress) bool { return p.Stored.Through > r.Latest().Through })
		if err != nil {
			return err
		}
		if err := r.waitIdle(ctx, time.Duration(float64(max(took, shortestPause))*4/fraction)); err != nil {
			return err
		}
		if !r.engine.Budget().FitsAnalytics {
			continue
		}
		err = r.Refresh(ctx)
		if err == nil {
			start := time.Now()
			err = r.Infer(ctx, addShare)
			inferring = time.Since(start)
		}
		if err != nil && !errors.Is(err, errMethodFailed) {
			return err
		}
		r.failure.Store(&err)
		if err != nil {
			wait.Sleep(ctx, pauseAfterFailure)
		}
	}
}

// waitIdle waits until judging has caught up and takes under a fifth of the time, but no longer than a limit.
func (r *Runner) waitIdle(ctx context.Context, limit time.Duration) error {
	const interval = 250 * time.Millisecond
	for end := time.Now().Add(limit); time.Now().Before(end); {
		before := r.engine.JudgingTime()
		wait.Sleep(ctx, interval)
		if err := r.engine.WaitJudged(ctx, time.Until(end)); err != nil {
			return err
		}
		if r.engine.JudgingTime()-before < interval/5 {
			break
		}
	}
	return nil
}

// CleanGraph copies the clean graph's observed pairs, a part at a time so that judging goes on. The given names
// come first, in their order.
func CleanGraph(ctx context.Context, e *engine.Engine, first []string) (*graph.Static, error) {
	const nodesAtOnce = 128
	var b graph.StaticBuilder
	for _, name := range first {
		b.Node(name)
	}
	for start := 0; start < e.Progress().Numbered; start += nodesAtOnce {
		err := e.Read(ctx, func(view core.View) error {
			for src := start; src < min(start+nodesAtOnce, view.Names().Len()); src++ {
				addLinks(&b, view, graph.NodeID(src))
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	var attrs map[string]graph.NodeAttrs
	err := e.Read(ctx, func(view core.View) error {
		attrs = view.AllAttrs()
		return nil
	})
	for _, name := range slices.Sorted(maps.Keys(attrs)) {
		b.SetAttrs(attrs[name])
	}
	return b.Build(), err
}

func addLinks(b *graph.StaticBuilder, view core.View, src graph.NodeID) {
	names := view.Names()
	for _, pair := range view.Verdicts().From(src) {
		events, _ := view.Verdicts().In(denoise.Clean, pair)
		if events.Count > 0 && !names.HidesPair(pair) {
			b.Link(b.Node(names.Name(src)), b.Node(names.Name(pair.Dst)), float32(events.Count))
		}
	}
}
