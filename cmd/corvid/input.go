package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/dustin/go-humanize/english"

	"corvid/ingest"
	"corvid/storage/graph"
	"corvid/stream"
)

// fileFlags say how to read files.
type fileFlags struct {
	timeFlags
	SkipBad bool `group:"Input" help:"Report unreadable rows and go on without them."`

	// parser is shared by a command's files, so that all are read in one unit.
	parser *ingest.Parser
}

func (f *fileFlags) sharedParser() *ingest.Parser {
	if f.parser == nil {
		f.parser = &ingest.Parser{TimeFormat: f.format()}
	}
	return f.parser
}

// readRows reads a file, where - is standard input, and reports each bad row.
// It returns the bad rows too, so that the others keep their numbers.
func readRows[Row any](in *invocation, f *fileFlags, path string, read func(io.Reader) ([]Row, error), fault func(*Row) (line int, err error)) ([]Row, error) {
	source := in.stdin
	if path == "-" {
		if in.stdinUsed {
			return nil, errors.New("only one file can be standard input")
		}
		in.stdinUsed, path = true, "standard input"
	} else {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		source = file
	}
	rows, err := read(source)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	const mostReported = 1000
	bad := 0
	for i := range rows {
		if line, err := fault(&rows[i]); err != nil {
			if bad++; bad <= mostReported {
				fmt.Fprintf(in.stderr, "%s:%d: %v\n", path, line, err)
			}
		}
	}
	count := english.Plural(bad, "row", "")
	if bad > 0 && !f.SkipBad {
		return nil, fmt.Errorf("%s: %s cannot be read; mend the file, or pass --skip-bad to go on with the rest", path, count)
	} else if bad > 0 {
		fmt.Fprintf(in.stderr, "%s: skipped %s\n", path, count)
	}
	return rows, nil
}

func itemFault(item *ingest.Item) (int, error) { return item.Line, item.Err }

// events returns a file's readable events, in the file's order.
func (f *fileFlags) events(in *invocation, path string) ([]ingest.Item, error) {
	items, err := readRows(in, f, path, f.sharedParser().Events, itemFault)
	return slices.DeleteFunc(items, func(item ingest.Item) bool { return item.Err != nil }), err
}

func (f *fileFlags) descriptions(in *invocation, path string) ([]ingest.Description, error) {
	if path == "" {
		return nil, nil
	}
	rows, err := readRows(in, f, path, ingest.Descriptions, func(d *ingest.Description) (int, error) { return d.Line, d.Err })
	return slices.DeleteFunc(rows, func(d ingest.Description) bool { return d.Err != nil }), err
}

// at reads the --at flag, after the events have settled the unit.
func (f *fileFlags) at(text string) (graph.Time, error) {
	if text == "" {
		return stream.Now, nil
	}
	format := f.sharedParser().TimeFormat
	t, err := format.Parse(text)
	if err != nil {
		return 0, fmt.Errorf("--at: %w", err)
	}
	return t, nil
}

// replayFlags are those of every command that runs the engine on a file.
type replayFlags struct {
	fileFlags
	engineFlags
	Features string `group:"Input" placeholder:"FILE" help:"Node features: node and numeric columns, or node,features with index:value pairs."`
}

// replay calls work with an engine that is about to go over the events. With
// frozen, a model that comes from a file keeps its weights.
func (f *replayFlags) replay(in *invocation, events []ingest.Item, frozen bool, work func(*stream.Replay) error) error {
	config, err := f.config(in)
	if err != nil {
		return err
	}
	descriptions, err := f.descriptions(in, f.Features)
	if err != nil {
		return err
	}
	config.Model.Freeze = frozen && f.Model != ""
	replay, err := stream.NewReplay(config, events)
	if err != nil {
		return err
	}
	bar := newProgress(in.stderr)
	replay.Progress = bar.show
	if err = replay.Describe(descriptions); err == nil {
		err = work(replay)
	}
	bar.clear()
	return errors.Join(err, replay.Close())
}
