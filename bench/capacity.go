package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"corvid/api"
	"corvid/ingest/synthetic"
	"corvid/stream/service"
)

// capacity sends generated streams over HTTP to a server that has far less memory than their graphs would take.
func capacity(ctx context.Context, s *markdown) error {
	dir, binary, err := build(ctx)
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	s.header("`--memory`", "Active at a time", "Events", "Nodes", "Peak heap", "Peak memory, less mapped files",
		"On disk", "Ready after a restart", "Cost a tenth of the way", "Cost at the end", "Growth")
	for _, load := range []struct {
		name, memory string
		active       int
		hubs         float64
	}{
		{name: "drifting", memory: "1GiB", active: 50_000},
		{name: "skewed", memory: "2GiB", active: 1_000_000, hubs: 0.2},
	} {
		if !wanted(load.name) {
			continue
		}
		network := synthetic.Network{
			Events: *longest,
			People: max(load.active, *longest/50),
			Hubs:   load.hubs,
			Active: load.active,
			Noise:  0.02,
			Gap:    2,
			Seed:   1,
		}
		var all capacityRuns
		for range *runs {
			if err := all.measure(ctx, binary, filepath.Join(dir, load.name), load.memory, network); err != nil {
				return err
			}
		}
		s.row(
			load.memory,
			rounded(float64(network.Active)),
			rounded(float64(network.Events)),
			rounded(float64(all.nodes)),
			fmt.Sprintf("%.0f MiB", slices.Max(all.heap)/(1<<20)),
			fmt.Sprintf("%.0f MiB", slices.Max(all.memory)/(1<<20)),
			fmt.Sprintf("%.1f bytes an event", median(all.disk)),
			fmt.Sprintf("%.1f s", median(all.restart)),
			fmt.Sprintf("%.1f µs", median(all.earlyCost)),
			fmt.Sprintf("%.1f µs", median(all.lastCost)),
			fmt.Sprintf("%.2f ×", median(all.growth)),
		)
	}
	return nil
}

// capacityRuns holds each run's figures for one stream.
type capacityRuns struct {
	nodes int
	// These are peaks, in bytes.
	heap, memory []float64
	// disk is in bytes for each event, and restart in seconds.
	disk, restart []float64
	// The costs are in microseconds for each event, and growth is the last over the early one.
	earlyCost, lastCost, growth []float64
}

func (all *capacityRuns) measure(ctx context.Context, binary, dir, budget string, network synthetic.Network) error {
	defer os.RemoveAll(dir)
	s, err := startServer(ctx, binary, dir, "--memory", budget)
	if err != nil {
		return err
	}
	// reached holds when each twentieth of the stream had been judged.
	reached := []time.Time{time.Now()}
	var heap, memory float64
	parts, running := errgroup.WithContext(ctx)
	parts.Go(func() error { return sendAll(running, s, network) })
	parts.Go(func() error {
		return s.await(running, 500*time.Millisecond, func(status *service.Status) bool {
			var metrics bytes.Buffer
			_ = s.Download(running, "/metrics", nil, &metrics) // a server that has gone fails the next status
			process, _ := os.ReadFile(fmt.Sprint("/proc/", s.command.Process.Pid, "/status"))
			heap = max(heap, numberAfter(metrics.Bytes(), "go_memstats_heap_inuse_bytes"))
			memory = max(memory, 1024*numberAfter(process, "RssAnon:"))
			judged := int(status.Events.Stored) - int(status.Lag.Verdicts)
			for judged >= len(reached)*network.Events/20 {
				fmt.Fprintf(os.Stderr, "%d events, %d nodes, %.0f s, heap %.0f MiB, %d pages read\n",
					judged, status.Graph.Nodes, time.Since(reached[0]).Seconds(), heap/(1<<20), status.Memory.Loads)
				reached = append(reached, time.Now())
				all.nodes = status.Graph.Nodes
			}
			return len(reached) > 20
		})
	})
	if err := errors.Join(parts.Wait(), s.stop()); err != nil {
		return err
	}
	disk, err := bytesUnder(dir)
	if err != nil {
		return err
	}
	start := time.Now()
	s, err = startServer(ctx, binary, dir, "--memory", budget)
	if err != nil {
		return err
	}
	cost := func(twentieth int) float64 {
		seconds := reached[twentieth].Sub(reached[twentieth-1]).Seconds()
		return seconds * 1e6 * 20 / float64(network.Events)
	}
	all.restart = append(all.restart, time.Since(start).Seconds())
	all.heap = append(all.heap, heap)
	all.memory = append(all.memory, memory)
	all.disk = append(all.disk, float64(disk)/float64(network.Events))
	all.earlyCost = append(all.earlyCost, cost(2))
	all.lastCost = append(all.lastCost, cost(20))
	all.growth = append(all.growth, cost(20)/cost(2))
	return s.stop()
}

// numberAfter returns the number after a name at the start of a line, or 0.
func numberAfter(text []byte, name string) (x float64) {
	if match := regexp.MustCompile(`(?m)^` + name + `\s+(\S+)`).FindSubmatch(text); match != nil {
		x, _ = strconv.ParseFloat(string(match[1]), 64)
	}
	return x
}

// sendAll keeps the server busy. It watches the lag, since waiting out a Retry-After could leave the server idle.
func sendAll(ctx context.Context, s *server, network synthetic.Network) error {
	const batch = 4096
	var body []byte
	made := 0
	for e := range network.All {
		body = fmt.Appendf(body, `{"src":"%s","dst":"%s","time":%d}`+"\n", e.Src.Name, e.Dst.Name, int64(e.Time/1e9))
		made++
		if made%batch != 0 && made < network.Events {
			continue
		}
		var err error
		if made%(4*batch) == 0 {
			err = s.await(ctx, 50*time.Millisecond, func(s *service.Status) bool { return s.Lag.Verdicts < 8*batch })
		}
		err = errors.Join(err, s.Post(ctx, "/v1/events", body, new(api.Stored)))
		if err != nil {
			return err
		}
		body = body[:0]
	}
	return nil
}

func bytesUnder(dir string) (total int64, err error) {
	err = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			total += info.Size()
		}
		return err
	})
	return total, err
}
