package main

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"corvid/ingest/synthetic"
	"corvid/stream/evaluate"
)

// TestMain lets a test run this binary as corvid, so that it can be killed.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_AS_CORVID") != "" {
		main()
	}
	os.Exit(m.Run())
}

type result struct {
	code           int
	stdout, stderr string
}

func corvid(t *testing.T, stdin string, args ...string) result {
	var stdout, stderr bytes.Buffer
	code := run(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr)
	return result{code: code, stdout: stdout.String(), stderr: stderr.String()}
}

func succeed(t *testing.T, args ...string) string {
	t.Helper()
	r := corvid(t, "", args...)
	require.Zero(t, r.code, r.stderr)
	return r.stdout
}

// rowsOf runs a command, and returns its header and its rows.
func rowsOf(t *testing.T, args ...string) (string, [][]string) {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(succeed(t, args...))).ReadAll()
	require.NoError(t, err)
	return strings.Join(rows[0], ","), rows[1:]
}

func file(t *testing.T, lines ...string) string {
	path := filepath.Join(t.TempDir(), "input.csv")
	require.NoError(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o600))
	return path
}

// network returns the lines of a generated file, header first.
func network(events int) []string {
	lines := []string{"src,dst,time"}
	for _, e := range (synthetic.Network{Events: events, People: 300, Noise: 0.2, Seed: 4}).Generate() {
		lines = append(lines, fmt.Sprintf("%s,%s,%d", e.Src.Name, e.Dst.Name, int64(e.Time/1e9)))
	}
	return lines
}

// quickly adds the settings of a model that learns fast.
func quickly(args ...string) []string { return append(args, "--walks", "4", "--width", "16") }

func TestTrainThenScoreAndPredict(t *testing.T) {
	lines, model := network(3000), filepath.Join(t.TempDir(), "model")
	succeed(t, quickly("train", file(t, lines[:2500]...), "--out", model)...)
	all, past := file(t, lines...), file(t, lines[:2800]...)
	next := strings.Split(lines[2800], ",")

	t.Run("scores see no future", func(t *testing.T) {
		pairs := file(t, lines[0], lines[2800], lines[2700], "stranger,ada0,"+next[2])
		header, rows := rowsOf(t, "score", all, "--pairs", pairs, "--model", model)
		require.Equal(t, "src,dst,time,score", header)
		require.Equal(t, next, rows[0][:3])
		_, without := rowsOf(t, "score", past, "--pairs", pairs, "--model", model)
		require.Equal(t, rows, without)
		_, alone := rowsOf(t, "score", all, "--pairs", file(t, lines[0], lines[2700]), "--model", model)
		require.Equal(t, rows[1], alone[0], "a pair scores the same alone or among others")
	})

	t.Run("lists are ranked, and agree with scores", func(t *testing.T) {
		header, rows := rowsOf(t, "predict", all, "--queries", file(t, "node,time", "bo1,"+next[2], "ada0,"+next[2]),
			"-k", "3", "--links", "new", "--model", model)
		require.Equal(t, "query,node,time,rank,dst,score,share,source,model", header)
		require.Len(t, rows, 6)
		require.Equal(t, []string{"2", "ada0", next[2], "3"}, rows[5][:4])
		_, scored := rowsOf(t, "score", all, "--pairs", file(t, lines[0], "ada0,"+rows[5][4]+","+next[2]), "--model",
			model)
		require.Equal(t, rows[5][5], scored[0][3])
	})

	t.Run("explanations name walks", func(t *testing.T) {
		require.Contains(t, succeed(t, "predict", all, "--node", "ada0", "--explain", "--model", model), "walk: ")
	})

	t.Run("a model of another shape is refused", func(t *testing.T) {
		require.Contains(t, corvid(t, "", "predict", all, "--node", "ada0", "--model", model, "--hops", "3").stderr,
			"was trained with --hops 2")
	})

	t.Run("a damaged model is refused", func(t *testing.T) {
		data, err := os.ReadFile(model)
		require.NoError(t, err)
		require.Contains(t,
			corvid(t, "", "predict", all, "--node", "ada0", "--model", file(t, string(data[:len(data)/2]))).stderr,
			"cut short")
	})
}

func TestAModelThatLearnsAsItGoesSeesNoFutureEither(t *testing.T) {
	lines := network(1200)
	pairs := file(t, lines[0], lines[1000], lines[600])
	require.Equal(t, succeed(t, quickly("score", file(t, lines[:1000]...), "--pairs", pairs)...),
		succeed(t, quickly("score", file(t, lines...), "--pairs", pairs)...))
}

func TestDenoiseAnswersEachRowInInputOrder(t *testing.T) {
	path := file(t, "src,dst,time,id", "b,c,20,x", "=a,b,10,y", "b,c,20,x")
	header, rows := rowsOf(t, "denoise", path)
	require.Equal(t, "src,dst,time,verdict,noise,reason,surprise", header)
	require.Equal(t, [][]string{{"b", "c", "20", "keep"}, {"'=a", "b", "10", "keep"}, {"b", "c", "20", "keep"}},
		[][]string{rows[0][:4], rows[1][:4], rows[2][:4]})
	require.Contains(t, succeed(t, "denoise", path, "--json"),
		`{"src":"=a","dst":"b","time":"10","verdict":"keep","noise":0,`)
}

