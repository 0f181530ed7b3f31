package main

import (
	"fmt"
	"net/http"
	"os"
	"strings"

	"corvid/ingest/kafka"
	"corvid/ingest/registry"
)

// kafkaFlags say how to reach a cluster. The password has no flag, since other users can see a command line.
type kafkaFlags struct {
	Brokers          []string `group:"Kafka" placeholder:"LIST" help:"Kafka brokers, as host:port separated by commas."`
	KafkaTLS         bool     `group:"Kafka" name:"kafka-tls" help:"Connect with TLS. Any of the next three flags implies it."`
	KafkaCA          string   `group:"Kafka" name:"kafka-ca" placeholder:"FILE" help:"PEM authorities to trust, instead of the system's."`
	KafkaCert        string   `group:"Kafka" placeholder:"FILE" help:"PEM client certificate, for mutual TLS."`
	KafkaKey         string   `group:"Kafka" placeholder:"FILE" help:"Its PEM key."`
	SASL             *string  `group:"Kafka" enum:"plain,scram-sha-256,scram-sha-512" placeholder:"KIND" help:"Log in with plain, scram-sha-256 or scram-sha-512."`
	SASLUser         string   `group:"Kafka" placeholder:"NAME" help:"The user to log in as."`
	SASLPasswordFile string   `group:"Kafka" placeholder:"FILE" help:"A file that holds the password. Or set CORVID_SASL_PASSWORD."`
	SchemaRegistry   string   `group:"Kafka" placeholder:"URL" help:"Read Avro, Protobuf and JSON Schema records with this registry. Any user and password go in the URL, best through the variable."`
}

// connect returns the cluster, and the registry if there is one. It makes no connection yet.
func (f *kafkaFlags) connect() (*kafka.Cluster, *registry.Registry, error) {
	credentials := kafka.Credentials{TLS: f.KafkaTLS, CA: f.KafkaCA, Cert: f.KafkaCert, Key: f.KafkaKey, User: f.SASLUser, Password: os.Getenv("CORVID_SASL_PASSWORD")}
	if f.SASL != nil {
		credentials.Mechanism = *f.SASL
	}
	if f.SASLPasswordFile != "" {
		text, err := os.ReadFile(f.SASLPasswordFile)
		if err != nil {
			return nil, nil, fmt.Errorf("--sasl-password-file: %w", err)
		}
		credentials.Password = strings.TrimRight(string(text), "\r\n")
	}
	security, err := credentials.Load()
	if err != nil || f.SchemaRegistry == "" {
		return kafka.Connect(f.Brokers, security), nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = security.TLS()
	schemas, err := registry.New(f.SchemaRegistry, &http.Client{Transport: transport})
	return kafka.Connect(f.Brokers, security), schemas, err
}
