// Corvid predicts links and removes noise on a stream of timestamped edges.
// Run corvid --help for its commands.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"corvid/ingest/spool"

	"github.com/alecthomas/kong"
	"github.com/willabides/kongplete"
)

type commands struct {
	Seed   uint64     `help:"Seed of every random choice. One input and one seed give one result."`
	Config configFile `placeholder:"FILE" help:"A YAML file with flags as its keys. Variables and flags override it."`
	JSON   bool       `help:"Print JSON Lines instead of CSV."`

	Demo        demoCommand        `cmd:"" help:"${demo}"`
	Serve       serveCommand       `cmd:"" help:"Run the service."`
	Send        sendCommand        `cmd:"" help:"Feed a file of events to a server or a topic."`
	Load        loadCommand        `cmd:"" help:"Store a file of events in a data directory, ready for serve."`
	Inspect     inspectCommand     `cmd:"" help:"Show how a file or a topic would be read, and store nothing."`
	Retry       retryCommand       `cmd:"" help:"Have a server read its topics' rejected records again."`
	Train       trainCommand       `cmd:"" help:"Learn a link model from a file."`
	Score       scoreCommand       `cmd:"" help:"Score pairs, each from the events before its time."`
	Predict     predictCommand     `cmd:"" help:"List the links that nodes are likeliest to make next."`
	Model       modelCommand       `cmd:"" help:"Fetch, try, replace or roll back a running server's link model."`
	Walks       walksCommand       `cmd:"" help:"Show the walks from a node, as they are and anonymised."`
	Eval        evalCommand        `cmd:"" help:"Measure quality on your own data, beside baselines."`
	Denoise     denoiseCommand     `cmd:"" help:"Give each event a verdict, and infer missing edges."`
	Alerts      alertsCommand      `cmd:"" help:"List the nodes and stretches of time that look like abuse or a fault."`
	Classify    classifyCommand    `cmd:"" help:"Predict every node's label from a few, on the denoised graph."`
	Embed       embedCommand       `cmd:"" help:"Give every node a vector, from its links and features."`
	Communities communitiesCommand `cmd:"" help:"Split a graph into communities."`
	Export      exportCommand      `cmd:"" help:"Write a server's graph as CSV, Parquet or GraphML."`
	Backup      backupCommand      `cmd:"" help:"Save a running server's graph, verdicts, models and offsets."`
	Restore     restoreCommand     `cmd:"" help:"Make a data directory from a backup."`
	Verify      verifyCommand      `cmd:"" help:"Check that a data directory is whole."`
	Completion  completionCommand  `cmd:"" help:"Print the script that makes a shell complete commands and flags."`
	Version     versionCommand     `cmd:"" help:"Print the version."`
}

// invocation is what every command runs with.
type invocation struct {
	context.Context
	stdin          io.Reader
	stdout, stderr io.Writer
	seed           uint64
	json           bool
	// report prints or logs the error that a command ends with.
	report func(error)
	// stdinUsed is set once a file named - has been read.
	stdinUsed bool
	// spools hold the files of edges that have been read, until the command ends.
	spools []*spool.List
}

// log returns a logger that writes text to standard error.
func (in *invocation) log() *slog.Logger { return slog.New(slog.NewTextHandler(in.stderr, nil)) }

// The exit codes.
const (
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal kills the process at once.
	context.AfterFunc(ctx, stop)
	// A closed pipe then shows as a failed write, and the scratch directory is still removed.
	signal.Ignore(syscall.SIGPIPE)
	os.Exit(run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	var cli commands
	helped := false
	parser := kong.Must(&cli,
		kong.Name("corvid"),
		kong.DefaultEnvars("CORVID"),
		kong.Writers(stdout, stderr),
		kong.Exit(func(int) { helped = true }),
		helpTexts,
		kong.Description("Predicts links and removes noise on a stream of timestamped edges."),
		helpLayout,
	)
	kongplete.Complete(parser)
	if helped {
		return 0
	}
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	if helped || errors.Is(err, syscall.EPIPE) {
		return 0
	}
	if err != nil {
		fmt.Fprintf(stderr, "corvid: %v\nRun with --help for usage.\n", err)
		return exitUsage
	}
	in := &invocation{Context: ctx, stdin: stdin, stdout: stdout, stderr: stderr, seed: cli.Seed, json: cli.JSON}
	in.report = func(err error) { fmt.Fprintf(stderr, "corvid: %v\n", err) }
	err = command.Run(in)
	for _, list := range in.spools {
		// Rows that could not be read back are the cause of any other error.
		err = cmp.Or(list.Close(), err)
	}
	switch {
	case err == nil || errors.Is(err, syscall.EPIPE) && errors.Is(err, errOutput):
		return 0
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		return exitInterrupted
	}
	in.report(err)
	return exitFailure
}
