// Bench measures Corvid on public data, and writes the tables in docs/.
//
//	CORVID_DATASETS=~/data go run ./bench links
//
// Run it from the repository's root, with nothing else running. With no argument it lists the tables.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"corvid/ingest"
	"corvid/ingest/spool"
	"corvid/internal/parallel"
	"corvid/stream/engine"
	"corvid/stream/offline"
)

// table is one measurement, and the page that shows it. One with no page is only printed.
type table struct {
	page    string
	measure func(context.Context, *markdown) error
}

var tables = map[string]table{
	"links":        {page: "accuracy", measure: linkAblation},
	"recommenders": {page: "accuracy", measure: recommenders},
	"vectors":      {page: "accuracy", measure: nodeVectors},
	"tgb":          {page: "accuracy", measure: tgblWiki},
	"cawn":         {measure: plainCAWN},
	"online":       {measure: onlineLearning},
	"scores":       {page: "accuracy", measure: calibration},

	"streams":    {page: "denoising", measure: streamAblation},
	"lost":       {page: "denoising", measure: realDataLost},
	"accounts":   {page: "denoising", measure: plantedAccounts},
	"missing":    {page: "denoising", measure: missingLinks},
	"surprise":   {page: "alerts", measure: surpriseOnAttacks},
	"graphs":     {page: "denoising", measure: graphAblation},
	"benefit":    {page: "denoising", measure: benefitToLinks},
	"onset":      {page: "denoising", measure: lateOnset},
	"copresence": {page: "denoising", measure: copresence},
	"sparsify":   {page: "denoising", measure: sparsification},

	"embedding":   {page: "structure", measure: embeddingAblation},
	"communities": {page: "structure", measure: communityAblation},
	"feedback":    {page: "structure", measure: structureFeedback},
	"scale":       {page: "structure", measure: structureAtScale},

	"performance": {page: "performance", measure: performance},
	"timings":     {page: "performance", measure: timings},
	"tpnet":       {page: "performance", measure: trainingBesideTPNet},
	"formats":     {page: "performance", measure: formats},
	"steady":      {page: "performance", measure: steadyLatency},
	"capacity":    {page: "performance", measure: capacity},
}

var (
	only = flag.String("only", "",
		"measure just these parts of a table, separated by commas, and write no page")
	runs      = flag.Int("runs", 3, "how many runs performance, steady, tpnet and capacity make")
	python    = flag.String("python", "python3", "an interpreter with the peers; see docs/contributing.md")
	release   = flag.String("release", "", "a binary of the last release, which performance runs by turns")
	longest   = flag.Int("events", 10_000_000, "the length of the streams of capacity")
	peerLimit = flag.Duration("limit", 20*time.Minute, "how long tpnet lets TPNet train")
	steady    = flag.Duration("steady", 10*time.Minute, "how long each run of steady lasts")
)

func wanted(part string) bool { return *only == "" || slices.Contains(strings.Split(*only, ","), part) }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	flag.Parse()
	err := run(ctx, flag.Args())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, names []string) error {
	if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return tables[name].measure == nil }) {
		return fmt.Errorf("name one or more of %s", strings.Join(slices.Sorted(maps.Keys(tables)), ", "))
	}
	if os.Getenv("CORVID_DATASETS") == "" {
		return errors.New("set CORVID_DATASETS to the folder of data sets; docs/contributing.md shows its layout")
	}
	for _, name := range names {
		var s markdown
		if err := tables[name].measure(ctx, &s); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if *only != "" || tables[name].page == "" {
			continue
		}
		if err := s.publish(filepath.Join("docs", tables[name].page+".md"), name); err != nil {
			return err
		}
	}
	return nil
}

// markdown collects Markdown, and shows it as it grows.
type markdown struct{ strings.Builder }

func (s *markdown) line(format string, args ...any) {
	fmt.Printf(format+"\n", args...)
	fmt.Fprintf(s, format+"\n", args...)
}

func (s *markdown) header(names ...string) {
	s.line("| %s |\n|%s", strings.Join(names, " | "), strings.Repeat("---|", len(names)))
}

// row shows each float with three decimals.
func (s *markdown) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		if _, isFloat := cell.(float64); isFloat {
			texts[i] = fmt.Sprintf("%.3f", cell)
		} else {
			texts[i] = fmt.Sprint(cell)
		}
	}
	s.line("| %s |", strings.Join(texts, " | "))
}

// publish replaces the text between a table's two markers on a page.
func (s *markdown) publish(page, name string) error {
	text, err := os.ReadFile(page)
	if err != nil {
		return err
	}
	start := fmt.Sprintf("<!-- go run ./bench %s -->\n", name)
	end := "<!-- end -->"
	region := regexp.MustCompile("(?s)" + regexp.QuoteMeta(start) + ".*?" + end)
	if !region.Match(text) {
		return fmt.Errorf("%s has no place for table %s", page, name)
	}
	return os.WriteFile(page, region.ReplaceAllLiteral(text, []byte(start+s.String()+end)), 0o644)
}

func dataPath(set, file string) string { return filepath.Join(os.Getenv("CORVID_DATASETS"), set, file) }

func readItems(path string, read func(*ingest.Parser, io.Reader) ([]ingest.Item, error)) ([]ingest.Item, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	items, err := read(new(ingest.Parser), file)
	for _, item := range items {
		err = errors.Join(err, item.Err)
	}
	return items, err
}

func readEvents(set string) ([]ingest.Item, error) {
	return readItems(dataPath(set, "edges.csv.gz"), (*ingest.Parser).Events)
}

// inParallel runs jobs that each use about one core.
func inParallel(n int, job func(i int) error) error {
	failures := make([]error, n)
	parallel.For(n, func(i int) { failures[i] = job(i) })
	return errors.Join(failures...)
}

func withReplay(
	ctx context.Context, config engine.Config, events []ingest.Item, work func(*offline.Replay) error,
) error {
	r, err := offline.NewReplay(ctx, config, spool.Of(events), nil)
	if err != nil {
		return err
	}
	return errors.Join(work(r), r.Close())
}
