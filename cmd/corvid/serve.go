package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"corvid/api"
	"corvid/ingest/kafka"
	"corvid/internal/broker"
	"corvid/internal/parallel"
	"corvid/stream/engine"
	"corvid/stream/service"
)

type serveCommand struct {
	Data string `default:"corvid-data" placeholder:"DIR" help:"${data} (default: ${default})."`

	kafkaFlags
	EmbeddedBroker string `group:"Kafka" placeholder:"ADDR" help:"${embedded_broker}"`

	Topic []string `group:"Kafka" default:"edges" placeholder:"LIST" help:"${topic} (default: ${default})."`

	Start   startFlag `group:"Kafka" placeholder:"WHERE" help:"${start}"`
	SkipGap bool      `group:"Kafka" help:"If Kafka has deleted or lost records, accept the loss and go on."`

	OutPrefix string `group:"Kafka" default:"corvid" placeholder:"NAME" help:"${out_prefix} (default: ${default})."`

	Lists listsFlag `group:"Kafka" placeholder:"YAML" help:"${lists}"`

	TakeOver bool   `group:"Kafka" help:"${take_over}"`
	Remap    bool   `group:"Kafka" help:"${remap}"`
	Group    string `group:"Kafka" placeholder:"NAME" help:"${group}"`

	resourceFlags
	listenFlags
	sourceFlags
	engineFlags
	Freeze     *bool         `group:"Link model" negatable:"" help:"${freeze}"`
	QuietAfter time.Duration `group:"Denoiser" placeholder:"TIME" help:"${quiet_after}"`
	AddShare   *float64      `group:"Denoiser" placeholder:"SHARE" help:"${add_share}"`

	SurveyShare float64 `group:"Resources" default:"0.1" placeholder:"SHARE" help:"${survey_share} (default: 0.1)."`
	LogFormat   string  `group:"Resources" enum:"text,json" default:"text" help:"The form of the log: text or json."`
}

func (c *serveCommand) Validate() error {
	switch {
	case len(c.Brokers) > 0 && c.EmbeddedBroker != "":
		return errors.New("give --brokers or --embedded-broker, not both")
	case c.Group != "" && len(c.Brokers) == 0:
		return errors.New("--group needs --brokers")
	case len(c.Lists.lists) > 0 && len(c.Brokers) == 0 && c.EmbeddedBroker == "":
		return errors.New("lists are published to Kafka, so they need --brokers or --embedded-broker")
	case c.Group != "" && c.TakeOver:
		return errors.New("--take-over is for a server on its own; give a group another --out-prefix")
	case c.Group != "" && c.SkipGap:
		return errors.New("--skip-gap would leave this instance with less of the graph than its group; " +
			"start it from a backup instead")
	case c.AddShare != nil && !(*c.AddShare >= 0 && *c.AddShare <= 1):
		return fmt.Errorf("--add-share is %g; give a share from 0 to 1", *c.AddShare)
	case c.AddShare != nil && *c.AddShare > 0 && c.SurveyShare == 0:
		return errors.New("missing links are sought with each survey, so --add-share needs a --survey-share above 0")
	case !(c.SurveyShare >= 0 && c.SurveyShare <= 1):
		return fmt.Errorf("--survey-share is %g; give a share from 0 to 1", c.SurveyShare)
	}
	return nil
}

func (*serveCommand) Help() string {
	return "With neither --brokers nor --embedded-broker, it takes events over HTTP only.\n\n" +
		"Example:\n\n  corvid serve --data ./graph --brokers kafka1:9092,kafka2:9092 --topic edges"
}

func (c *serveCommand) Run(in *invocation) error {
	log := in.log()
	if c.LogFormat == "json" {
		log = slog.New(slog.NewJSONHandler(in.stderr, nil))
		in.report = func(err error) { log.Error("stopped", "cause", err) }
	}
	return c.serve(in, log, func(ctx context.Context, _ *server) error {
		<-ctx.Done()
		return nil
	})
}

// server is a running service.
type server struct {
	*service.Service
	cluster *kafka.Cluster
	url     string
}

