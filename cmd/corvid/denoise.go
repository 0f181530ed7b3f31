package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"corvid/denoise/gcn"
	"corvid/denoise/static"
	"corvid/ingest"
	"corvid/ingest/spool"
	"corvid/storage/graph"
	"corvid/stream/offline"
)

type denoiseCommand struct {
	Edges []string `arg:"" sep:"none" help:"Files of events or, with no times, of a static graph; - is standard input."`
	Clean bool     `help:"Print only the clean graph: kept rows, with their other columns, and inferred edges."`
	Add   *int     `placeholder:"N" help:"${add}"`
	replayFlags
	methodFlags
}

func (*denoiseCommand) Help() string {
	return "Prints one row for each input row, in input order, " +
		"with the verdict that stands at the end; then the inferred edges.\n\n" +
		"Examples:\n\n  corvid denoise events.csv > verdicts.csv\n" +
		"  corvid denoise edges.csv --features features.csv --labels labels.csv --clean"
}

// ruling is the verdict on one row, or an inferred edge.
type ruling struct {
	src, dst, time string
	verdict        graph.Verdict
	noise          float32
	reason         string
	// surprise is nil for an edge that is no event, and others holds the rest of an input row.
	surprise any
	others   []ingest.Cell
	// isDuplicate is set for a row that is no event of its own. It has the verdict on the row whose id it repeats.
	isDuplicate bool
}

// rulings holds the verdicts on a file. That on a row is made when it is asked for, since there may be millions.
type rulings struct {
	onRow    func(i int, item *ingest.Item) ruling
	inferred []ruling
}

// all yields the ruling on each of some rows, and then the inferred edges.
func (r rulings) all(rows *spool.List) iter.Seq[ruling] {
	return func(yield func(ruling) bool) {
		for i, item := range rows.All() {
			if !yield(r.onRow(i, item)) {
				return
			}
		}
		slices.Values(r.inferred)(yield)
	}
}

func rulingOn(item *ingest.Item, verdict graph.Verdict, noise float32, reason string) ruling {
	return ruling{
		src:     item.Event.Src.Name,
		dst:     item.Event.Dst.Name,
		time:    item.TimeText,
		verdict: verdict,
		noise:   noise,
		reason:  reason,
		others:  item.Others,
	}
}

func (c *denoiseCommand) Validate() error {
	switch {
	case c.Add != nil && (*c.Add < 0 || *c.Add > mostAdded):
		return fmt.Errorf("--add is %d; give a number from 0 to %d", *c.Add, mostAdded)
	case c.Add != nil && *c.Add > 0 && c.sparsifies():
		return errors.New("neuralsparse only drops edges, so it does not go with --add")
	}
	return nil
}

const mostAdded = 10_000_000

func (c *denoiseCommand) Run(in *invocation) error {
	c.parser.KeepOthers = c.Clean
	data, err := c.streamOrGraph(in, c.Edges)
	if err != nil {
		return err
	}
	judge := c.judgeStream
	if c.sparsifies() {
		judge = c.judgeBySparsifying
	} else if data.static && data.edges.Len() > 0 {
		judge = c.judgeGraph
	}
	judged, err := judge(in, data)
	if err != nil {
		return err
	}
	header := []string{"src", "dst", "time", "verdict", "noise", "reason", "surprise"}
	header, places := c.withOtherColumns(header, data.edges)
	out := in.table(header...)
	cells := make([]any, len(header))
	counts := map[graph.Verdict]int{}
	isShadow := c.Shadow != nil && *c.Shadow
	for r := range judged.all(data.edges) {
		if !r.isDuplicate {
			counts[r.verdict]++
		}
		isClean := r.verdict == graph.Keep || r.verdict == graph.Add || r.verdict == graph.Drop && isShadow
		if isClean && !r.isDuplicate || !c.Clean {
			clear(cells)
			copy(cells, []any{r.src, r.dst, r.time, r.verdict.String(), r.noise, r.reason, r.surprise})
			for _, cell := range r.others {
				cells[places[cell.Column]] = passedThrough(cell.Text)
			}
			out.row(cells...)
		}
	}
	err = out.close()
	fmt.Fprintf(in.stderr, "kept %d, dropped %d, inferred %d\n",
		counts[graph.Keep], counts[graph.Drop], counts[graph.Add])
	if c.Add != nil && counts[graph.Add] < *c.Add {
		fmt.Fprintln(in.stderr, "note: that is fewer than --add asks for, since the graph shows no other likely link")
	}
	return err
}

