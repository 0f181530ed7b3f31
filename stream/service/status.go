package service

import (
	"sync"
	"time"

	"corvid/denoise"
	"corvid/denoise/community"
	"corvid/storage"
	"corvid/storage/graph"
	"corvid/stream/engine"
	"corvid/walks/cawn"
	"corvid/walks/predict"
)

// Status is how a service is doing.
type Status struct {
	Events   storage.Counts  `json:"events"`
	Lag      Lag             `json:"lag"`
	Graph    GraphStatus     `json:"graph"`
	Verdicts denoise.Totals  `json:"verdicts"`
	Noise    NoiseStatus     `json:"noise"`
	Model    ModelStatus     `json:"model"`
	Quality  predict.Quality `json:"quality" nullable:"false" doc:"The model and baselines, on recent events"`
	Memory   MemoryStatus    `json:"memory"`
	Survey   *SurveyStatus   `json:"survey,omitempty" doc:"The latest embedding, communities and predicted labels"`
	Alarms   []string        `json:"alarms,omitempty" doc:"What needs a person's attention"`
	Mappings []MappingStatus `json:"mappings,omitempty" doc:"How each source is read"`
	Kafka    *KafkaStatus    `json:"kafka,omitempty"`
	Group    *GroupStatus    `json:"group,omitempty"`
}

// Lag counts the records that wait for each stage. In a group, the input includes the verdicts and control topics.
type Lag struct {
	Input    int64 `json:"input" doc:"In Kafka, and not yet stored"`
	Verdicts int64 `json:"verdicts" doc:"Stored, and without a first verdict"`
	Publish  int64 `json:"publish" doc:"Not yet on the output topics"`
}

// GraphStatus describes the graph.
type GraphStatus struct {
	Nodes      int    `json:"nodes" doc:"Those that have had an event"`
	Blocks     int    `json:"blocks" doc:"The blocks that stand"`
	Clock      string `json:"clock,omitempty" format:"date-time" doc:"The time that recent events agree on"`
	Newest     string `json:"newest,omitempty" format:"date-time" doc:"The time of the newest event"`
	Erasing    bool   `json:"erasing,omitempty" doc:"Erased nodes are out of all answers, but not yet all files"`
	Undirected bool   `json:"undirected"`
}

// NoiseStatus describes the denoiser.
type NoiseStatus struct {
	Share     float64 `json:"share" doc:"The estimated share of recent events that are noise of a proved kind"`
	Alarm     bool    `json:"alarm" doc:"An alert about the stream's latest events is open"`
	Shadow    bool    `json:"shadow" doc:"Verdicts are given, but nothing is removed"`
	Hindsight int     `json:"hindsight" doc:"For how many events a new pair is reviewed, unless --settle is given"`
}

// ModelStatus describes the link model.
type ModelStatus struct {
	ID        string           `json:"id" doc:"The start of the SHA-256 of the file that it came from, or learned"`
	Previous  string           `json:"previous,omitempty" doc:"The id of the model that a rollback would put back"`
	Candidate *CandidateStatus `json:"candidate,omitempty"`

	// Source ranks lists of all links at present, and NewSource those of first-time links. Each is the name of a
	// method in the status's quality.
	Source    predict.Source `json:"source" enum:"model,recency,popularity,common neighbours,transitions"`
	NewSource predict.Source `json:"new_source" enum:"model,recency,popularity,common neighbours,transitions"`

	cawn.Shape
	Inputs    string  `json:"inputs" example:"walks,history"`
	Alpha     float64 `json:"alpha" doc:"The time bias of walks, in 1/s"`
	AutoAlpha bool    `json:"auto_alpha"`
	Frozen    bool    `json:"frozen"`
	Events    int     `json:"events" doc:"How many events it has learned from"`
}

// MemoryStatus describes how the memory is used.
type MemoryStatus struct {
	Budget   int64  `json:"budget" doc:"In bytes; 0 is no limit"`
	Resident int64  `json:"resident" doc:"The estimated bytes that cannot be left on disk"`
	Index    int64  `json:"index" doc:"The estimated bytes of the index that are in memory"`
	Loads    uint64 `json:"loads" doc:"Pages of the index read from disk since the start"`
}

// SurveyStatus describes the latest analytics.
type SurveyStatus struct {
	Nodes int `json:"nodes"`
	community.Quality
	Classes []string `json:"classes,omitempty"`
	Behind  int64    `json:"behind" doc:"Records judged since"`
	Seconds float64  `json:"seconds" doc:"How long it took"`
}

