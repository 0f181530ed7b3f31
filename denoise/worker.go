package denoise

import (
	"math/rand/v2"

	"corvid/internal/nn"
	"corvid/internal/parallel"
	"corvid/storage/graph"
)

// worker is one core's share of the denoiser. It reads the denoiser and the graph, and writes only to itself.
type worker struct {
	*Denoiser
	featurizer featurizer
	tape       nn.Tape
	// decoyRNG is seeded for each example, so that no decoy depends on which worker makes it.
	decoyRNG  *rand.Rand
	generator rand.PCG
	// These are buffers.
	sprayTargets graph.NodeSet
	reviewEvents []graph.Edge
	reviewed     describedSample
}

func (d *Denoiser) newWorker() *worker {
	w := &worker{Denoiser: d}
	w.featurizer = featurizer{view: d.view, verdicts: &d.Verdicts, visibility: &d.index.Visibility}
	w.decoyRNG = rand.New(&w.generator)
	return w
}

// describedSample is a sample with its features, and the cutoff that they were read with.
type describedSample struct {
	sample
	features [featureDim]float32
	cutoff   graph.Time
}

func (w *worker) describe(dst *describedSample, s sample) {
	dst.sample = s
	copy(dst.features[:], w.featurizer.extract(&dst.sample))
	dst.cutoff = w.featurizer.cutoff
}

// onAllCores calls job(0) to job(n-1). A core takes several at a time, since one costs less than waking a core does.
func (d *Denoiser) onAllCores(n, atOnce int, job func(w *worker, i int)) {
	parallel.For((n+atOnce-1)/atOnce, func(part int) {
		w := d.workers.Get().(*worker)
		for i := part * atOnce; i < min(n, (part+1)*atOnce); i++ {
			job(w, i)
		}
		d.workers.Put(w)
	})
}
