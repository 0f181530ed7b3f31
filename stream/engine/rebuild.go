package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"corvid/denoise"
	"corvid/storage"
	"corvid/storage/graph"
	"corvid/stream/core"
	"corvid/stream/internal/stored"
	"corvid/walks/predict"
)

var (
	// errRelearn means that the stored models cannot be used.
	errRelearn = errors.New("the models must be learned again")
	// errReindex means that the stored index cannot be used.
	errReindex = errors.New("the index must be rebuilt")
)

// rebuild is what a generation needs to build its state, as far as the decisions have been stored.
type rebuild struct {
	head      storage.Head
	stored    core.Position
	truncated storage.Truncated
	// frozen is the setting under which the records after the checkpoint were judged.
	frozen bool
	// memory is the budget that the state must keep to, or 0.
	memory int64
	// file is the model that the user has named, if any.
	file *stored.ModelFile
	// then runs once the state is built, and may also find the index damaged.
	then func() error
}

// buildState takes up where the store left off. The log and the decisions are the truth. The index and the models
// only save time, so bad ones are thrown away.
func (g *generation) buildState(ctx context.Context, r *rebuild) error {
	settings, err := g.loadCheckpoint(ctx, r)
	if errors.Is(err, errReindex) {
		g.config.Log.Warn("rebuilding the index from the log", "cause", err, "records", r.head.Records)
		if err := g.store.DropIndex(&g.checkpoint); err != nil {
			return err
		}
		// The first attempt has changed the models in memory, and may have saved later ones.
		settings, err = g.loadCheckpoint(ctx, r)
	}
	if errors.Is(err, errRelearn) {
		g.config.Log.Warn("rebuilding the index and the models from the log", "cause", err, "records", r.head.Records)
		if err := g.store.DropCheckpoint(&g.checkpoint); err != nil {
			return err
		}
		err = g.load(ctx, r, nil, settings)
	}
	if errors.Is(err, storage.ErrDamaged) {
		return fmt.Errorf("recover %s: %w; restore a backup into a new directory", g.config.Dir, err)
	}
	return err
}

// loadCheckpoint builds the state from any stored models. Even if it fails, it returns the settings for a new model.
func (g *generation) loadCheckpoint(ctx context.Context, r *rebuild) (predict.Settings, error) {
	settings := g.config.Model.over(predict.DefaultSettings())
	models, err := g.readModels()
	if errors.Is(err, storage.ErrDamaged) {
		return settings, fmt.Errorf("%w: %w", errRelearn, err)
	}
	if err != nil {
		return settings, err
	}
	// A model that a new file is about to replace keeps its own settings until then.
	if models != nil && (r.file == nil || r.file.ID == models.ModelFile) {
		settings = g.config.Model.over(models.Model.Settings)
		if !settings.SameWeights(models.Model.Settings) {
			return settings, fmt.Errorf("%w: their settings have changed", errRelearn)
		}
		models.Model.Settings = settings
	}
	return settings, g.load(ctx, r, models, settings)
}

// load builds the state from what is stored of it, and from the log after that.
func (g *generation) load(ctx context.Context, r *rebuild, models *core.Models, settings predict.Settings) error {
	manifest, err := g.readManifest()
	if err != nil {
		return fmt.Errorf("%w: %w", errReindex, err)
	}
	if err := g.newState(r, manifest); err != nil {
		return err
	}
	if err := g.startModels(r, models, settings); err != nil {
		return err
	}
	g.state.SetFrozen(r.frozen)
	if manifest != nil {
		g.state.RestoreVerdicts(manifest)
	}
	err = g.store.EachNodeRecord(g.state.Position().Through, g.state.RestoreNodeRecord)
	if err == nil && manifest != nil && !manifest.HasDetails {
		err = g.restoreDetails(ctx, r)
	}
	if err == nil {
		err = g.replay(ctx, r, models)
	}
	if err == nil && r.then != nil {
		err = r.then()
	}
	err = errors.Join(err, g.finishCheckpoint())
	if pageErr := g.state.Err(); pageErr != nil {
		return fmt.Errorf("%w: %w", errReindex, pageErr)
	}
	return err
}

