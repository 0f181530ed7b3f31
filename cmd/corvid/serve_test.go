package main

import (
	"bufio"
	"encoding/json"
	"math/rand/v2"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"corvid/api"
	"corvid/ingest/kafka"
	"corvid/internal/broker/brokertest"
	"corvid/stream"
)

// process is corvid serve, in a process of its own.
type process struct {
	t       *testing.T
	command *exec.Cmd
	// url gets the server's address, or is closed if it ends first.
	url    chan string
	client api.Client
	log    strings.Builder
}

var servingAt = regexp.MustCompile(`msg=serving url=(\S+)`)

func launch(t *testing.T, args ...string) *process {
	p := &process{t: t, url: make(chan string, 1), command: exec.Command(os.Args[0], quickly(append([]string{"serve", "--listen", "127.0.0.1:0", "--min-free", "1MB"}, args...)...)...)}
	p.command.Env = append(os.Environ(), "RUN_AS_CORVID=1")
	stderr, err := p.command.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, p.command.Start())
	t.Cleanup(func() { _ = p.stop(syscall.SIGKILL) })
	go func() {
		defer close(p.url)
		for lines := bufio.NewScanner(stderr); lines.Scan(); p.log.WriteString(lines.Text() + "\n") {
			if match := servingAt.FindStringSubmatch(lines.Text()); match != nil {
				p.url <- match[1]
			}
		}
	}()
	return p
}

func (p *process) ready() *process {
	if p.client.URL = <-p.url; p.client.URL == "" {
		p.t.Fatalf("the server did not start:\n%s", p.log.String())
	}
	return p
}

func (p *process) stop(signal syscall.Signal) error {
	_ = p.command.Process.Signal(signal)
	for open := true; open; {
		_, open = <-p.url
	}
	return p.command.Wait()
}

func (p *process) status() (status stream.Status) {
	require.NoError(p.t, p.client.Get(p.t.Context(), "/v1/status", nil, &status))
	return status
}

func (p *process) drain(events int) {
	brokertest.Eventually(p.t, "all is judged and published", func() bool {
		s := p.status()
		return int(s.Events.Stored) >= events && s.Lag == stream.Lag{} && s.Verdicts.Held == 0
	})
}

// view returns a view's edges by their keys.
func (p *process) view(name string) map[string]stream.Edge {
	var page stream.Page
	require.NoError(p.t, p.client.Get(p.t.Context(), "/v1/edges", url.Values{"view": {name}, "limit": {"100000"}}, &page))
	edges := map[string]stream.Edge{}
	for _, edge := range page.Edges {
		edges[`["`+edge.Src+`","`+edge.Dst+`"]`] = edge
	}
	return edges
}

func TestKillsAtRandomMomentsLoseAndDoubleNothing(t *testing.T) {
	const events, parts = 6000, 12
	brokers, topic, prefix := brokertest.Brokers(t), brokertest.Name(), brokertest.Name()
	cluster := kafka.Connect(brokers, kafka.Security{})
	defer cluster.Close()
	require.NoError(t, cluster.Create(t.Context(), kafka.Topic{Name: topic, Partitions: 3}))
	where := []string{"--brokers", strings.Join(brokers, ","), "--topic", topic}
	args := append([]string{"--data", t.TempDir(), "--out-prefix", prefix, "--quiet-after", "300ms"}, where...)

	lines, rng := network(events), rand.New(rand.NewPCG(1, 1))
	for part := range parts {
		p := launch(t, args...)
		succeed(t, append([]string{"send", file(t, append(lines[:1:1], lines[1+part*events/parts:][:events/parts]...)...)}, where...)...)
		// Some kills fall during recovery.
		if part%3 != 0 {
			p.ready()
		}
		time.Sleep(time.Duration(rng.IntN(600)) * time.Millisecond)
		require.EqualError(t, p.stop(syscall.SIGKILL), "signal: killed", p.log.String())
	}
	p := launch(t, args...).ready()
	p.drain(events)

	sent, stored := map[string]uint32{}, map[string]uint32{}
	for _, line := range lines[1:] {
		cells := strings.Split(line, ",")
		sent[cells[0]+" "+cells[1]]++
	}
	for _, edge := range p.view("raw") {
		stored[edge.Src+" "+edge.Dst] = edge.Count
	}
	require.Equal(t, sent, stored)

	verdicts, err := readTopic[stream.Verdict](t.Context(), cluster, prefix+".verdicts")
	require.NoError(t, err)
	published, decided := map[string]stream.Verdict{}, map[string]bool{}
	for _, v := range verdicts {
		key := v.Event + "#" + strconv.Itoa(v.Revision)
		if earlier, again := published[key]; again {
			require.Equal(t, earlier, v, "a verdict sent again is identical")
		}
		if published[key] = v; v.Verdict != "hold" {
			decided[v.Event] = true
		}
	}
	require.Len(t, decided, events)

	records, err := cluster.ReadAll(t.Context(), prefix+".clean")
	require.NoError(t, err)
	folded := map[string]stream.Edge{}
	for _, r := range records {
		var edge stream.Edge
		if delete(folded, string(r.Key)); r.Value != nil {
			require.NoError(t, json.Unmarshal(r.Value, &edge))
			folded[string(r.Key)] = edge
		}
	}
	require.Equal(t, p.view("clean"), folded)
}

func TestTheServerAndTheFileCommandGiveTheSameVerdicts(t *testing.T) {
	const events = 4000
	path, data := file(t, network(events)...), t.TempDir()
	// The first run never goes quiet, so that a pause in sending cannot settle anything early.
	p := launch(t, "--data", data, "--quiet-after", "1h").ready()
	succeed(t, "send", path, "--server", p.client.URL)
	require.NoError(t, p.stop(syscall.SIGTERM))
	p = launch(t, "--data", data, "--quiet-after", "100ms").ready()
	p.drain(events)

	_, rows := rowsOf(t, quickly("denoise", path)...)
	want, got := map[string]uint32{}, map[string]uint32{}
	for _, row := range rows {
		want[row[0]+" "+row[1]+" "+row[3]]++
	}
	for _, edge := range p.view("clean") {
		if edge.Origin == "inferred" {
			got[edge.Src+" "+edge.Dst+" add"] = 1
		} else {
			got[edge.Src+" "+edge.Dst+" keep"] = edge.Count
		}
	}
	dropped := p.view("dropped")
	for _, edge := range dropped {
		got[edge.Src+" "+edge.Dst+" drop"] = edge.Count
	}
	require.NotEmpty(t, dropped)
	require.Equal(t, want, got)

	_, rows = rowsOf(t, "predict", "--server", p.client.URL, "--node", "ada0", "-k", "2")
	require.Len(t, rows, 2)
}