// serve runs the service and its API until the function meanwhile returns.
func (c *serveCommand) serve(
	in *invocation, log *slog.Logger, meanwhile func(context.Context, *server) error,
) (err error) {
	config, configErr := c.config(in)
	parser, parserErr := c.newParser()
	memory, memoryErr := c.limitMemory()
	if err := cmp.Or(configErr, parserErr, memoryErr); err != nil {
		return err
	}
	parallel.AddSpareThread()
	config.Memory = memory
	config.Dir = c.Data
	config.Log = log
	config.Model.Freeze = c.Freeze
	config.MinFree = uint64(c.MinFree)
	listener, url, err := c.listen(in)
	if err != nil {
		return err
	}
	host, _ := os.Hostname() // it only labels the offsets that lag tools show
	serviceConfig := service.Config{
		Topics:         c.Topic,
		SkipGaps:       c.SkipGap,
		Start:          kafka.Start(c.Start),
		Prefix:         c.OutPrefix,
		TakeOver:       c.TakeOver,
		Lists:          c.Lists.lists,
		Remap:          c.Remap,
		Times:          parser.TimeFormat,
		Mapping:        parser.Mapping,
		BlockTypes:     parser.BlockTypes,
		QuietAfter:     c.QuietAfter,
		AnalyticsShare: c.SurveyShare,
		AddShare:       c.AddShare,
		Retention:      time.Duration(c.Retention),
		Group:          c.Group,
		Instance:       fmt.Sprint(host, ".", listener.Addr().(*net.TCPAddr).Port),
	}

	// The probes are answered from the start, so that a long recovery does not pass for a hang.
	var handler atomic.Pointer[http.Handler]
	handler.Store(new(api.Starting(c.access())))
	ctx, stop := context.WithCancel(in)
	defer stop()
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return serveHTTP(ctx, listener, &handler, log) })
	log.Info("starting", "url", url, "data", c.Data, "version", version(),
		"memory", humanize.IBytes(uint64(config.Memory)))
	s, closeServer, err := c.open(ctx, config, serviceConfig)
	if err != nil {
		stop()
		return errors.Join(err, parts.Wait())
	}
	s.url = url
	handler.Store(new(api.New(s.Service, c.access(), version())))
	log.Info("serving", "url", url, "events", s.Status().Events.Stored)
	parts.Go(func() error { return s.Run(ctx) })
	parts.Go(func() error {
		defer stop()
		return meanwhile(ctx, s)
	})
	return errors.Join(parts.Wait(), closeServer())
}

func (c *serveCommand) open(
	ctx context.Context, config engine.Config, serviceConfig service.Config,
) (s *server, closeServer func() error, err error) {
	e, err := engine.Open(ctx, config)
	if err != nil {
		return nil, nil, err
	}
	disconnect, err := c.setUpKafka(ctx, &serviceConfig, config.Log)
	if err != nil {
		return nil, nil, errors.Join(err, e.Close())
	}
	closeServer = func() error {
		disconnect()
		return e.Close()
	}
	s = &server{cluster: serviceConfig.Cluster}
	s.Service, err = service.New(e, serviceConfig)
	if err != nil {
		return nil, nil, errors.Join(err, closeServer())
	}
	return s, closeServer, nil
}

// setUpKafka sets the cluster and the registry in config, if the flags ask for Kafka. It starts any embedded broker.
func (c *serveCommand) setUpKafka(
	ctx context.Context, config *service.Config, log *slog.Logger,
) (disconnect func(), err error) {
	if len(c.Brokers) > 0 {
		config.Cluster, config.Registry, err = c.connect(log)
		return config.Cluster.Close, err
	}
	if c.EmbeddedBroker == "" {
		return func() {}, nil
	}
	embedded, err := broker.Start(c.EmbeddedBroker, filepath.Join(c.Data, "broker"))
	if err != nil {
		return nil, err
	}
	log.Info("embedded broker is up", "address", embedded.Address(), "topic", c.Topic)
	c.Brokers = []string{embedded.Address()}
	config.Cluster, config.Registry, err = c.connect(log)
	if err != nil {
		embedded.Close()
		return nil, err
	}
	disconnect = func() {
		config.Cluster.Close()
		embedded.Close()
	}
	for _, topic := range c.Topic {
		if err := config.Cluster.Create(ctx, kafka.Topic{Name: topic, Partitions: 1}); err != nil {
			disconnect()
			return nil, err
		}
	}
	return disconnect, nil
}
