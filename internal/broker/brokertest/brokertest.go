// Package brokertest gives tests a Kafka cluster: the one that
// CORVID_TEST_BROKERS names, or else an embedded broker.
package brokertest

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"
	"time"

	"corvid/internal/broker"
)

// Brokers returns the cluster's addresses.
func Brokers(t testing.TB) []string {
	t.Helper()
	if list := os.Getenv("CORVID_TEST_BROKERS"); list != "" {
		return strings.Split(list, ",")
	}
	b, err := broker.Start("127.0.0.1:0", "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	return []string{b.Address()}
}

// Name returns a topic name that no other test uses.
func Name() string { return "t" + strings.ToLower(rand.Text()[:12]) }

// Eventually waits for a condition. Its limit only keeps a broken test from hanging.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(4 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