// KafkaStatus describes the connection to Kafka.
type KafkaStatus struct {
	Topics      []string         `json:"topics"`
	Ready       bool             `json:"ready" doc:"The input lag is known, and in a group the work has been dealt"`
	Unpublished map[string]int64 `json:"unpublished" doc:"The publishing lag, by the end of each topic's name"`
	Problems    []string         `json:"problems,omitempty" doc:"What keeps input or output waiting"`
}

// GroupStatus describes an instance's part in its group.
type GroupStatus struct {
	Name       string `json:"name"`
	Generation int    `json:"generation" doc:"0 while the partitions are being assigned"`
	Partitions []int  `json:"partitions" nullable:"false" doc:"Those of the verdicts topic that the instance has"`
	Leader     bool   `json:"leader" doc:"The instance trains the group's link model"`
	Whole      bool   `json:"whole" doc:"The instance holds the whole graph, so it answers queries"`
}

// Status returns how the service is doing. Lags are read in the order in which records flow, so none that is on
// its way between two stages goes uncounted.
func (s *Service) Status() Status {
	input := s.input()
	if s.group != nil {
		lag, _ := s.group.State()
		input.Lag += lag
	}
	status := s.engineStatus(s.engine.Progress())
	status.Alarms = s.alarms()
	status.Mappings = s.mappings()
	if s.publisher == nil {
		return status
	}
	status.Kafka = &KafkaStatus{
		Topics:      s.config.Topics,
		Ready:       input.Ready,
		Unpublished: s.publisher.Lags(),
		Problems:    s.problems(),
	}
	status.Lag.Input = input.Lag
	for _, lag := range status.Kafka.Unpublished {
		status.Lag.Publish += lag
	}
	if s.group != nil {
		status.Group = &GroupStatus{Name: s.config.Group, Partitions: []int{}, Whole: s.group.Ready(input.Err) == nil}
		if share := s.publisher.Assignment(); share != nil {
			status.Group.Generation = share.Generation
			status.Group.Partitions = share.Partitions()
			status.Group.Leader = share.IsLeader()
		} else {
			status.Kafka.Ready = false
		}
	}
	return status
}

func (s *Service) engineStatus(p *engine.Progress) Status {
	config := s.engine.Config()
	status := Status{
		Events:   p.Head.Counts,
		Lag:      Lag{Verdicts: int64(p.Head.Records - p.Stored.Through)},
		Graph:    GraphStatus{Nodes: p.Nodes, Blocks: p.Blocks, Erasing: p.IsErasing(), Undirected: config.Undirected},
		Verdicts: p.Verdicts,
		Noise:    NoiseStatus{Share: p.NoiseShare, Alarm: p.NoiseAlarm, Shadow: *config.Shadow, Hindsight: p.Hindsight},
		Model: ModelStatus{
			Source:    p.Model.AnySource,
			NewSource: p.Model.NewSource,
			Shape:     p.Model.Settings.Shape,
			Inputs:    p.Model.Settings.List(),
			Alpha:     p.Model.Alpha,
			AutoAlpha: !p.Model.Settings.FixedAlpha,
			Frozen:    p.Model.Frozen,
			Events:    p.Model.Events,
		},
		Quality: s.quality.get(p),
		Memory: MemoryStatus{
			Budget:   config.Memory,
			Resident: s.engine.Budget().Resident,
			Index:    p.PageBytes,
			Loads:    p.PageLoads,
		},
	}
	s.describeDeployment(&status.Model, p)
	if p.Clock != graph.MinTime {
		status.Graph.Newest = p.Clock.String()
	}
	if p.AgreedTime != graph.MinTime {
		status.Graph.Clock = p.AgreedTime.String()
	}
	if result := s.analytics.Peek(); len(result.Names) > 0 {
		status.Survey = &SurveyStatus{
			Nodes:   len(result.Names),
			Quality: result.Quality,
			Classes: result.Classes,
			Behind:  max(0, int64(p.Applied.Through)-int64(result.Through)),
			Seconds: result.Took.Seconds(),
		}
	}
	return status
}

// qualityCache keeps those who poll the status from slowing a busy engine.
type qualityCache struct {
	mu      sync.Mutex
	quality predict.Quality
	// of is the progress that quality sums up.
	of    *engine.Progress
	until time.Time
}

// get summarises the live evaluations. While judging is behind, that gets about a hundredth of a core.
func (c *qualityCache) get(p *engine.Progress) predict.Quality {
	const restFactor = 100
	c.mu.Lock()
	defer c.mu.Unlock()
	start := time.Now()
	if p != c.of && (p.IsJudged() || start.After(c.until)) {
		c.of = p
		c.quality = predict.Summarise(p.Model.Evals)
		c.until = start.Add(restFactor * time.Since(start))
	}
	return c.quality
}
