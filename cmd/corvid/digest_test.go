package main

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/cpu"
)

// hasReferenceKernels reports whether this CPU runs the AVX2 kernels, with which the pinned results
// were recorded. Other kernels round differently, and training amplifies the difference.
func hasReferenceKernels() bool {
	return runtime.GOARCH == "amd64" && cpu.X86.HasAVX2 && cpu.X86.HasFMA
}

// pinnedStream returns the lines of a stream in time order, header first. It has its own generator,
// so that no change to the product can change it.
//
// People reply to recent messages, take up introductions, write to their contacts, and meet others in
// their group of 20. A fifth of the events join two people at random, and a fifth share the time of
// the event before.
func pinnedStream(events int) []string {
	const people, groupSize, conversations = 400, 20, 30
	rng := rand.New(rand.NewPCG(7, 11))
	contacts := make([][]int, people)
	var messages [][2]int
	lines := []string{"src,dst,time"}
	now := 1_600_000_000
	for len(lines) <= events {
		src := rng.IntN(people)
		dst := src/groupSize*groupSize + rng.IntN(groupSize)
		choice := rng.IntN(100)
		isNoise := choice < 20
		switch {
		case isNoise:
			dst = rng.IntN(people)
		case choice < 50 && len(messages) > conversations:
			answered := messages[len(messages)-1-rng.IntN(conversations)]
			src, dst = answered[1], answered[0]
		case choice < 70 && len(messages) > conversations:
			introduction := messages[len(messages)-1-rng.IntN(conversations)]
			src = introduction[1]
			dst = contacts[introduction[0]][0]
		case choice < 94 && len(contacts[src]) > 0:
			dst = contacts[src][rng.IntN(len(contacts[src]))]
		}
		if src == dst {
			continue
		}
		if !isNoise {
			messages = append(messages, [2]int{src, dst})
			contacts[src] = append(contacts[src], dst)
		}
		if rng.IntN(5) > 0 {
			now += 1 + rng.IntN(60)
		}
		lines = append(lines, fmt.Sprintf("n%d,n%d,%d", src, dst, now))
	}
	return lines
}

func digestOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:8])
}

// firstColumns cuts CSV that has no quoted cells.
func firstColumns(text string, n int) (cut string) {
	for line := range strings.Lines(text) {
		cut += strings.Join(strings.Split(strings.TrimSpace(line), ",")[:n], ",") + "\n"
	}
	return cut
}

// TestDigestOfVerdictsAndWeights fails if a change alters any verdict, probability or weight. The
// weights are pinned through their scores, which are printed in full, so that the format of a model
// file is free to change. Update a digest only in a commit that means to change the results.
func TestDigestOfVerdictsAndWeights(t *testing.T) {
	const events = 6000
	lines := pinnedStream(events)
	path := file(t, lines...)
	model := filepath.Join(t.TempDir(), "model")

	verdicts := succeed(t, quickly("denoise", path)...)
	require.Greater(t, strings.Count(verdicts, ",drop,"), events/20)
	require.Greater(t, strings.Count(verdicts, ",keep,"), events/2)

	trained := corvid(t, "", quickly("train", file(t, lines[:3001]...), "--out", model)...)
	require.Zero(t, trained.code, trained.stderr)
	require.NotContains(t, trained.stderr, "did not beat", "the scores must be the model's own")

	// The queries need only a short past, since the model's weights are fixed.
	past := file(t, lines[:1501]...)
	pairs := file(t, append([]string{lines[0]}, lines[1300:1500]...)...)
	scores := succeed(t, "score", past, "--pairs", pairs, "--model", model)
	nodes := file(t, "node,time", "n1,1600030000", "n22,1600032000", "n143,1600034000", "n264,1600036000")
	predictions := succeed(t, "predict", past, "--queries", nodes, "--model", model)

	if !hasReferenceKernels() {
		t.Skip("the digests hold only for the AVX2 kernels")
	}
	assert.Equal(t, "b9c0a5d6b7edd362", digestOf(verdicts), "verdicts")
	assert.Equal(t, "6c230d00c78f1c69", digestOf(scores), "scores")
	assert.Equal(t, "addd5d8b520c3369", digestOf(firstColumns(predictions, 6)), "predictions")
}
