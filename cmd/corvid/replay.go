package main

import (
	"errors"

	"corvid/stream/engine"
	"corvid/stream/offline"
)

// replayFlags are those of every command that runs the engine on a file.
type replayFlags struct {
	fileFlags
	nodeFlags
	engineFlags
}

func (f *replayFlags) stream(in *invocation, paths []string) (input, error) {
	return f.load(in, &f.fileFlags, f.withDirection(f.events), paths)
}

func (f *replayFlags) streamOrGraph(in *invocation, paths []string) (input, error) {
	return f.load(in, &f.fileFlags, f.withDirection(f.edges), paths)
}

// withDirection adds a note for a stream that is undirected, and is not read so. A static graph always is.
func (f *replayFlags) withDirection(read edgeReader) edgeReader {
	return func(in *invocation, paths []string) (input, error) {
		data, err := read(in, paths)
		if err == nil && !f.Undirected && !f.parser.Reading.Static {
			f.noteUndirected(in, paths)
		}
		return data, err
	}
}

// replay calls work with an engine that is about to go over the events. With
// frozen, a model that comes from a file keeps its weights.
func (f *replayFlags) replay(in *invocation, data input, frozen bool, work func(*offline.Replay) error) error {
	config, err := f.config(in)
	if err != nil {
		return err
	}
	config.Model.Freeze = new(frozen && f.Model != "")
	return f.replayWith(in, config, data, work)
}

// replayVerdicts is replay for work that asks the link model nothing, which then need not learn. No verdict
// depends on it.
func (f *replayFlags) replayVerdicts(in *invocation, data input, work func(*offline.Replay) error) error {
	config, err := f.config(in)
	if err != nil {
		return err
	}
	config.Model.Freeze = new(true)
	return f.replayWith(in, config, data, work)
}

func (f *replayFlags) replayWith(
	in *invocation, config engine.Config, data input, work func(*offline.Replay) error,
) error {
	replay, err := offline.NewReplay(in, config, data.edges, data.nodes)
	if err != nil {
		return err
	}
	bar := newProgress(in.stderr)
	replay.Report = bar.show
	err = work(replay)
	bar.clear()
	// A stream that is replayed several times has a name only once.
	if data.name != "" {
		f.leftOut.add(in, data.name, emptyDeletes, int(replay.Progress().Head.Skipped))
	}
	return errors.Join(err, replay.Close())
}