// restoreDetails gives an index of format 2 the types and weights of its events.
func (g *generation) restoreDetails(ctx context.Context, r *rebuild) error {
	const packEvery = 1 << 16
	for record, err := range g.store.Records(r.truncated.Records+1, g.state.Position().Through) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if record.Kind == graph.EventRecord {
			g.state.RestoreDetails(record)
		}
		// No checkpoint may hold only some of them, but packed pages take little memory.
		if record.Seq%packEvery == 0 && r.memory > 0 {
			g.state.Pages().SetLimit(r.memory / 4)
			g.state.Pages().PackAll()
		}
	}
	return nil
}

func (c *Config) core() core.Config {
	return core.Config{
		Seed:       c.Seed,
		Undirected: c.Undirected,
		Denoise:    denoise.Config{Settle: c.Settle, Variant: c.Judge, Shadow: *c.Shadow},
		Offline:    c.Scratch,
		AlphaOnly:  c.Model.AlphaOnly,

		DecodeModel: c.Model.decode,
	}
}

func (g *generation) newState(r *rebuild, manifest *core.Manifest) error {
	g.modelsAt = g.checkpoint.Through
	g.state = core.New(g.config.core(), g.store, core.Origin{
		Manifest:           manifest,
		TruncatedEvents:    r.truncated.Events,
		TruncatedDecisions: r.truncated.Decisions,
	})
	return g.store.EachNodeBlock(0, r.head.Nodes, g.state.AddNodes)
}

func (g *generation) startModels(r *rebuild, models *core.Models, settings predict.Settings) error {
	switch {
	case models != nil:
		if err := g.state.Restore(*models); err != nil {
			return fmt.Errorf("%w: %w", errRelearn, err)
		}
		return nil
	case r.file != nil:
		return g.state.SetModel(r.file.State, r.file.ID)
	}
	return g.state.SetModel(predict.NewModel(settings, g.config.Seed).State, "")
}

// replay applies the stored decisions that the index lacks. Past the stored models, those learn from each turn again.
func (g *generation) replay(ctx context.Context, r *rebuild, models *core.Models) error {
	const checkEvery = 1024
	reachModels := func() {
		if models != nil && g.state.Position().Through == g.modelsAt {
			g.state.ReachModels(models)
		}
	}
	reachModels()
	from := g.state.Position()
	reader := g.store.Decisions(from.Decisions, r.stored.Decisions)
	var decisions []graph.Decision
	for record, err := range g.store.Records(from.Through+1, r.stored.Through) {
		if err != nil {
			return err
		}
		decisions, err = reader.AppendThrough(decisions[:0], record.Seq)
		if err != nil {
			return err
		}
		blankTruncated(decisions, r.truncated.Records)
		turn, err := g.state.PrepareReplay(record, decisions, record.Seq > g.modelsAt && !g.config.Existing)
		if err != nil {
			return err
		}
		for complete := false; !complete; {
			complete = g.state.Step(&turn)
		}
		if err := g.state.Err(); err != nil {
			return err
		}
		reachModels()
		if record.Seq%checkEvery == 0 {
			if err := errors.Join(ctx.Err(), g.keepWithin(r.memory)); err != nil {
				return err
			}
		}
	}
	return nil
}

// blankTruncated takes the effect out of the decisions on events that have left the log. They keep their places.
func blankTruncated(decisions []graph.Decision, truncated graph.Seq) {
	for i, d := range slices.All(decisions) {
		if d.Verdict.OnEvent() && d.Event <= truncated {
			decisions[i].Verdict = graph.Unjudged
		}
	}
}

// keepWithin holds a state that is being built to a memory budget.
func (g *generation) keepWithin(memory int64) error {
	if memory == 0 {
		return nil
	}
	stats := g.state.Stats()
	crowded, err := g.limitPages(shareMemory(memory, &stats).pages)
	if err != nil || !crowded {
		return err
	}
	return g.beginCheckpoint()
}
