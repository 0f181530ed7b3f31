// Package predict ranks the links that a node will make next.
//
// The chance that the stream's next event is u→v is split into factors: that u
// acts, that it turns to a new or an old partner, and that among those it picks
// v. Small networks over the history of the nodes give each factor, and CAW-N
// corrects the last. The history alone shortlists candidates for CAW-N.
//
// A [Model] may be read by many [Scorer]s at once, but not while its [Learner]
// changes it. Everything asked about time t uses events strictly before t.
package predict

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"corvid/internal/nn"
	"corvid/walks"
	"corvid/walks/cawn"
	"corvid/walks/features"
)

// Settings are the user's choices for a model.
type Settings struct {
	cawn.Shape
	// Alpha is the time bias of walks, in 1/s. It counts only with FixedAlpha.
	Alpha      float64
	FixedAlpha bool
	Inputs
}

// Inputs chooses what a model reads.
type Inputs struct {
	// UseHistory is the two nodes' own events, and the partners that they share.
	UseHistory bool
	// UseReach is how much of a walk of two or three hops from the source arrives at the target.
	UseReach bool
	// UseWalks is sampled walks, read by CAW-N.
	UseWalks bool
}

// ParseInputs reads names from history, reach and walks. Beside history, walks include reach.
func ParseInputs(names []string) Inputs {
	in := Inputs{UseHistory: slices.Contains(names, "history"), UseWalks: slices.Contains(names, "walks")}
	in.UseReach = slices.Contains(names, "reach") || in.UseWalks && in.UseHistory
	return in
}

// List names the inputs as the --inputs flag does.
func (in Inputs) List() string {
	switch {
	case !in.UseHistory:
		return "walks"
	case in.UseWalks:
		return "walks,history"
	case in.UseReach:
		return "reach,history"
	}
	return "history"
}

// DefaultSettings returns the settings that need no tuning.
func DefaultSettings() Settings {
	return Settings{
		Shape:  cawn.Shape{Walks: 16, Hops: 2, Width: 32, Pool: cawn.Mean},
		Inputs: Inputs{UseHistory: true, UseReach: true, UseWalks: true},
	}
}

// Validate names the setting that is out of range, if one is.
func (s Settings) Validate() error {
	if !s.UseHistory && (s.UseReach || !s.UseWalks) {
		return errors.New("--inputs needs history, or walks alone; " +
			"give walks,history or reach,history or history or walks")
	}
	if !(s.Alpha >= 0 && s.Alpha <= 1e9) {
		return fmt.Errorf("--alpha is %g; give auto, or a rate from 0 to 1e9 a second", s.Alpha)
	}
	return s.Shape.Validate()
}

// SameWeights reports whether one set of weights serves both settings.
func (s Settings) SameWeights(other Settings) bool {
	s.Walks = other.Walks
	s.Alpha = other.Alpha
	s.FixedAlpha = other.FixedAlpha
	return s == other
}

// State is all that a model has learned. It is what a checkpoint or a model file holds.
type State struct {
	Settings  Settings
	TimeScale TimeScale
	// History holds the weights of the source network and the rankers, and Walks those of CAW-N.
	History, Walks *nn.Params
	// Layout names the inputs that the weights are for.
	Layout features.Layout
	// ReadsJoins is set if CAW-N has learned on walks that join a pair's ends. Models from before those have not.
	ReadsJoins  bool
	Calibration Calibration
	// BeatsBaseline is set while the model beats the best of the baselines.
	BeatsBaseline bool
	Gate          Gate
	// Events counts the events learned from. Outdated counts those from before the stream last changed its ways.
	Events, Outdated int
	Sample           EventSample
}

// Model is a link model.
type Model struct {
	State
	seed uint64

	// source gives a node's chance of acting, and of then picking a new partner.
	source nn.MLP
	// rankers choose among the partners of each class.
	rankers [classCount]nn.MLP
	cawn    *cawn.Network
}

// class tells pairs that have met from those that have not.
type class int

const (
	firstTime class = iota
	repeat
	classCount
)

