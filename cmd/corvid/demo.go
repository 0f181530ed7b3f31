package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"time"

	"corvid/ingest"
	"corvid/ingest/spool"
	"corvid/internal/wait"
	"corvid/stream/service"
)

type demoCommand struct {
	File   string `arg:"" optional:"" help:"A file of events; by default, a generated network with noise and a bot."`
	Length int    `default:"20000" placeholder:"N" help:"How many events to generate (default: ${default})."`
	Stay   *bool  `negatable:"" help:"Keep serving afterwards, until interrupted. The default at a terminal."`
	listenFlags
	fileFlags
	engineFlags
}

func (*demoCommand) Help() string {
	return "It needs no broker, and leaves nothing behind.\n\n" +
		"Examples:\n\n  corvid demo\n  corvid demo events.csv --src sender --dst receiver"
}

// demo is one run.
type demo struct {
	*server
	out   io.Writer
	items []ingest.Item
	// network is nil for a file.
	network *demoNetwork
}

const (
	demoTopic  = "edges"
	demoPrefix = "corvid"
)

func (c *demoCommand) Run(in *invocation) error {
	d := &demo{out: in.stdout}
	if err := c.load(in, d); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "corvid-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	serve := serveCommand{
		Data:           dir,
		EmbeddedBroker: "127.0.0.1:0",
		Topic:          []string{demoTopic},
		SurveyShare:    0.1,
		OutPrefix:      demoPrefix,
		QuietAfter:     time.Second,
		listenFlags:    c.listenFlags,
		engineFlags:    c.engineFlags,
	}
	log := slog.New(slog.NewTextHandler(in.stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	return serve.serve(in, log, func(ctx context.Context, s *server) error {
		d.server = s
		if err := d.run(ctx); err != nil {
			return err
		}
		if c.Stay == nil && isTerminal(in.stdout) || c.Stay != nil && *c.Stay {
			fmt.Fprintf(d.out, "\nStill serving; Ctrl-C stops it and deletes its data. Open the console at %s, "+
				"or try:\n  curl '%s/v1/predictions?node=ID&explain=true'\n", s.url, s.url)
			<-ctx.Done()
		}
		return nil
	})
}

func (c *demoCommand) load(in *invocation, d *demo) error {
	if c.File != "" {
		data, err := c.events(in, []string{c.File})
		if err != nil {
			return err
		}
		if data.rows() == 0 {
			return fmt.Errorf("%s holds no events", c.File)
		}
		d.items = slices.Concat(data.nodes, data.edges.Slice(), data.blocks)
		return nil
	}
	if c.Length < 1 || c.Length > 1e7 {
		return fmt.Errorf("--length is %d; give a number from 1 to 10000000", c.Length)
	}
	d.network = newDemoNetwork(c.Length, in.seed)
	d.items = d.network.items
	fmt.Fprintf(d.out, "The input is %d generated messages among %d people. Random links are planted in it, "+
		"and so is the bot %q.\n", c.Length, demoPeople, demoBot)
	return nil
}

func (d *demo) run(ctx context.Context) error {
	fmt.Fprintf(d.out, "Streaming the input through an embedded Kafka broker into Corvid at %s\n\n", d.url)
	events := feed{events: spool.Of(d.items), progress: func(string, int, int) {}}
	if err := events.toTopic(ctx, d.cluster, demoTopic); err != nil {
		return err
	}
	if err := d.watch(ctx); err != nil {
		return err
	}
	return d.report(ctx)
}

// watch reports on the stream until all of it is judged and published.
func (d *demo) watch(ctx context.Context) error {
	var shown time.Time
	for ; ctx.Err() == nil; wait.Sleep(ctx, 200*time.Millisecond) {
		s := d.Status()
		taken := int(s.Events.Stored + s.Events.Duplicate + s.Events.Rejected + s.Events.Skipped)
		done := taken == len(d.items) && s.Lag == service.Lag{} && s.Verdicts.Held == 0
		if done || time.Since(shown) > 2*time.Second {
			shown = time.Now()
			judged := s.Verdicts.Kept + s.Verdicts.Held + s.Verdicts.Dropped
			fmt.Fprintf(d.out, "%8d events: %6d kept, %4d held for review, %5d dropped\n",
				judged, s.Verdicts.Kept, s.Verdicts.Held, s.Verdicts.Dropped)
		}
		if done {
			return nil
		}
	}
	return ctx.Err()
}