// withOtherColumns adds the input's other columns to a header, and gives their places. One with a name that is
// taken is called input_NAME.
func (c *denoiseCommand) withOtherColumns(header []string, rows *spool.List) ([]string, map[string]int) {
	places := map[string]int{}
	if !c.parser.KeepOthers {
		return header, places
	}
	for _, item := range rows.All() {
		for _, cell := range item.Others {
			if _, known := places[cell.Column]; known {
				continue
			}
			name := cell.Column
			for slices.ContainsFunc(header, func(taken string) bool { return strings.EqualFold(taken, name) }) {
				name = "input_" + name
			}
			places[cell.Column] = len(header)
			header = append(header, name)
		}
	}
	return header, places
}

// passedThrough keeps a number a number, so that a negative one is not escaped as text would be.
func passedThrough(text string) any {
	const number = "-0123456789"
	if text != "" && strings.Contains(number, text[:1]) && json.Valid([]byte(text)) && text == strings.TrimSpace(text) {
		return json.Number(text)
	}
	return text
}

func (c *denoiseCommand) judgeStream(in *invocation, data input) (judged rulings, err error) {
	var outcome offline.FinalVerdicts
	var links []offline.MissingLink
	var end graph.Time
	err = c.replay(in, data, learnsNothing, func(r *offline.Replay) (err error) {
		if outcome, err = r.Finish(in); err != nil {
			return err
		}
		end = r.Progress().Clock
		links, err = r.Missing(in, c.Add)
		return err
	})
	judged.onRow = func(i int, item *ingest.Item) ruling {
		if !item.IsEvent() {
			return rulingOn(item, graph.Delete, 0, "this row deletes others")
		}
		d := &outcome.Events[i]
		r := rulingOn(item, d.Verdict, d.Noise, d.Reason.String())
		r.surprise = d.Surprise.Value()
		if _, r.isDuplicate = outcome.Originals[i]; r.isDuplicate {
			r.reason = "this row repeats the id of an earlier one, and has its verdict"
		}
		return r
	}
	for _, link := range links {
		judged.inferred = append(judged.inferred, ruling{
			src:     link.Src,
			dst:     link.Dst,
			time:    c.parser.Format(end),
			verdict: graph.Add,
			noise:   1 - link.Probability,
			reason:  graph.Missed.String(),
		})
	}
	return judged, err
}

// rulePairs gives each row the ruling on its pair of nodes.
func rulePairs(ends [][2]int, rule func(u, v int) (graph.Verdict, float32, string)) rulings {
	return rulings{onRow: func(i int, item *ingest.Item) ruling {
		u, v := ends[i][0], ends[i][1]
		if u == v {
			return rulingOn(item, graph.Keep, 0, graph.SelfLoop.String())
		}
		verdict, noise, reason := rule(min(u, v), max(u, v))
		return rulingOn(item, verdict, noise, reason)
	}}
}

func (c *denoiseCommand) judgeGraph(in *invocation, data input) (rulings, error) {
	g, ends, err := data.whole()
	if err != nil {
		return rulings{}, err
	}
	result, err := rebuild(in, g, static.Options{Variant: c.Judge, Add: c.Add})
	if err != nil {
		return rulings{}, err
	}
	dropped := map[[2]int]bool{}
	for _, change := range result.Dropped {
		dropped[[2]int{change.U, change.V}] = true
	}
	judged := rulePairs(ends, func(u, v int) (graph.Verdict, float32, string) {
		switch noise := result.Noise.Cells[result.Noise.Find(u, v)].Value; {
		case dropped[[2]int{u, v}]:
			return graph.Drop, noise, "looks like a link picked at random, and the task does better without it"
		case noise < 0.5:
			return graph.Keep, noise, "fits its nodes' features and neighbours"
		default:
			return graph.Keep, noise, "may be noise, but the task does no better without it"
		}
	})
	addedBecause := graph.Missed.String()
	if gcn.HasEnoughLabels(g) {
		addedBecause = "joins two like nodes, and the task does better with it"
	}
	for _, change := range result.Added {
		judged.inferred = append(judged.inferred, ruling{
			src:     g.Names[change.U],
			dst:     g.Names[change.V],
			verdict: graph.Add,
			noise:   change.Noise,
			reason:  addedBecause,
		})
	}
	return judged, nil
}

func (c *denoiseCommand) judgeBySparsifying(in *invocation, data input) (rulings, error) {
	g, ends, err := data.whole()
	if err != nil {
		return rulings{}, err
	}
	result, err := c.sparsify(in, g)
	if err != nil {
		return rulings{}, err
	}
	chance := func(u, v int) float32 { return result.Chances.Cells[result.Chances.Find(u, v)].Value }
	return rulePairs(ends, func(u, v int) (graph.Verdict, float32, string) {
		noise := (1 - chance(u, v)) * (1 - chance(v, u))
		if result.Chosen.Find(u, v) >= 0 || result.Chosen.Find(v, u) >= 0 {
			return graph.Keep, noise, "among the neighbours that one of its nodes learns most from"
		}
		return graph.Drop, noise, "both its nodes learn more from other neighbours"
	}), nil
}