func TestACleanGraphLacksARowThatRepeatsAnID(t *testing.T) {
	path := file(t, "src,dst,time,id", "a,b,1700000000,7", "c,d,1700000001,7", "a,c,1700000002,8")
	_, rows := rowsOf(t, "denoise", path)
	require.Len(t, rows, 3)
	require.Contains(t, rows[1][5], "repeats the id")
	_, rows = rowsOf(t, "denoise", path, "--clean")
	require.Len(t, rows, 2)
	require.Equal(t, []string{"a", "a"}, []string{rows[0][0], rows[1][0]})
}

func TestARowThatRepeatsAnIDHasTheVerdictOfItsOwnTable(t *testing.T) {
	path := filepath.Join(t.TempDir(), "events.jsonl")
	require.NoError(t, os.WriteFile(path, []byte(`{"src":"a","dst":"b","time":1700000000,"id":"7","id_table":"likes"}
{"src":"c","dst":"d","time":1700000001,"id":"7","id_table":"orders"}
{"src":"c","dst":"d","time":1700000002,"op":"delete"}
{"src":"a","dst":"b","time":1700000003,"id":"7","id_table":"likes"}
`), 0o600))
	header, rows := rowsOf(t, "denoise", path)
	verdict := slices.Index(strings.Split(header, ","), "verdict")
	require.Equal(t, "delete", rows[1][verdict])
	require.Equal(t, "keep", rows[3][verdict])
}

func TestWalksRunBackwardInTime(t *testing.T) {
	_, rows := rowsOf(t, "walks", file(t, "src,dst,time", "c,b,1", "b,a,2", "b,d,3", "a,e,9"), "--node", "a", "--at",
		"5", "--walks", "2")
	require.Equal(t, [][]string{
		{"a", "1", "0", "a", "5", "[2 0 0]"}, {"a", "1", "1", "b", "2", "[0 2 0]"},
		{"a", "1", "2", "c", "1", "[0 0 2]"},
	}, rows[:3])
	require.Len(t, rows, 6)
}

func TestEvalReportsTheModelBesideTheRules(t *testing.T) {
	path, plot := file(t, network(2500)...), filepath.Join(t.TempDir(), "quality.svg")
	var report evaluate.Report
	require.NoError(t,
		json.Unmarshal([]byte(succeed(t, quickly("eval", path, "--json", "--plot", plot, "--sample", "300")...)),
			&report))
	require.Equal(t, 300, report.Tested)
	require.Greater(t, report.Quality.Find("all", "model").APRandom, report.Quality.Find("all", "popularity").APRandom)
	require.InDelta(t, 0.5, report.Quality.Find("first-time", "edgebank").AUCRandom, 0.05)
	require.NotEmpty(t, report.Findings)
	picture, err := os.ReadFile(plot)
	require.NoError(t, err)
	require.Contains(t, string(picture), "MRR@10")
}

func TestBadRowsFailTheCommandUnlessSkipped(t *testing.T) {
	const input = "src,dst,time\na,b,1\na,,2\nb,c,soon\n"
	r := corvid(t, input, "denoise", "-")
	require.Equal(t, exitFailure, r.code)
	require.Empty(t, r.stdout)
	require.Regexp(t, `(?s)standard input:3: .*standard input:4: .*--skip-bad`, r.stderr)

	r = corvid(t, input, "denoise", "-", "--skip-bad")
	require.Zero(t, r.code)
	require.Contains(t, r.stdout, "a,b,1,keep")
}

func TestMistakesGetAMessageWithTheFix(t *testing.T) {
	events := file(t, "src,dst,time", "a,b,1")
	for _, c := range []struct {
		args []string
		code int
		want string
	}{
		{args: []string{"predict", events}, code: exitUsage, want: "--node or --queries"},
		{args: []string{"predict", events, "--node", "a", "-k", "0"}, code: exitUsage, want: "from 1 to 100"},
		{args: []string{"send", events}, code: exitUsage, want: "either --server"},
		{args: []string{"train", events, "--out", events}, code: exitFailure, want: "is one of the inputs"},
		{args: []string{"denoise", events, "--hops", "0"}, code: exitFailure, want: "from 1 to 8"},
		{args: []string{"denoise", events, "--alpha", "fast"}, code: exitFailure, want: "give auto"},
		{args: []string{"denoise", file(t, "who,whom,when", "a,b,1")}, code: exitFailure, want: "src"},
		{args: []string{"score", events, "--pairs", events, "--model", events}, code: exitFailure,
			want: "not a Corvid model"},
		{args: []string{"serve", "--data", t.TempDir(), "--listen", ":0"}, code: exitFailure, want: "set --token"},
	} {
		r := corvid(t, "", c.args...)
		require.Equal(t, c.code, r.code, c.args)
		require.Contains(t, r.stderr, c.want)
	}
}

func TestAFlagHasAVariable(t *testing.T) {
	t.Setenv("CORVID_WALKS", "3")
	_, rows := rowsOf(t, "walks", file(t, "src,dst,time", "a,b,1"), "--node", "a")
	require.Len(t, rows, 6)
}

func TestTheCleanRowsKeepTheirOtherColumns(t *testing.T) {
	const columns = "src,dst,time,verdict,noise,reason,surprise,amount,input_reason,note"
	for _, path := range []string{
		file(t, "src;dst;time;amount;reason;note", "a;b;1;-2.50;gift;=1+1"),
		file(t, `{"src":"a","dst":"b","time":1,"amount":-2.50,"reason":"gift","note":"=1+1"}`),
	} {
		header, rows := rowsOf(t, "denoise", path, "--clean")
		require.Equal(t, columns, header)
		require.Equal(t, []string{"-2.50", "gift", "'=1+1"}, rows[0][7:])
	}
}
