package main

import (
	"errors"
	"fmt"

	"corvid/denoise/gcn"
	"corvid/denoise/netrl"
	"corvid/denoise/neuralsparse"
	"corvid/denoise/static"
	"corvid/ingest"
	"corvid/storage/graph"
)

// whole returns the graph of all the edges, whatever their times, and each row's two nodes in it.
func (data *input) whole() (g *graph.Static, ends [][2]int, err error) {
	var b graph.StaticBuilder
	seen := map[string]bool{}
	for _, item := range data.edges.All() {
		weight := 1.0
		if item.Event.Weight != nil {
			weight = *item.Event.Weight
		}
		if item.Op != ingest.Add {
			return nil, nil, fmt.Errorf("%s:%d deletes or updates an edge, which only a stream can do; "+
				"run corvid denoise --clean on the file first", item.File, item.Line)
		}
		u := b.Node(item.Event.Src.Name)
		v := b.Node(item.Event.Dst.Name)
		ends = append(ends, [2]int{u, v})
		if !seen[item.Event.ID] {
			b.Link(u, v, float32(weight))
		}
		seen[item.Event.ID] = item.Event.ID != ""
	}
	for _, item := range data.nodes {
		b.SetAttrs(*item.Attrs)
	}
	g = b.Build()
	if g.Len() == 0 {
		return nil, nil, errors.New("the file holds no edges")
	}
	return g, ends, nil
}

// methodFlags choose how a graph is denoised.
type methodFlags struct {
	Method string `group:"Denoiser" enum:"netrl,neuralsparse" default:"netrl" help:"${method}"`
	K      int    `group:"Denoiser" short:"k" default:"3" help:"${neighbours}"`
}

func (f *methodFlags) sparsifies() bool { return f.Method == "neuralsparse" }

func (f *methodFlags) sparsify(in *invocation, g *graph.Static) (neuralsparse.Result, error) {
	if f.K < 1 || f.K > 100 {
		return neuralsparse.Result{}, fmt.Errorf("-k is %d; give a number from 1 to 100", f.K)
	}
	if len(g.Classes) < 2 || len(g.Classes) > graph.MaxClasses {
		return neuralsparse.Result{}, fmt.Errorf("neuralsparse learns from labels; "+
			"give nodes of 2 to %d classes with --labels", graph.MaxClasses)
	}
	return neuralsparse.Sparsify(in, g, f.K, in.seed)
}

// rebuild runs NetRL on a static graph, and says what it achieved.
func rebuild(in *invocation, g *graph.Static, options static.Options) (static.Result, error) {
	bar := newProgress(in.stderr)
	options.Seed = in.seed
	options.Progress = bar.show
	result, err := static.Denoise(in, g, options)
	bar.clear()
	if err != nil || options.Variant == netrl.Threshold {
		return result, err
	}
	task := "labelling held-out nodes"
	if !gcn.HasEnoughLabels(g) {
		task = "foreseeing held-out edges"
		if len(g.Classes) > 0 {
			fmt.Fprintf(in.stderr, "the labels do not steer the denoiser, which needs %d of them, in 2 to %d classes\n",
				gcn.FewestLabels, graph.MaxClasses)
		}
	}
	if result.After > result.Before {
		fmt.Fprintf(in.stderr, "the score for %s rose from %.3f to %.3f\n", task, result.Before, result.After)
	} else {
		fmt.Fprintf(in.stderr, "no change raised the score for %s above %.3f, so no edge is dropped\n",
			task, result.Before)
	}
	return result, nil
}
