package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"corvid/ingest"
	"corvid/ingest/kafka"
	"corvid/internal/broker/brokertest"
	"corvid/stream/service"
)

// topic is an input topic on a broker that scripts/kafka runs for the benchmark alone.
type topic struct {
	*kafka.Cluster
	brokers, name string
	encode        encodeFunc
}

func withTopic(ctx context.Context, work func(topic) error) error {
	script := func(verb string) (string, error) {
		command := exec.Command("scripts/kafka", verb)
		command.Env = append(os.Environ(), "KAFKA_PORT=19492")
		command.Stderr = os.Stderr
		output, err := command.Output()
		return strings.TrimSpace(string(output)), err
	}
	brokers, err := script("start")
	if err == nil {
		cluster := kafka.Connect([]string{brokers}, kafka.Security{})
		t := topic{Cluster: cluster, brokers: brokers, name: brokertest.Name(), encode: encodeJSON}
		err = t.Create(ctx, kafka.Topic{Name: t.name, Partitions: 1})
		if err == nil {
			err = work(t)
		}
		t.Close()
	}
	_, resetErr := script("reset")
	return errors.Join(err, resetErr)
}

func (t topic) fill(ctx context.Context, items []ingest.Item) error {
	for part := range slices.Chunk(items, 16_384) {
		messages := make([]kafka.Message, len(part))
		for i := range part {
			e := &part[i].Event
			messages[i].Value = t.encode(e.Src.Name, e.Dst.Name, int64(e.Time/1e9))
		}
		if err := t.Write(ctx, t.name, messages); err != nil {
			return err
		}
	}
	return nil
}

func (t topic) flags(prefix string) []string {
	return []string{"--brokers", t.brokers, "--topic", t.name, "--out-prefix", prefix}
}

// jobRates are those at which a server stores a full topic, and publishes a first verdict on all of it.
type jobRates struct{ stored, published float64 }

func wholeJobs(ctx context.Context, r *results, t topic, events int) (own, theirs jobRates, err error) {
	return byTurns(r, func(binary string) (jobRates, error) { return wholeJob(ctx, r, binary, t, events) })
}

func wholeJob(ctx context.Context, r *results, binary string, t topic, events int) (rates jobRates, err error) {
	start := time.Now()
	err = withServer(ctx, r, binary, t.flags(brokertest.Name()), func(s *server) error {
		allStored := func(s *service.Status) bool { return int(s.Events.Stored) == events }
		allPublished := func(s *service.Status) bool {
			return s.Lag.Verdicts == 0 && s.Kafka.Unpublished["verdicts"] == 0
		}
		err := s.await(ctx, 100*time.Millisecond, allStored)
		rates.stored = float64(events) / time.Since(start).Seconds()
		err = errors.Join(err, s.await(ctx, 250*time.Millisecond, allPublished))
		rates.published = float64(events) / time.Since(start).Seconds()
		return err
	})
	return rates, err
}

func withFullTopic(ctx context.Context, set string, work func(t topic, events int) error) error {
	return withTopic(ctx, func(t topic) error {
		items, err := readEvents(set)
		if err == nil {
			err = t.fill(ctx, items)
		}
		for run := 0; run < *runs && err == nil; run++ {
			err = work(t, len(items))
		}
		return err
	})
}

func darpaSpeed(ctx context.Context, r *results) error {
	return withFullTopic(ctx, "darpa", func(t topic, events int) error {
		start := time.Now()
		if err := t.Scan(ctx, t.name, func(kafka.Record) {}); err != nil {
			return err
		}
		discarded := float64(events) / time.Since(start).Seconds()
		own, theirs, err := wholeJobs(ctx, r, t, events)
		r.add("Kafka to durable and queryable, darpa", own.stored, "events/s").
			against("Fetching and discarding", discarded)
		r.add("The whole job, darpa", own.published, "events/s").against(lastRelease, theirs.published)
		return err
	})
}

func mathoverflowSpeed(ctx context.Context, r *results) error {
	return withFullTopic(ctx, "mathoverflow", func(t topic, events int) error {
		own, theirs, err := wholeJobs(ctx, r, t, events)
		r.add("The whole job, mathoverflow", own.published, "events/s").against(lastRelease, theirs.published)
		return err
	})
}

// fileSpeed gives both the same plain CSV file. Corvid's time runs until a server on the directory is ready.
func fileSpeed(ctx context.Context, r *results) error {
	items, err := readEvents("darpa")
	if err != nil {
		return err
	}
	path := filepath.Join(r.dir, "darpa.csv")
	events := len(items)
	err = writeLines(path, "src,dst,time", events, func(i int) string {
		e := &items[i].Event
		return fmt.Sprint(e.Src.Name, ",", e.Dst.Name, ",", int64(e.Time/1e9))
	})
	for run := 0; run < *runs && err == nil; run++ {
		start, took := time.Now(), 0.0
		load := exec.CommandContext(ctx, r.binary, "load", path, "--data", filepath.Join(r.dir, "graph"))
		if output, err := load.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		err = withServer(ctx, r, r.binary, nil, func(s *server) error {
			took = time.Since(start).Seconds()
			return s.await(ctx, 0, func(s *service.Status) bool { return int(s.Events.Stored) == events })
		})
		raphtory := askPeer(ctx, "bench/peers.py", "load", path, r.dir)
		r.add("File to durable and queryable, darpa", took, "s").against("Raphtory", raphtory["seconds"])
		err = errors.Join(err, os.RemoveAll(filepath.Join(r.dir, "raphtory")))
	}
	return err
}
