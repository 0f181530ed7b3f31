package stream

import (
	"errors"
	"fmt"
	"sync"

	"corvid/denoise"
	"corvid/storage"
	"corvid/storage/graph"
	"corvid/walks/predict"
)

// errRelearn means that the checkpoint is whole, but for a model of another shape.
var errRelearn = errors.New("the model's settings have changed")

// recover rebuilds memory from the store. The log and the verdicts are the
// truth; the checkpoint only saves time, so a bad one is thrown away.
func (e *Engine) recover(file *ModelFile) (err error) {
	if e.head, err = e.store.Head(); err != nil {
		return err
	}
	if e.stored, err = e.store.VerdictHead(); err != nil {
		return err
	}
	if e.erased, err = e.store.Erased(); err != nil {
		return err
	}
	e.loadSurvey()
	settings, err := e.resume(file)
	if errors.Is(err, storage.ErrDamaged) || errors.Is(err, errRelearn) {
		e.config.Log.Warn("rebuilding the index and the models from the log", "cause", err, "records", e.head.Records)
		e.checkpoint = storage.Checkpoint{}
		if err = e.store.DropCheckpoint(); err == nil {
			err = e.start(settings, file)
		}
	}
	if err != nil {
		return err
	}
	if err := errors.Join(e.indexLog(), e.catchUp()); err != nil {
		return fmt.Errorf("recover %s: %w; restore the directory from a copy", e.config.Dir, err)
	}
	if file != nil && file.digest != e.modelFile {
		if err := e.adopt(file.State, file.digest); err != nil {
			return err
		}
	}
	if e.config.Scratch {
		return nil
	}
	return e.Checkpoint()
}

// resume takes up the checkpoint, if there is one. Even when it fails, it returns the settings to start again with.
func (e *Engine) resume(file *ModelFile) (predict.Settings, error) {
	settings := e.config.Model.over(predict.DefaultSettings())
	saved, err := e.readCheckpoint()
	if err != nil {
		return settings, err
	}
	if saved == nil {
		// A crash during the first checkpoint may have left chunks.
		return settings, errors.Join(e.store.EachOwner(&e.checkpoint, nil), e.start(settings, file))
	}
	if file == nil || file.digest == saved.ModelFile {
		if settings = e.config.Model.over(saved.Model.Settings); !settings.SameWeights(saved.Model.Settings) {
			return settings, errRelearn
		}
		saved.Model.Settings = settings
	}
	e.newGraph()
	if err := errors.Join(e.adopt(saved.Model, saved.ModelFile), e.denoiser.Restore(saved.Denoiser)); err != nil {
		return settings, fmt.Errorf("%w: %w", storage.ErrDamaged, err)
	}
	e.learner.Progress = saved.Progress
	return settings, e.store.EachOwner(&e.checkpoint, e.index.Reshelve)
}

// start begins with no graph, and a model that is new or from a file.
func (e *Engine) start(settings predict.Settings, file *ModelFile) error {
	e.newGraph()
	if file != nil {
		return e.adopt(file.State, file.digest)
	}
	return e.adopt(predict.NewModel(settings, e.config.Seed).State, "")
}

func (e *Engine) newGraph() {
	e.index = graph.NewIndex(e.store, e.config.CachedEdges, e.config.Undirected)
	e.hunches = &hunches{view: e.index.Judged()}
	e.denoiser = denoise.New(e.config.Denoise, e.index, e.hunches.of)
}

func (e *Engine) adopt(state predict.State, file string) (err error) {
	if e.model, err = predict.RestoreModel(state, e.config.Seed); err != nil {
		return err
	}
	e.modelFile, e.learner, e.hunches.scorer = file, predict.NewLearner(e.model), predict.NewScorer(e.model)
	model := e.model
	e.scorers = &sync.Pool{New: func() any { return predict.NewScorer(model) }}
	e.learner.Frozen = e.config.Model.Freeze
	// A replay shows nobody its live figures, so it needs trials only to decide on trust.
	e.learner.Unwatched = e.config.Scratch
	e.index.SetAlpha(e.model.Alpha())
	return nil
}

func (e *Engine) indexLog() error {
	for next := graph.Seq(1); next <= e.head.Records; {
		block, err := e.store.Block(next)
		if err != nil {
			return err
		}
		e.indexBlock(block, e.checkpoint.Through)
		next += graph.Seq(len(block.Records))
	}
	return e.index.Err()
}

// catchUp applies the stored verdicts. Past the checkpoint it takes each turn
// again, for what the models learn from it, but the stored decisions stand:
// they may have been published.
func (e *Engine) catchUp() error {
	verdicts := verdictReader{store: e.store, end: e.stored.Decisions}
	applyStored := func(through graph.Seq) error {
		return verdicts.eachThrough(through, func(decisions []graph.Decision) { e.apply(through, decisions) })
	}
	if err := applyStored(e.checkpoint.Through); err != nil {
		return err
	}
	for e.applied.Through < e.stored.Through {
		records, err := e.unjudged()
		if err != nil {
			return err
		}
		e.turn(&records[0])
		if err := applyStored(records[0].Seq); err != nil {
			return err
		}
	}
	return e.index.Err()
}

// verdictReader reads stored decisions in order.
type verdictReader struct {
	store     *storage.Store
	next, end uint64
	waiting   []graph.Decision
}

// eachThrough visits, in one run or more, the unread decisions caused by records up to the given one.
func (r *verdictReader) eachThrough(cause graph.Seq, visit func([]graph.Decision)) (err error) {
	for {
		if len(r.waiting) == 0 && r.next < r.end {
			if r.waiting, err = r.store.Verdicts(r.next); err != nil {
				return err
			}
		}
		n := 0
		for n < len(r.waiting) && r.waiting[n].Cause <= cause {
			n++
		}
		visit(r.waiting[:n])
		if r.waiting, r.next = r.waiting[n:], r.next+uint64(n); len(r.waiting) > 0 || r.next >= r.end {
			return nil
		}
	}
}
