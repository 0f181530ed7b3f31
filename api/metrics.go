package api

import (
	"maps"
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"corvid/stream/service"
	"corvid/walks/predict"
)

func metricsHandler(service *service.Service) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		statusCollector{service: service},
	)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// statusCollector reports the figures of /v1/status, so that the two never disagree.
type statusCollector struct{ service *service.Service }

// Describe sends nothing, since which series exist depends on the stream.
func (statusCollector) Describe(chan<- *prometheus.Desc) {}

func (c statusCollector) Collect(out chan<- prometheus.Metric) {
	status := c.service.Status()
	w := metricWriter{out: out}
	w.writeStream(&status)
	w.writeServer(&status)
	w.writeQuality(&status)
	w.gauge("ready", "1 while queries are answered.", oneIf(c.service.Ready() == nil), nil)
}

// metricWriter sends the samples of one scrape.
type metricWriter struct{ out chan<- prometheus.Metric }

type labels = prometheus.Labels

func (w metricWriter) send(kind prometheus.ValueType, name, help string, value float64, with labels) {
	w.out <- prometheus.MustNewConstMetric(prometheus.NewDesc("corvid_"+name, help, nil, with), kind, value)
}

func (w metricWriter) gauge(name, help string, value float64, with labels) {
	w.send(prometheus.GaugeValue, name, help, value, with)
}

func (w metricWriter) counter(name, help string, value float64, with labels) {
	w.send(prometheus.CounterValue, name, help, value, with)
}

// writeStream reports on the events and the graph.
func (w metricWriter) writeStream(s *service.Status) {
	outcomes := map[string]uint64{
		"stored":    s.Events.Stored,
		"duplicate": s.Events.Duplicate,
		"rejected":  s.Events.Rejected,
		"skipped":   s.Events.Skipped,
	}
	for outcome, count := range outcomes {
		w.counter("events_total", "Records taken in.", float64(count), labels{"outcome": outcome})
	}
	verdicts := map[string]int{"keep": s.Verdicts.Kept, "hold": s.Verdicts.Held, "drop": s.Verdicts.Dropped}
	for verdict, count := range verdicts {
		w.gauge("verdicts", "Events by the verdict that stands.", float64(count), labels{"verdict": verdict})
	}
	for origin, count := range map[string]int{"observed": s.Verdicts.Observed, "inferred": s.Verdicts.Inferred} {
		w.gauge("clean_pairs", "Pairs in the clean graph.", float64(count), labels{"origin": origin})
	}
	w.gauge("nodes", "Nodes in the graph.", float64(s.Graph.Nodes), nil)
	w.gauge("noise_share", "The estimated share of recent events that are noise.", s.Noise.Share, nil)
	w.gauge("noise_alarm", "1 while the noise share is far above its usual level.", oneIf(s.Noise.Alarm), nil)
	if s.Survey != nil {
		w.gauge("communities", "Communities in the clean graph.", float64(s.Survey.Communities), nil)
		w.gauge("modularity", "Their modularity.", s.Survey.Modularity, nil)
	}
}

// writeServer reports on lags, memory, the group and Kafka.
func (w metricWriter) writeServer(s *service.Status) {
	lags := map[string]int64{"input": s.Lag.Input, "verdicts": s.Lag.Verdicts, "publish": s.Lag.Publish}
	for stage, lag := range lags {
		w.gauge("lag_records", "Records that wait for a stage.", float64(lag), labels{"stage": stage})
	}
	w.gauge("alarms", "Things that need a person's attention.", float64(len(s.Alarms)), nil)
	memory := map[string]int64{"budget": s.Memory.Budget, "resident": s.Memory.Resident, "index": s.Memory.Index}
	for use, bytes := range memory {
		w.gauge("memory_bytes", "The memory budget, and estimates of what takes it up.",
			float64(bytes), labels{"use": use})
	}
	w.counter("index_loads_total", "Pages of the index read from disk.", float64(s.Memory.Loads), nil)
	if s.Group != nil {
		w.gauge("group_partitions", "Partitions that this instance has been dealt.",
			float64(len(s.Group.Partitions)), nil)
		w.gauge("group_leader", "1 if this instance trains the group's link model.", oneIf(s.Group.Leader), nil)
		w.gauge("provisional_verdicts", "Events whose pair's owner has not been heard from.",
			float64(s.Verdicts.Provisional), nil)
	}
	if s.Kafka != nil {
		w.gauge("kafka_problems", "Causes that keep input or output waiting.", float64(len(s.Kafka.Problems)), nil)
	}
}

// writeQuality reports on the link model and the baselines.
func (w metricWriter) writeQuality(s *service.Status) {
	w.gauge("model_answers", "1 while the model answers, 0 while a baseline does.",
		oneIf(s.Model.Source == predict.ByModel), nil)
	w.gauge("quality_window", "How many of the latest events quality is sampled from.", predict.QualityWindow, nil)
	for _, group := range s.Quality {
		ofGroup := labels{"group": group.Name}
		w.gauge("quality_trials", "Recent events on which quality was measured.", float64(group.Events), ofGroup)
		if group.Listed > 0 {
			w.gauge("candidate_recall", "The share of those whose destination was a candidate.", group.Recall, ofGroup)
		}
		w.writeMethods("quality", "Live quality of the model and of baselines.", group.Figures, ofGroup)
		for _, typed := range group.ByType {
			ofType := labels{"group": group.Name, "type": strings.ToValidUTF8(typed.Type, "?")}
			w.gauge("type_quality_trials", "Those of one type of event.", float64(typed.Events), ofType)
			w.writeMethods("type_quality", "Live quality when one type of event is asked for.", typed.Figures, ofType)
		}
	}
}

// writeMethods adds each figure of each method to one gauge, with some labels in common. It leaves out the
// figures of lists if no event could be listed, since a zero would read as a failure.
func (w metricWriter) writeMethods(name, help string, of predict.Figures, common labels) {
	for _, method := range of.Methods {
		figures := map[string]float64{
			"ap_random":      method.APRandom,
			"auc_random":     method.AUCRandom,
			"ap_historical":  method.APHistorical,
			"auc_historical": method.AUCHistorical,
		}
		if of.Listed > 0 {
			figures["mrr_at_10"] = method.MRR
			figures["hits_at_10"] = method.Hits
		}
		for figure, value := range figures {
			ofFigure := labels{"method": method.Method, "figure": figure}
			maps.Copy(ofFigure, common)
			w.gauge(name, help, value, ofFigure)
		}
	}
}

func oneIf(set bool) float64 {
	if set {
		return 1
	}
	return 0
}
