// Package kafka is Corvid's side of a Kafka cluster: it fetches committed
// records in order of event time, and writes records durably.
//
// It speaks through kafka-go's protocol layer rather than its Reader, which
// delivers aborted records and skips lost offsets without a word.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"
)

// ErrNoTopic means that the cluster answered, and has no such topic.
var ErrNoTopic = errors.New("topic does not exist")

// Cluster is a connection pool. It may be used from many goroutines.
type Cluster struct {
	brokers   []string
	security  Security
	transport *kafkago.Transport
	client    *kafkago.Client
}

const requestTimeout = 15 * time.Second

// Connect prepares to talk to the brokers. It makes no connection yet.
func Connect(brokers []string, security Security) *Cluster {
	transport := &kafkago.Transport{ClientID: "corvid", DialTimeout: 3 * time.Second, MetadataTTL: time.Second, TLS: security.tls, SASL: security.sasl}
	return &Cluster{brokers, security, transport, &kafkago.Client{Addr: kafkago.TCP(brokers...), Transport: transport, Timeout: requestTimeout}}
}

// Close drops the connections.
func (c *Cluster) Close() { c.transport.CloseIdleConnections() }

// Partitions returns a topic's partitions. It never creates the topic.
func (c *Cluster) Partitions(ctx context.Context, topic string) ([]kafkago.Partition, error) {
	answer, err := c.client.Metadata(ctx, &kafkago.MetadataRequest{Topics: []string{topic}})
	if err != nil {
		return nil, c.unreachable(err)
	}
	if len(answer.Topics) == 0 || errors.Is(answer.Topics[0].Error, kafkago.UnknownTopicOrPartition) {
		return nil, fmt.Errorf("%w: %q; create it, or check --topic", ErrNoTopic, topic)
	}
	if errors.Is(answer.Topics[0].Error, kafkago.TopicAuthorizationFailed) {
		return nil, fmt.Errorf("this user may not use topic %q; grant it access in Kafka", topic)
	}
	if err := answer.Topics[0].Error; err != nil {
		return nil, fmt.Errorf("look up topic %q: %w", topic, err)
	}
	return answer.Topics[0].Partitions, nil
}

// Topic describes a topic to create.
type Topic struct {
	Name       string
	Partitions int
	Settings   map[string]string
}

// Create creates those of the topics that do not exist, on up to three replicas.
func (c *Cluster) Create(ctx context.Context, topics ...Topic) error {
	cluster, err := c.client.Metadata(ctx, &kafkago.MetadataRequest{})
	if err != nil {
		return c.unreachable(err)
	}
	request := &kafkago.CreateTopicsRequest{}
	for _, topic := range topics {
		// Asking for an existing topic fails for a user who may write to it but not create it.
		if slices.ContainsFunc(cluster.Topics, func(t kafkago.Topic) bool { return t.Name == topic.Name }) {
			continue
		}
		config := kafkago.TopicConfig{Topic: topic.Name, NumPartitions: topic.Partitions, ReplicationFactor: min(3, len(cluster.Brokers))}
		for name, value := range topic.Settings {
			config.ConfigEntries = append(config.ConfigEntries, kafkago.ConfigEntry{ConfigName: name, ConfigValue: value})
		}
		request.Topics = append(request.Topics, config)
	}
	if len(request.Topics) == 0 {
		return nil
	}
	answer, err := c.client.CreateTopics(ctx, request)
	if err != nil {
		return c.unreachable(err)
	}
	for name, err := range answer.Errors {
		if err != nil && !errors.Is(err, kafkago.TopicAlreadyExists) {
			return fmt.Errorf("create topic %q: %w", name, err)
		}
	}
	// The transport learns of new topics at its next refresh.
	for _, topic := range request.Topics {
		for tries := 0; tries < 100 && !c.hasLeaders(ctx, topic.Topic) && ctx.Err() == nil; tries++ {
			time.Sleep(50 * time.Millisecond)
		}
	}
	return nil
}

func (c *Cluster) hasLeaders(ctx context.Context, topic string) bool {
	partitions, err := c.Partitions(ctx, topic)
	return err == nil && len(partitions) > 0 && !slices.ContainsFunc(partitions, func(p kafkago.Partition) bool { return p.Error != nil })
}

// Setting returns the value of one of a topic's settings.
func (c *Cluster) Setting(ctx context.Context, topic, name string) (string, error) {
	answer, err := c.client.DescribeConfigs(ctx, &kafkago.DescribeConfigsRequest{Resources: []kafkago.DescribeConfigRequestResource{
		{ResourceType: kafkago.ResourceTypeTopic, ResourceName: topic, ConfigNames: []string{name}},
	}})
	if err != nil {
		return "", c.unreachable(err)
	}
	for _, resource := range answer.Resources {
		if resource.Error == nil && len(resource.ConfigEntries) > 0 {
			return resource.ConfigEntries[0].ConfigValue, nil
		}
		err = resource.Error
	}
	return "", errors.Join(fmt.Errorf("topic %q did not give its %s", topic, name), err)
}

// MirrorOffsets shows a position to Kafka's lag tools under a group's name. Nothing reads it back.
func (c *Cluster) MirrorOffsets(ctx context.Context, group, topic string, offsets map[int]int64) error {
	var commits []kafkago.OffsetCommit
	for partition, offset := range offsets {
		commits = append(commits, kafkago.OffsetCommit{Partition: partition, Offset: offset})
	}
	answer, err := c.client.OffsetCommit(ctx, &kafkago.OffsetCommitRequest{
		GroupID: group, GenerationID: -1, Topics: map[string][]kafkago.OffsetCommit{topic: commits},
	})
	if err != nil {
		return err
	}
	for _, partition := range answer.Topics[topic] {
		err = errors.Join(err, partition.Error)
	}
	return err
}
