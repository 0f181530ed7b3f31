package kafka

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"
)

// Credentials say how to secure a connection. Any file that is named turns TLS on.
type Credentials struct {
	TLS bool
	// CA, Cert and Key are PEM files. Without CA the system's authorities are trusted.
	CA, Cert, Key string
	// Mechanism is empty, plain, scram-sha-256 or scram-sha-512.
	Mechanism, User, Password string
}

// Security is credentials that have been loaded. The zero value is plain text.
type Security struct {
	tls  *tls.Config
	sasl sasl.Mechanism
}

// TLS returns nil, or a copy of the TLS settings.
func (s Security) TLS() *tls.Config { return s.tls.Clone() }

// Load reads the files that the credentials name.
func (c Credentials) Load() (s Security, err error) {
	if c.TLS || c.CA != "" || c.Cert != "" || c.Key != "" {
		if s.tls, err = c.loadTLS(); err != nil {
			return s, err
		}
	}
	if (c.Mechanism == "") != (c.User == "") || (c.Mechanism == "") != (c.Password == "") {
		return s, errors.New("SASL needs all of --sasl, --sasl-user and a password, from CORVID_SASL_PASSWORD or --sasl-password-file")
	}
	switch c.Mechanism {
	case "plain":
		s.sasl = plain.Mechanism{Username: c.User, Password: c.Password}
	case "scram-sha-256":
		s.sasl, err = scram.Mechanism(scram.SHA256, c.User, c.Password)
	case "scram-sha-512":
		s.sasl, err = scram.Mechanism(scram.SHA512, c.User, c.Password)
	}
	if err != nil {
		// The library's own message quotes the password.
		return s, errors.New("the SASL user or password holds a character that SCRAM does not allow, such as a control character")
	}
	return s, nil
}

func (c Credentials) loadTLS() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if c.CA != "" {
		text, err := os.ReadFile(c.CA)
		if err != nil {
			return nil, fmt.Errorf("--kafka-ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("--kafka-ca: %s holds no PEM certificate; export it from a Java truststore with keytool -exportcert -rfc", c.CA)
		}
	}
	if c.Cert != "" || c.Key != "" {
		pair, err := tls.LoadX509KeyPair(c.Cert, c.Key)
		if err != nil {
			return nil, fmt.Errorf("--kafka-cert and --kafka-key must name a PEM certificate and its unencrypted key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// unreachable explains a request that got no answer.
func (c *Cluster) unreachable(err error) error {
	at := strings.Join(c.brokers, ",")
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case errors.Is(err, kafkago.SASLAuthenticationFailed):
		return fmt.Errorf("the broker at %s refused the user or password; check --sasl-user and the password", at)
	case errors.Is(err, kafkago.UnsupportedSASLMechanism), errors.Is(err, kafkago.IllegalSASLState):
		return fmt.Errorf("the broker at %s does not offer this SASL mechanism on this port; check --sasl", at)
	case untrusted:
		return fmt.Errorf("the broker at %s has a certificate that is not trusted: %w; give its authority with --kafka-ca", at, err)
	case strings.Contains(err.Error(), "remote error: tls"):
		return fmt.Errorf("the broker at %s refused the TLS connection: %w; it may want --kafka-cert and --kafka-key", at, err)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return fmt.Errorf("the broker at %s closed the connection; if it is up, check whether it wants --kafka-tls, --kafka-cert or --sasl", at)
	}
	return fmt.Errorf("cannot reach Kafka at %s: %w", at, err)
}
