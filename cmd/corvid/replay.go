package main

import (
	"errors"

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

// learning says what the link model learns in a replay.
type learning int

const (
	// learnsAll goes on from any model file.
	learnsAll learning = iota
	// learnsUnlessGiven keeps the weights of a model file.
	learnsUnlessGiven
	// learnsAlpha is for work that only samples walks. A model file keeps its time bias too.
	learnsAlpha
	// learnsNothing is for work that needs only verdicts, which never depend on the link model.
	learnsNothing
)

// replay calls work with an engine that is about to go over the events.
func (f *replayFlags) replay(in *invocation, data input, learns learning, work func(*offline.Replay) error) error {
	config, err := f.config(in)
	if err != nil {
		return err
	}
	config.Model.Freeze = new(learns == learnsNothing || learns != learnsAll && f.Model != "")
	config.Model.AlphaOnly = learns == learnsAlpha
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
