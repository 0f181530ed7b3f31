package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"corvid/ingest"
	"corvid/ingest/kafka"
	"corvid/internal/broker/brokertest"
	"corvid/stream/publish"
	"corvid/stream/service"
)

// groupShare sets the CPU time of the instances of a group that do not learn beside that of one server alone.
func groupShare(ctx context.Context, r *results) error {
	const followers = 3
	items, err := readEvents("mathoverflow")
	if err != nil {
		return err
	}
	return withTopic(ctx, func(t topic) error {
		for range *runs {
			alone, err := cpuOfServers(ctx, r, t, items, 1)
			if err != nil {
				return err
			}
			grouped, err := cpuOfServers(ctx, r, t, items, 1+followers)
			if err != nil {
				return err
			}
			r.add("CPU time of the busiest of three followers, mathoverflow", slices.Max(grouped[1:]), "s").
				against("One server alone", alone[0])
		}
		return nil
	})
}

// cpuOfServers has some servers take a new topic until they have published everything, predictions too. It returns the
// CPU time of each, the leader's first.
func cpuOfServers(ctx context.Context, r *results, t topic, items []ingest.Item, n int) (seconds []float64, err error) {
	t.name = brokertest.Name()
	if err := t.Create(ctx, kafka.Topic{Name: t.name, Partitions: 1}); err != nil {
		return nil, err
	}
	prefix := brokertest.Name()
	flags := t.flags(prefix)
	if n > 1 {
		flags = append(flags, "--group", prefix)
	}
	dir := filepath.Join(r.dir, prefix)
	defer os.RemoveAll(dir)
	var servers []*server
	defer func() {
		for _, s := range servers {
			err = errors.Join(err, s.stop())
		}
	}()
	for i := range n {
		s, err := startServer(ctx, r.binary, filepath.Join(dir, fmt.Sprint(i)), flags...)
		if err != nil {
			return nil, err
		}
		servers = append(servers, s)
	}
	leader, err := awaitShares(ctx, servers)
	if err = errors.Join(err, t.fill(ctx, items)); err != nil {
		return nil, err
	}
	servers[0], servers[leader] = servers[leader], servers[0]
	isDone := func(s *service.Status) bool {
		return int(s.Events.Stored) == len(items) && s.Lag == service.Lag{} && s.Verdicts.Provisional == 0
	}
	for _, s := range servers {
		if err := s.await(ctx, 500*time.Millisecond, isDone); err != nil {
			return nil, err
		}
	}
	for _, s := range servers {
		times, err := (&process.Process{Pid: int32(s.command.Process.Pid)}).TimesWithContext(ctx)
		if err != nil {
			return nil, err
		}
		seconds = append(seconds, times.User+times.System)
	}
	return seconds, nil
}

// awaitShares returns the leader's place once each server has some of the partitions, and no two have the same.
func awaitShares(ctx context.Context, servers []*server) (leader int, err error) {
	for dealt := 0; len(servers) > 1 && dealt != publish.Partitions && err == nil; {
		dealt = 0
		for i, s := range servers {
			err = errors.Join(err, s.await(ctx, 250*time.Millisecond, func(s *service.Status) bool {
				dealt += len(s.Group.Partitions)
				if slices.Contains(s.Group.Partitions, 0) {
					leader = i
				}
				return len(s.Group.Partitions) > 0
			}))
		}
	}
	return leader, err
}
