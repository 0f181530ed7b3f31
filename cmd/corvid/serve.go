package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"corvid/ingest/kafka"
	"corvid/internal/broker"
	"corvid/stream"
)

type serveCommand struct {
	Data    string   `default:"corvid-data" placeholder:"DIR" help:"Where the graph and the models are kept (default: ${default})."`
	MinFree byteSize `default:"512MiB" placeholder:"SIZE" help:"Take no input while the disk has less than this free (default: ${default})."`

	kafkaFlags
	EmbeddedBroker string   `group:"Kafka" placeholder:"ADDR" help:"Start a broker on this loopback address and create the topic. For trials only."`
	Topic          []string `group:"Kafka" default:"edges" placeholder:"LIST" help:"The topics of events (default: ${default})."`
	SkipGap        bool     `group:"Kafka" help:"If Kafka has deleted records that were not read yet, accept the loss and go on."`
	OutPrefix      string   `group:"Kafka" default:"corvid" placeholder:"NAME" help:"The start of the output topics' names (default: ${default})."`

	listenFlags
	sourceFlags
	engineFlags
	Freeze      bool          `group:"Link model" help:"Keep the model's weights as they are."`
	QuietAfter  time.Duration `group:"Denoiser" placeholder:"TIME" help:"Settle held events after this long with no input. By default it follows the stream's pace, and is at least 5s."`
	SurveyShare float64       `default:"0.1" placeholder:"SHARE" help:"The share of the time that refreshing the embedding, communities and labels may take; 0 turns it off (default: ${default})."`
}

func (c *serveCommand) Validate() error {
	switch {
	case len(c.Brokers) > 0 && c.EmbeddedBroker != "":
		return errors.New("give --brokers or --embedded-broker, not both")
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
	return c.serve(in, slog.New(slog.NewTextHandler(in.stderr, nil)), func(ctx context.Context, _ *server) error {
		<-ctx.Done()
		return nil
	})
}

// server is a running service.
type server struct {
	*stream.Service
	cluster *kafka.Cluster
	url     string
}

// serve runs the service and its API for as long as meanwhile runs.
func (c *serveCommand) serve(in *invocation, log *slog.Logger, meanwhile func(context.Context, *server) error) (err error) {
	config, err := c.config(in)
	if err != nil {
		return err
	}
	parser, err := c.newParser()
	if err != nil {
		return err
	}
	listener, url, err := c.listen(in)
	if err != nil {
		return err
	}
	defer listener.Close()
	config.Dir, config.Log, config.Model.Freeze = c.Data, log, c.Freeze
	engine, err := stream.Open(config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, engine.Close()) }()
	wiring := stream.Wiring{
		Topics: c.Topic, SkipGaps: c.SkipGap, Prefix: c.OutPrefix, Times: parser.TimeFormat, Mapping: parser.Mapping, QuietAfter: c.QuietAfter, SurveyShare: c.SurveyShare,
		MinFree: uint64(c.MinFree),
	}
	disconnect, err := c.wire(in, &wiring, log)
	if err != nil {
		return err
	}
	defer disconnect()
	s := &server{url: url, cluster: wiring.Cluster}
	s.Service, err = stream.NewService(engine, wiring)
	if err != nil {
		return err
	}
	log.Info("serving", "url", s.url, "data", c.Data, "events", s.Status().Events.Stored)

	ctx, stop := context.WithCancel(in)
	defer stop()
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return s.Run(ctx) })
	parts.Go(func() error { return c.answer(ctx, listener, s.Service, log) })
	parts.Go(func() error {
		defer stop()
		return meanwhile(ctx, s)
	})
	return parts.Wait()
}

// wire gives the service its cluster, if it is to have one.
func (c *serveCommand) wire(ctx context.Context, w *stream.Wiring, log *slog.Logger) (disconnect func(), err error) {
	if len(c.Brokers) > 0 {
		w.Cluster, w.Registry, err = c.connect()
		return w.Cluster.Close, err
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
	if w.Cluster, w.Registry, err = c.connect(); err != nil {
		embedded.Close()
		return nil, err
	}
	disconnect = func() {
		w.Cluster.Close()
		embedded.Close()
	}
	for _, topic := range c.Topic {
		if err := w.Cluster.Create(ctx, kafka.Topic{Name: topic, Partitions: 1}); err != nil {
			disconnect()
			return nil, err
		}
	}
	return disconnect, nil
}
