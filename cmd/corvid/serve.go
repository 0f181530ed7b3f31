package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"corvid/api"
	"corvid/ingest/kafka"
	"corvid/internal/broker"
	"corvid/stream"
)

type serveCommand struct {
	Data string `default:"corvid-data" placeholder:"DIR" help:"Where the graph and the models are kept (default: ${default})."`

	Brokers        []string `group:"Kafka" xor:"cluster" placeholder:"LIST" help:"Kafka brokers, as host:port separated by commas."`
	EmbeddedBroker string   `group:"Kafka" xor:"cluster" placeholder:"ADDR" help:"Start a broker on this loopback address and create the topic. For trials only."`
	Topic          string   `group:"Kafka" default:"edges" placeholder:"NAME" help:"The topic of events (default: ${default})."`
	OutPrefix      string   `group:"Kafka" default:"corvid" placeholder:"NAME" help:"The start of the output topics' names (default: ${default})."`

	listenFlags
	timeFlags
	engineFlags
	Freeze     bool          `group:"Link model" help:"Keep the model's weights as they are."`
	QuietAfter time.Duration `group:"Denoiser" placeholder:"TIME" help:"Settle held events after this long with no input. By default it follows the stream's pace, and is at least 5s."`
}

// listenFlags say where the API listens, and for whom.
type listenFlags struct {
	Listen    string   `group:"HTTP" default:"127.0.0.1:7420" placeholder:"ADDR" help:"The API's address (default: ${default})."`
	Token     string   `group:"HTTP" help:"Require this bearer token on all routes but the probes."`
	NoToken   bool     `group:"HTTP" help:"Listen beyond loopback without a token."`
	AllowHost []string `group:"HTTP" placeholder:"LIST" help:"Domain names under which a server with no token may be reached."`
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
	listener, err := c.listen(in)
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
	s := &server{url: "http://" + listener.Addr().String()}
	disconnect, err := c.connect(in, s, log)
	if err != nil {
		return err
	}
	defer disconnect()
	s.Service, err = stream.NewService(engine, stream.Wiring{Cluster: s.cluster, Topic: c.Topic, Prefix: c.OutPrefix, Times: c.format(), QuietAfter: c.QuietAfter})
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

// connect gives the server its cluster, if it is to have one.
func (c *serveCommand) connect(ctx context.Context, s *server, log *slog.Logger) (disconnect func(), err error) {
	if len(c.Brokers) > 0 {
		s.cluster = kafka.Connect(c.Brokers)
		return s.cluster.Close, nil
	}
	if c.EmbeddedBroker == "" {
		return func() {}, nil
	}
	embedded, err := broker.Start(c.EmbeddedBroker, filepath.Join(c.Data, "broker"))
	if err != nil {
		return nil, err
	}
	log.Info("embedded broker is up", "address", embedded.Address(), "topic", c.Topic)
	s.cluster = kafka.Connect([]string{embedded.Address()})
	disconnect = func() {
		s.cluster.Close()
		embedded.Close()
	}
	if err := s.cluster.Create(ctx, kafka.Topic{Name: c.Topic, Partitions: 1}); err != nil {
		disconnect()
		return nil, err
	}
	return disconnect, nil
}

func (f *listenFlags) listen(ctx context.Context) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", f.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w; give another address with --listen", err)
	}
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() && f.Token == "" && !f.NoToken {
		return nil, errors.Join(fmt.Errorf("--listen %s would open the graph to other machines; set --token, or pass --no-token if the network is trusted", f.Listen), listener.Close())
	}
	return listener, nil
}

// answer serves the API until ctx ends, and returns once no request is using the service.
func (f *listenFlags) answer(ctx context.Context, listener net.Listener, service *stream.Service, log *slog.Logger) error {
	handler := api.New(service, api.Access{Token: f.Token, Hosts: f.AllowHost}, version())
	var inUse sync.RWMutex
	web := &http.Server{
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 2 * time.Minute, WriteTimeout: 5 * time.Minute, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !inUse.TryRLock() {
				panic(http.ErrAbortHandler)
			}
			defer inUse.RUnlock()
			handler.ServeHTTP(w, r)
		}),
	}
	defer inUse.Lock()
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	select {
	case err := <-failed:
		return errors.Join(err, web.Close())
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if web.Shutdown(grace) != nil {
		return web.Close()
	}
	return nil
}
