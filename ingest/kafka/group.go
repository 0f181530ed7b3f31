package kafka

import (
	"context"
	"fmt"
	"time"

	kafkago "github.com/segmentio/kafka-go"
)

// sessionTimeout is how long a dead member keeps its partitions.
const sessionTimeout = 10 * time.Second

// Join makes this process a member of a consumer group on one topic, until ctx ends or the group fails.
// It reads no records. For each generation it calls work with the partitions that the member has been
// dealt, and a context that ends with the generation. They are not dealt again until work has returned.
func (c *Cluster) Join(ctx context.Context, group, topic string, work func(ctx context.Context, generation int, mine []bool)) error {
	member, err := kafkago.NewConsumerGroup(kafkago.ConsumerGroupConfig{
		ID: group, Brokers: c.brokers, Topics: []string{topic},
		Dialer:         &kafkago.Dialer{ClientID: c.transport.ClientID, Timeout: c.transport.DialTimeout, TLS: c.security.tls, SASLMechanism: c.security.sasl},
		GroupBalancers: []kafkago.GroupBalancer{kafkago.RoundRobinGroupBalancer{}}, WatchPartitionChanges: true,
		HeartbeatInterval: time.Second, SessionTimeout: sessionTimeout, RebalanceTimeout: sessionTimeout, JoinGroupBackoff: 500 * time.Millisecond,
	})
	if err != nil {
		return err
	}
	defer member.Close()
	for {
		generation, err := member.Next(ctx)
		if err != nil {
			return fmt.Errorf("join group %q: %w", group, err)
		}
		partitions, err := c.Partitions(ctx, topic)
		if err != nil {
			return err
		}
		mine := make([]bool, len(partitions))
		for _, assignment := range generation.Assignments[topic] {
			if assignment.ID >= len(mine) {
				return fmt.Errorf("topic %q has gained partitions", topic)
			}
			mine[assignment.ID] = true
		}
		done := make(chan struct{})
		generation.Start(func(tenure context.Context) {
			defer close(done)
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(tenure, cancel)()
			work(ctx, int(generation.ID), mine)
		})
		<-done
	}
}
