package stream

import (
	"slices"
	"sync"
	"time"

	"corvid/denoise"
	"corvid/storage"
	"corvid/storage/graph"
	"corvid/walks/cawn"
	"corvid/walks/predict"
)

// Status is how an engine is doing.
type Status struct {
	Events   storage.Counts  `json:"events"`
	Lag      Lag             `json:"lag"`
	Graph    GraphStatus     `json:"graph"`
	Verdicts denoise.Totals  `json:"verdicts"`
	Noise    NoiseStatus     `json:"noise"`
	Model    ModelStatus     `json:"model"`
	Quality  predict.Quality `json:"quality" nullable:"false" doc:"The model beside simple rules, on recent events that were scored before they were learned from"`
	Memory   MemoryStatus    `json:"memory"`
	Survey   *SurveyStatus   `json:"survey,omitempty" doc:"The latest embedding, communities and predicted labels"`
	Alarms   []string        `json:"alarms,omitempty" doc:"What needs a person's attention"`
	Kafka    *KafkaStatus    `json:"kafka,omitempty"`
	Group    *GroupStatus    `json:"group,omitempty"`
}

// Lag counts the records that wait for each stage.
type Lag struct {
	Input    int64 `json:"input" doc:"In the input topics, and in a group the verdicts and control topics, and not yet stored"`
	Verdicts int64 `json:"verdicts" doc:"Stored, and without a first verdict"`
	Publish  int64 `json:"publish" doc:"Not yet on the output topics"`
}

// GraphStatus describes the graph.
type GraphStatus struct {
	Nodes      int    `json:"nodes"`
	Clock      string `json:"clock,omitempty" format:"date-time" doc:"The time of the newest event"`
	Undirected bool   `json:"undirected"`
}

// NoiseStatus describes the denoiser.
type NoiseStatus struct {
	Share     float64 `json:"share" doc:"The estimated share of recent events that are noise"`
	Alarm     bool    `json:"alarm" doc:"The share has jumped above what was usual for the stream"`
	Shadow    bool    `json:"shadow" doc:"Verdicts are given, but nothing is removed"`
	Hindsight int     `json:"hindsight" doc:"For how many events a doubtful one is held, unless a settling time is set"`
}

// ModelStatus describes the link model.
type ModelStatus struct {
	Source predict.Source `json:"source" enum:"model,recency" doc:"What answers at present"`
	cawn.Shape
	Inputs    string  `json:"inputs" example:"walks,history"`
	Alpha     float64 `json:"alpha" doc:"The time bias of walks, a second"`
	AutoAlpha bool    `json:"auto_alpha"`
	Frozen    bool    `json:"frozen"`
	Events    int     `json:"events" doc:"How many events it has learned from"`
}

// KafkaStatus describes the connection to Kafka.
type KafkaStatus struct {
	Topics      []string         `json:"topics"`
	Ready       bool             `json:"ready" doc:"Every partition has answered, so the input lag is known, and in a group the instance has its share"`
	Unpublished map[string]int64 `json:"unpublished" doc:"The publishing lag, by the end of each topic's name"`
	Problems    []string         `json:"problems,omitempty" doc:"What keeps input or output waiting"`
}

// Status returns the engine's own part of a status.
func (e *Engine) Status() Status {
	resident := e.limits().resident
	e.mu.RLock()
	usage := e.index.Pages.Usage()
	settings, live := e.model.Settings, e.index.Live()
	status := Status{
		Events:   e.head.Counts,
		Lag:      Lag{Verdicts: int64(e.head.Records - e.stored.Through)},
		Graph:    GraphStatus{Nodes: e.index.Names.Named(), Undirected: live.Undirected()},
		Verdicts: e.denoiser.Ledger.Totals,
		Noise:    e.noiseLocked(),
		Memory:   MemoryStatus{e.config.Memory, resident, usage.Bytes, usage.Loads},
		Model: ModelStatus{
			Source: e.model.Source(), Shape: settings.Shape, Inputs: settings.List(),
			Alpha: e.model.Alpha(), AutoAlpha: !settings.FixedAlpha, Frozen: e.learner.Frozen, Events: e.model.Events,
		},
	}
	status.Survey = e.survey.status(e.applied.Through)
	clock := live.Clock()
	e.mu.RUnlock()
	if clock != graph.MinTime {
		status.Graph.Clock = clock.String()
	}
	status.Quality = e.quality.get(status.Lag.Verdicts > 0, e.summariseTrials)
	return status
}

func (e *Engine) summariseTrials() predict.Quality {
	e.mu.RLock()
	trials := slices.Clone(e.learner.Trials)
	e.mu.RUnlock()
	return predict.Summarise(trials)
}

// qualityMemo keeps those who poll the status from slowing a busy engine.
type qualityMemo struct {
	mu      sync.Mutex
	quality predict.Quality
	until   time.Time
}

func (m *qualityMemo) get(busy bool, summarise func() predict.Quality) predict.Quality {
	const rest = 100
	m.mu.Lock()
	defer m.mu.Unlock()
	if start := time.Now(); !busy || start.After(m.until) {
		m.quality = summarise()
		m.until = start.Add(rest * time.Since(start))
	}
	return m.quality
}

func (e *Engine) noise() NoiseStatus {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return e.noiseLocked()
}

func (e *Engine) noiseLocked() NoiseStatus {
	return NoiseStatus{Share: e.denoiser.NoiseShare(), Alarm: e.denoiser.Alarmed(), Shadow: e.config.Denoise.Shadow, Hindsight: e.denoiser.Hindsight()}
}

// Status returns how the service is doing. Lags are read in the order in which
// records flow, so none that is on its way between two stages goes uncounted.
func (s *Service) Status() Status {
	input := s.input()
	if s.group != nil {
		lag, _ := s.group.state()
		input.Lag += lag
	}
	status := s.Engine.Status()
	if status.Alarms = s.alarms(); s.publisher != nil {
		status.Kafka = &KafkaStatus{Topics: s.wiring.Topics, Ready: input.Ready, Unpublished: s.publisher.lags(), Problems: s.problems()}
		status.Lag.Input = input.Lag
		for _, lag := range status.Kafka.Unpublished {
			status.Lag.Publish += lag
		}
	}
	if s.group != nil {
		status.Group = &GroupStatus{Name: s.wiring.Group, Partitions: []int{}, Whole: s.group.checkWhole() == nil}
		if t := s.publisher.tenure.Load(); t != nil {
			status.Group.Generation, status.Group.Partitions = t.share.Generation, t.share.Partitions()
		} else {
			status.Kafka.Ready = false
		}
	}
	return status
}
