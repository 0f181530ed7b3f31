package kafka

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"corvid/internal/broker"
	"corvid/internal/broker/brokertest"
)

func connectWith(t *testing.T, address string, credentials Credentials) *Cluster {
	security, err := credentials.Load()
	require.NoError(t, err)
	cluster := Connect([]string{address}, security)
	t.Cleanup(cluster.Close)
	return cluster
}

func TestTLSAndSASL(t *testing.T) {
	certs, mutual, withLogin := os.Getenv("CORVID_TEST_CERTS"), os.Getenv("CORVID_TEST_TLS_BROKER"), os.Getenv("CORVID_TEST_SASL_BROKER")
	if certs == "" {
		t.Skip("needs Apache Kafka: see scripts/kafka")
	}
	cert, key := filepath.Join(certs, "cert.pem"), filepath.Join(certs, "key.pem")
	login := func(mechanism, password string) Credentials {
		return Credentials{CA: cert, Mechanism: mechanism, User: "tester", Password: password}
	}
	for name, c := range map[string]struct {
		address string
		Credentials
		refusal string
	}{
		"mutual TLS":             {mutual, Credentials{CA: cert, Cert: cert, Key: key}, ""},
		"PLAIN":                  {withLogin, login("plain", "open-sesame"), ""},
		"SCRAM-SHA-256":          {withLogin, login("scram-sha-256", "open-sesame"), ""},
		"SCRAM-SHA-512":          {withLogin, login("scram-sha-512", "open-sesame"), ""},
		"a wrong PLAIN password": {withLogin, login("plain", "hunter2"), "refused the user or password"},
		"a wrong SCRAM password": {withLogin, login("scram-sha-512", "hunter2"), "refused the user or password"},
		"no login":               {withLogin, Credentials{CA: cert}, "--sasl"},
		"no client certificate":  {mutual, Credentials{CA: cert}, "--kafka-cert"},
		"an unknown authority":   {withLogin, Credentials{TLS: true}, "--kafka-ca"},
		"no TLS":                 {mutual, Credentials{}, "--kafka-tls"},
	} {
		t.Run(name, func(t *testing.T) {
			f := fixture{connectWith(t, c.address, c.Credentials), t, brokertest.Name()}
			err := f.Create(t.Context(), Topic{Name: f.topic, Partitions: 1})
			if c.refusal != "" {
				require.ErrorContains(t, err, c.refusal)
				require.NotContains(t, err.Error(), "hunter2")
				return
			}
			require.NoError(t, err)
			require.NoError(t, f.Write(t.Context(), f.topic, []Message{{Value: eventAt(7)}}))
			require.Equal(t, []int{7}, f.read(nil).seconds(t, 1))
		})
	}
}

func TestAnUnreachableBrokerIsNamedAsThat(t *testing.T) {
	b, err := broker.Start("127.0.0.1:0", "")
	require.NoError(t, err)
	address := b.Address()
	b.Close()
	_, err = connectWith(t, address, Credentials{}).Partitions(t.Context(), "edges")
	require.ErrorContains(t, err, "cannot reach Kafka at "+address)
}

func TestAPasswordThatSCRAMRefusesIsNotShown(t *testing.T) {
	_, err := Credentials{Mechanism: "scram-sha-256", User: "u", Password: "hunter2\x07"}.Load()
	require.Error(t, err)
	require.NotContains(t, err.Error(), "hunter2")
}
