// Package predict ranks the links that a node will make next.
//
// The chance that the stream's next event is u→v is split into factors: that u
// acts, that it turns to a new or an old partner, and that among those it picks
// v. Small networks over the history of the nodes give each factor, and CAW-N
// corrects the last. The history alone shortlists candidates for CAW-N.
//
// A [Model] may be read by many [Scorer]s at once, but not while its [Learner]
// runs. Everything asked about time t uses events strictly before t.
package predict

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"corvid/internal/nn"
	"corvid/walks/cawn"
)

// Settings are the user's choices for a model.
type Settings struct {
	cawn.Shape
	// Alpha is the time bias of walks, a second. It counts only with FixedAlpha.
	Alpha      float64
	FixedAlpha bool
	// UseWalks and UseHistory choose the inputs.
	UseWalks, UseHistory bool
}

// DefaultSettings returns the settings that need no tuning.
func DefaultSettings() Settings {
	return Settings{Shape: cawn.Shape{Walks: 32, Hops: 2, Width: 32, Pool: cawn.Mean}, UseWalks: true, UseHistory: true}
}

// Validate names the setting that is out of range, if one is.
func (s Settings) Validate() error {
	if !s.UseWalks && !s.UseHistory {
		return errors.New("--inputs is empty; give walks, history or both")
	}
	if !(s.Alpha >= 0 && s.Alpha <= 1e9) {
		return fmt.Errorf("--alpha is %g; give auto, or a rate from 0 to 1e9 a second", s.Alpha)
	}
	return s.Shape.Validate()
}

// SameWeights reports whether one set of weights serves both settings.
func (s Settings) SameWeights(other Settings) bool {
	s.Walks, s.Alpha, s.FixedAlpha = other.Walks, other.Alpha, other.FixedAlpha
	return s == other
}

// Inputs names the inputs as the --inputs flag does.
func (s Settings) Inputs() string {
	switch {
	case !s.UseWalks:
		return "history"
	case !s.UseHistory:
		return "walks"
	}
	return "walks,history"
}

// State is all that a model has learned. It is what a checkpoint or a model file holds.
type State struct {
	Settings       Settings
	Tempo          Tempo
	History, Walks *nn.Params
	Calibration    Calibration
	// Trusted is set while the model beats the recency rule.
	Trusted bool
	// Events counts the events learned from.
	Events int
}

// Model is a link model.
type Model struct {
	State
	seed uint64

	// source gives a node's activity and its taste for new partners.
	source nn.MLP
	// rankers are indexed by class.
	rankers [2]nn.MLP
	cawn    *cawn.Network
}

// class tells pairs that have met from those that have not.
type class int

const (
	firstTime class = iota
	repeat
)

// NewModel returns an untrained model. The settings must be valid.
func NewModel(settings Settings, seed uint64) *Model {
	m := &Model{seed: seed, State: State{
		Settings: settings, Tempo: newTempo(), History: &nn.Params{}, Walks: &nn.Params{},
		Calibration: Calibration{Slope: 1, Shift: math.Log(Horizon)},
	}}
	rng := rand.New(rand.NewPCG(seed, 0))
	m.source = nn.NewMLP(m.History, rng, sourceCells, 64, 32, 2)
	for c := range m.rankers {
		m.rankers[c] = nn.NewMLP(m.History, rng, pairCells, 96, 48, 1)
	}
	beside := 0
	if settings.UseHistory {
		beside = pairCells
	}
	m.cawn = cawn.New(m.Walks, rng, settings.Shape, beside)
	return m
}

// RestoreModel rebuilds a model from a saved state.
func RestoreModel(saved State, seed uint64) (*Model, error) {
	if err := saved.Settings.Validate(); err != nil {
		return nil, err
	}
	m := NewModel(saved.Settings, seed)
	if err := errors.Join(m.History.Restore(saved.History), m.Walks.Restore(saved.Walks)); err != nil {
		return nil, err
	}
	saved.History, saved.Walks = m.History, m.Walks
	m.State = saved
	return m, nil
}

// Alpha returns the time bias that the index must draw walks with, a second.
func (m *Model) Alpha() float64 {
	if m.Settings.FixedAlpha {
		return m.Settings.Alpha
	}
	return m.Tempo.Alpha
}