func classOf(facts *features.Facts) class {
	if facts.Meetings > 0 {
		return repeat
	}
	return firstTime
}

// NewModel returns an untrained model. The settings must be valid.
func NewModel(settings Settings, seed uint64) *Model {
	return newModel(settings, seed, features.CurrentLayout())
}

func newModel(settings Settings, seed uint64, layout features.Layout) *Model {
	m := &Model{seed: seed}
	m.State = State{
		Settings:    settings,
		TimeScale:   newTimeScale(),
		History:     &nn.Params{},
		Walks:       &nn.Params{},
		Layout:      layout,
		ReadsJoins:  true,
		Calibration: Calibration{Slope: 1, Shift: math.Log(Horizon)},
	}
	rng := rand.New(rand.NewPCG(seed, 0))
	m.source = nn.NewMLP(m.History, rng, len(layout.Source), 64, 32, sourceOutputs)
	for c := range m.rankers {
		m.rankers[c] = nn.NewMLP(m.History, rng, len(layout.Pair), 96, 48, 1)
	}
	sideInputs := 0
	if settings.UseHistory {
		sideInputs = len(layout.Pair)
	}
	m.cawn = cawn.New(m.Walks, rng, settings.Shape, sideInputs)
	return m
}

// RestoreModel rebuilds a model from a saved state, matching its inputs by name. An input that the state lacks gets
// zero weights, so the model scores as it did. An input that this build lacks is an error.
func RestoreModel(saved State, seed uint64) (*Model, error) {
	if err := saved.Settings.Validate(); err != nil {
		return nil, err
	}
	m := NewModel(saved.Settings, seed)
	if err := m.restoreWeights(&saved); err != nil {
		return nil, err
	}
	saved.History = m.History
	saved.Walks = m.Walks
	saved.Layout = m.Layout
	m.State = saved
	return m, nil
}

func (m *Model) restoreWeights(saved *State) error {
	sourceMoved, err := features.Match(saved.Layout.Source, m.Layout.Source)
	if err != nil {
		return err
	}
	pairMoved, err := features.Match(saved.Layout.Pair, m.Layout.Pair)
	if err != nil {
		return err
	}
	historyMaps := []nn.InputMap{{Layer: m.source[0], Moved: sourceMoved}}
	for _, ranker := range m.rankers {
		historyMaps = append(historyMaps, nn.InputMap{Layer: ranker[0], Moved: pairMoved})
	}
	var walksMaps []nn.InputMap
	if m.Settings.UseHistory {
		walksMaps = append(walksMaps, m.cawn.MapSideInputs(pairMoved))
	}
	return errors.Join(
		m.History.RestoreMapped(saved.History, historyMaps...),
		m.Walks.RestoreMapped(saved.Walks, walksMaps...),
	)
}

// ListSource names what ranks one kind of list at present, for a node that has had events.
func (m *Model) ListSource(links Links) Source {
	if m.BeatsBaseline {
		return ByModel
	}
	return Source(Baselines[m.Gate.baselineFor(links)])
}

// Source names what scores pairs at present.
func (m *Model) Source() Source {
	if m.BeatsBaseline {
		return ByModel
	}
	return ByRecency
}

// Sampler returns a sampler of the walks that the model reads.
func (m *Model) Sampler() walks.Sampler {
	return walks.Sampler{Walks: m.Settings.Walks, Hops: m.Settings.Hops, Seed: m.seed}
}

// Alpha returns the time bias that the index must draw walks with, in 1/s.
func (m *Model) Alpha() float64 {
	if m.Settings.FixedAlpha {
		return m.Settings.Alpha
	}
	return m.TimeScale.Alpha
}

// age returns the number of events that the model has learned from since the stream last changed its ways.
func (m *Model) age() int { return m.Events - m.Outdated }

// shortlist returns how many candidates go on from the history networks to CAW-N, unless a list is longer. A model
// that reads no joins is from before the signals too, and its history networks rank less well.
func (m *Model) shortlist() int {
	if m.ReadsJoins {
		return 10
	}
	return 32
}
