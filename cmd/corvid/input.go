package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"corvid/ingest"
	"corvid/ingest/spool"
	"corvid/storage/graph"
	"corvid/stream/query"
)

// fileFlags say how to read files.
type fileFlags struct {
	sourceFlags
	SkipBad bool `group:"Input" help:"Report unreadable rows and go on without them."`

	// parser is shared by a command's files, so that all are read in one unit.
	parser  *ingest.Parser
	leftOut leftOut
}

// AfterApply makes the parser once the flags have their values.
func (f *fileFlags) AfterApply() error {
	parser, err := f.newParser()
	f.parser = &parser
	return err
}

// AfterRun ends every command that reads files with the count of the rows that it did not use.
func (f *fileFlags) AfterRun() error { //nolint:unparam // kong calls only a hook that returns an error
	f.leftOut.print()
	return nil
}

const standardInput = "standard input"

// nameOf is what messages call some paths.
func nameOf(paths []string) string {
	switch {
	case len(paths) > 1:
		return fmt.Sprintf("%s and %d more", nameOf(paths[:1]), len(paths)-1)
	case slices.Equal(paths, []string{"-"}):
		return standardInput
	}
	return strings.Join(paths, "")
}

// filesAt lists the files at some paths, of which each may be a folder of part files, or - for standard input.
func filesAt(in *invocation, paths []string) (files []ingest.File, err error) {
	for _, path := range paths {
		if path == "-" && in.stdinUsed {
			return nil, errors.New("only one file can be standard input")
		}
		if path == "-" {
			in.stdinUsed = true
			files = append(files, ingest.StreamFile(standardInput, in.stdin))
			continue
		}
		found, err := ingest.FilesAt(path)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	return files, nil
}

// eachEvent visits the items of some files of events, readable or not.
func (f *fileFlags) eachEvent(in *invocation, paths []string, visit func(*ingest.Item)) error {
	files, err := filesAt(in, paths)
	if err != nil {
		return err
	}
	isEmpty := len(files) > 0
	err = f.parser.EachEvent(files, func(item *ingest.Item) {
		isEmpty = false
		visit(item)
	})
	if err != nil {
		return err
	}
	if isEmpty {
		noteEmpty(in, nameOf(paths))
	}
	f.reportReading(in, nameOf(paths))
	return nil
}

func noteEmpty(in *invocation, name string) {
	fmt.Fprintf(in.stderr, "%s: note: it holds no rows\n", name)
}

// reportReading prints the notes on the files that were last read, and counts the lines passed over in them.
func (f *fileFlags) reportReading(in *invocation, name string) {
	for _, note := range f.parser.Reading.Notes {
		fmt.Fprintf(in.stderr, "%s: note: %s\n", name, note)
	}
	for reason, lines := range f.parser.Reading.LeftOut {
		f.leftOut.add(in, name, reason, lines)
	}
}

// noteUndirected tells of a file that says that its edges have no direction, to a command that gives them one.
func (f *fileFlags) noteUndirected(in *invocation, paths []string) {
	if f.parser.Reading.Undirected {
		fmt.Fprintf(in.stderr, "%s: note: %s\n", nameOf(paths), undirectedNote)
	}
}

const undirectedNote = "it says that its edges are undirected; pass --undirected to treat a pair and its reverse as one"

// rows reads a table about nodes, and reports each bad row. It returns those too, so that the others keep their
// numbers.
func (f *fileFlags) rows(
	in *invocation, path string, read func(io.Reader) ([]ingest.Item, error),
) (all []ingest.Item, err error) {
	if path == "" {
		return nil, nil
	}
	paths := []string{path}
	files, err := filesAt(in, paths)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		items, err := readFile(file, read)
		if err != nil {
			return nil, err
		}
		f.reportReading(in, nameOf(paths))
		all = append(all, items...)
	}
	if len(all) == 0 {
		noteEmpty(in, nameOf(paths))
	}
	return all, f.reportBad(in, nameOf(paths), all)
}

func readFile(file ingest.File, read func(io.Reader) ([]ingest.Item, error)) ([]ingest.Item, error) {
	source, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer source.Close()
	items, err := read(source)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name, err)
	}
	for i := range items {
		items[i].File = file.Name
	}
	return items, nil
}

// reportBad prints the rows that cannot be read, and fails unless they may be skipped.
func (f *fileFlags) reportBad(in *invocation, name string, items []ingest.Item) error {
	return f.reportBadWith(in, name, items, "mend the file, or pass --skip-bad to go on with the rest")
}

// reportBadWith is reportBad with the advice that its error ends in.
func (f *fileFlags) reportBadWith(in *invocation, name string, items []ingest.Item, advice string) error {
	const mostReported = 1000
	bad := 0
	for i := range items {
		if items[i].Err == nil {
			continue
		}
		bad++
		if bad <= mostReported {
			fmt.Fprintf(in.stderr, "%s:%d: %v\n", items[i].File, items[i].Line, items[i].Err)
		}
	}
	if bad > 0 && !f.SkipBad {
		return fmt.Errorf("%s: %s cannot be read; %s", name, countRows(bad), advice)
	}
	f.leftOut.add(in, name, "unreadable", bad)
	return nil
}

func isUnreadable(item ingest.Item) bool { return item.Err != nil }

// edges reads a stream or a static graph. It keeps the readable rows, in their order.
func (f *fileFlags) edges(in *invocation, paths []string) (input, error) {
	data := input{name: nameOf(paths), edges: new(spool.List)}
	in.spools = append(in.spools, data.edges)
	var bad []ingest.Item
	var ids ingest.DuplicateCounter
	skipped := 0
	err := f.eachEvent(in, paths, func(item *ingest.Item) {
		switch {
		case item.Err != nil:
			bad = append(bad, *item)
		case item.Op == ingest.Skip:
			skipped++
		default:
			ids.Add(item)
			data.add(item)
		}
	})
	if err := cmp.Or(err, data.edges.Err()); err != nil {
		return input{}, err
	}
	if err := f.reportBad(in, data.name, bad); err != nil {
		return input{}, err
	}
	f.leftOut.add(in, data.name, emptyDeletes, skipped)
	f.leftOut.add(in, data.name, duplicates, ids.Count())
	data.static = f.parser.Reading.Static
	return data, nil
}

// events reads files that must have times.
func (f *fileFlags) events(in *invocation, paths []string) (input, error) {
	data, err := f.edges(in, paths)
	if err == nil && data.static && data.rows() > 0 {
		return input{}, errNoTimes(paths)
	}
	return data, err
}

func errNoTimes(paths []string) error {
	return fmt.Errorf("%s has no times, which this command needs; name its column time, or say where it is with --time",
		nameOf(paths))
}

// at reads the --at flag, after the events have settled the unit.
func (f *fileFlags) at(text string) (graph.Time, error) {
	if text == "" {
		return query.Now, nil
	}
	format := f.parser.TimeFormat
	t, err := format.Parse(text)
	if err != nil {
		return 0, fmt.Errorf("--at: %w", err)
	}
	return t, nil
}
