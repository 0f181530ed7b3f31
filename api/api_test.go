package api

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"

	"corvid/internal/broker/brokertest"
	"corvid/storage"
	"corvid/stream/engine"
	"corvid/stream/query"
	"corvid/stream/service"
)

type site struct {
	t   *testing.T
	url string
}

func start(t *testing.T, access Access) site {
	return listen(t, New(run(t, engine.Config{}, service.Config{}), access, "test"))
}

func listen(t *testing.T, handler http.Handler) site {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return site{t: t, url: server.URL}
}

// run runs a service on a directory of its own, until the test ends.
func run(t *testing.T, directory engine.Config, config service.Config) *service.Service {
	directory.Dir = t.TempDir()
	e, err := engine.Open(t.Context(), directory)
	require.NoError(t, err)
	config.AnalyticsShare = 0.5
	service, err := service.New(e, config)
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- service.Run(ctx) }()
	t.Cleanup(func() {
		stop()
		require.NoError(t, <-done)
		require.NoError(t, e.Close())
	})
	return service
}

type received struct {
	status            int
	contentType, body string
}

// do sends a request as curl -d would, with headers given as name, value.
func (s site) do(method, target, body string, headers ...string) received {
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+target, strings.NewReader(body))
	require.NoError(s.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	answer, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	require.NoError(s.t, err)
	return received{status: answer.StatusCode, contentType: answer.Header.Get("Content-Type"), body: string(text)}
}

func (s site) ok(method, target, body string) string {
	s.t.Helper()
	r := s.do(method, target, body)
	require.Equal(s.t, http.StatusOK, r.status, r.body)
	return r.body
}

func (s site) send(events string) string { return s.ok("POST", "/v1/events", events) }

func get[T any](s site, target string) (answer T) {
	s.t.Helper()
	require.NoError(s.t, json.Unmarshal([]byte(s.ok("GET", target, "")), &answer))
	return answer
}

func (s site) judged() {
	brokertest.Eventually(s.t, "all is judged", func() bool {
		return get[service.Status](s, "/v1/status").Lag.Verdicts == 0
	})
}

func (s site) predicted(params string) (nodes []string) {
	for _, link := range get[query.PredictResponse](s, "/v1/predictions?"+params).Predictions {
		nodes = append(nodes, link.Dst)
	}
	return nodes
}

func TestEventsComeAsAnObjectAnArrayOrLines(t *testing.T) {
	s := start(t, Access{})
	require.JSONEq(t, `{"stored":1,"duplicate":0,"rejected":[]}`,
		s.send("{\n \"src\": \"a\",\n \"dst\": \"b\", \"id\": \"x\"\n}"))
	require.JSONEq(t, `{"stored":1,"duplicate":1,"rejected":[]}`,
		s.send(`[{"src":"a","dst":"b","id":"x"},{"src":"a","dst":"c"}]`))
	var stored Stored
	body := s.send("{\"src\":\"a\",\"dst\":\"d\"}\n\nnonsense\n{\"src\":\"a\",\"dst\":\"e\"}\n")
	require.NoError(t, json.Unmarshal([]byte(body), &stored))
	require.Equal(t, 2, stored.Stored)
	require.Equal(t, 3, stored.Rejected[0].Line)

	require.ElementsMatch(t, []string{"b", "c", "d", "e"}, s.predicted("node=a"),
		"events are visible as soon as they are answered")
	require.Equal(t, storage.Counts{Stored: 4, Duplicate: 1, Rejected: 1}, get[service.Status](s, "/v1/status").Events)
}

func TestIDsComeBackAsWritten(t *testing.T) {
	s := start(t, Access{})
	ids := []string{"007", "7", "0", "a/b", "Zoë", "9007199254740992", "9007199254740993", "x&y=<z>"}
	asJSON := []string{`"007"`, `7`, `0`, `"a/b"`, `"Zoë"`, `9007199254740992`, `9007199254740993`, `"x&y=<z>"`}
	for _, id := range asJSON {
		s.send(`{"src":` + id + `,"dst":"hub","time":5}`)
	}
	for _, id := range ids {
		page := get[query.Page](s, "/v1/edges?view=raw&node="+url.QueryEscape(id))
		require.Len(t, page.Edges, 1, id)
		require.Equal(t, id, page.Edges[0].Src)
	}
	var answer query.Scores
	pairs := `{"pairs":[{"src":9007199254740993,"dst":"hub"},{"src":9007199254740994,"dst":"hub"}]}`
	require.NoError(t, json.Unmarshal([]byte(s.ok("POST", "/v1/scores", pairs)), &answer))
	require.Greater(t, answer.Scores[0], answer.Scores[1])
}

func TestAUserIsOfferedItemsAndAnItemItsUsers(t *testing.T) {
	s := start(t, Access{})
	s.send(`[{"user_id":1,"item_id":1,"time":1},{"user_id":2,"item_id":1,"time":2},{"user_id":2,"item_id":2,"time":3}]`)
	require.Equal(t, []string{"item:2"}, s.predicted("node=user:1&links=new"))
	require.Equal(t, []string{"item:1"}, s.predicted("node=user:1&links=repeat"))
	require.Empty(t, s.predicted("node=user:1&links=new&at=3"))
	link := get[query.PredictResponse](s, "/v1/predictions?node=item:2&links=new&explain=true").Predictions[0]
	require.Equal(t, "user:1", link.Dst)
	require.True(t, link.Incoming)
	require.NotEmpty(t, link.Explanation.History)
}

func TestAnUnknownNodeGetsANamedFallbackAndIsNotCreated(t *testing.T) {
	s := start(t, Access{})
	require.JSONEq(t, `{"node":"nobody","source":"popularity","predictions":[],"model":"learned",`+
		`"time":"1900-01-01T00:00:00.000000001Z"}`,
		s.ok("GET", "/v1/predictions?node=nobody", ""))
	s.send(`{"src":"a","dst":"b"}`)
	require.Equal(t, []string{"b"}, s.predicted("node=nobody"))
	require.EqualValues(t, "recency", get[query.PredictResponse](s, "/v1/predictions?node=a").Source)
	require.Equal(t, 2, get[service.Status](s, "/v1/status").Graph.Nodes)
}

func TestAStrayUnitOrAFutureTimeIsRejectedAndMovesNoClock(t *testing.T) {
	s := start(t, Access{})
	s.send(`{"src":"a","dst":"b","time":1700000000}`)
	require.Contains(t, s.send(`{"src":"a","dst":"b","time":1700000001000}`), "looks like milliseconds")
	require.Contains(t, s.send(`{"src":"a","dst":"b","time":"2150-01-01T00:00:00Z"}`), "in the future")
	s.judged()
	require.Equal(t, "2023-11-14T22:13:20Z", get[service.Status](s, "/v1/status").Graph.Clock)
}

func TestPagesCoverAViewOnce(t *testing.T) {
	s := start(t, Access{})
	for i := range 10 {
		s.send(fmt.Sprintf(`[{"src":"hub","dst":"n%d"},{"src":"n%d","dst":"hub"},{"src":"n%d","dst":"x"}]`, i, i, i))
	}
	s.judged()
	for params, want := range map[string]int{"": 30, "node=hub": 20, "view=dropped": 0, "node=nobody": 0} {
		seen, listed := map[[2]string]bool{}, 0
		for cursor, more := "", true; more; more = cursor != "" {
			page := get[query.Page](s, "/v1/edges?limit=4&cursor="+cursor+"&"+params)
			for _, edge := range page.Edges {
				seen[[2]string{edge.Src, edge.Dst}] = true
			}
			listed += len(page.Edges)
			cursor = page.Next
		}
		require.Len(t, seen, want, params)
		require.Equal(t, want, listed, params)
	}
}

func TestBadRequestsGetProblemsThatNameTheCause(t *testing.T) {
	s := start(t, Access{})
	for _, c := range []struct {
		method, target, body string
		status               int
		cause                string
	}{
		{"GET", "/v1/predictions", "", 422, "query.node"},
		{"GET", "/v1/predictions?node=a&k=101", "", 422, "100"},
		{"GET", "/v1/predictions?node=a&links=old", "", 422, "any, new, repeat"},
		{"GET", "/v1/predictions?node=a&link=new", "", 422, "unknown query parameter"},
		{"GET", "/v1/predictions?node=a&at=soon", "", 422, "not a date"},
		{"GET", "/v1/edges?cursor=x", "", 422, "cursor"},
		{"POST", "/v1/scores", `{"pairs":[{"src":"a"}]}`, 422, "dst"},
		{"POST", "/v1/events", `[{"src":"a",`, 400, "array is broken"},
		{"POST", "/v1/events", strings.Repeat("1\n", MaxEvents+1), 413, "in parts"},
		{"GET", "/v1/events", "", 405, "POST"},
		{"GET", "/v2", "", 404, "openapi.json"},
	} {
		r := s.do(c.method, c.target, c.body)
		require.Equal(t, c.status, r.status, c.target)
		require.Equal(t, "application/problem+json", r.contentType, c.target)
		require.Contains(t, r.body, c.cause, c.target)
	}
	require.Equal(t, storage.Counts{Rejected: 1}, get[service.Status](s, "/v1/status").Events, "the broken array")
}

func TestATokenGuardsAllButTheProbes(t *testing.T) {
	s := start(t, Access{Token: "secret"})
	for _, target := range []string{"/v1/status", "/v1/edges", "/metrics"} {
		require.Equal(t, 401, s.do("GET", target, "").status)
		require.Equal(t, 401, s.do("GET", target, "", "Authorization", "Bearer wrong").status)
		require.Equal(t, 200, s.do("GET", target, "", "Authorization", "Bearer secret").status)
	}
	s.ok("GET", "/healthz", "")
	s.ok("GET", "/readyz", "")
}

func TestAnotherSitesPageCanNeitherWriteNorRead(t *testing.T) {
	s := start(t, Access{Hosts: []string{"graph.example"}})
	require.Equal(t, 403, s.do("POST", "/v1/events", `{"src":"a","dst":"b"}`, "Sec-Fetch-Site", "cross-site").status)
	require.Equal(t, 403, s.do("GET", "/v1/edges", "", "Host", "other.example:7420").status)
	for _, host := range []string{"graph.example", "localhost:7420", "[::1]:7420"} {
		require.Equal(t, 200, s.do("GET", "/v1/edges", "", "Host", host).status, host)
	}
}

func TestTheSchemaAndTheMetricsParse(t *testing.T) {
	s := start(t, Access{})
	paths := get[struct{ Paths map[string]any }](s, "/openapi.json").Paths
	for _, path := range []string{"/v1/events", "/v1/predictions", "/v1/scores", "/v1/edges", "/v1/status"} {
		require.Contains(t, paths, path)
	}
	for i := range 200 {
		s.send(fmt.Sprintf(`{"src":"a%d","dst":"b%d","time":%d}`, i%5, i%7, i))
	}
	s.judged()
	text := s.ok("GET", "/metrics", "")
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	require.NoError(t, err)
	require.Contains(t, families, "corvid_quality")
	require.Contains(t, text, `corvid_events_total{outcome="stored"} 200`)
}

func TestDeletesFeedbackAndErasureHaveTakenEffectWhenAnswered(t *testing.T) {
	s := start(t, Access{})
	s.send(`[{"src":"a","dst":"b","id":1},{"src":"a","dst":"c"},{"src":"a","dst":"d"},` +
		`{"src":"a","dst":"e,f"},{"src":"a","dst":"g"}]`)
	require.JSONEq(t, `{"stored":1,"duplicate":0,"skipped":1,"rejected":[]}`,
		s.send(`[{"op":"delete","id":1},{"op":"delete","id":2}]`))
	require.Contains(t, s.ok("POST", "/v1/feedback", `{"src":"a","dst":"c","verdict":"drop"}`), `"changed":1`)
	require.Contains(t, s.ok("POST", "/v1/feedback", `{"src":"a","dst":"b","verdict":"keep"}`), `"changed":0`)
	require.Equal(t, "c", get[query.Page](s, "/v1/edges?view=dropped").Edges[0].Dst)
	s.ok("DELETE", "/v1/nodes?node=d&node=e,f", "")
	require.Equal(t, []string{"g"}, s.predicted("node=a"))
	require.Equal(t, 404, s.do("GET", "/v1/nodes?node=d", "").status)
	require.Equal(t, 404, s.do("POST", "/v1/feedback", `{"src":"a","dst":"d","verdict":"keep"}`).status)
	require.Regexp(t, `^src,dst,count,[a-z_,]*\na,g,1,[^\n]*\n$`, s.ok("GET", "/v1/export", ""))
}

func TestLabelsVectorsAndCommunitiesAreServed(t *testing.T) {
	s := start(t, Access{})
	s.send(`[{"src":"a","dst":"b"},{"src":"c","dst":"d"},{"node":"a","label":"red"},{"node":"c","label":"blue"}]`)
	brokertest.Eventually(t, "the labels are predicted", func() bool {
		return get[query.Profile](s, "/v1/nodes?node=d").Label != ""
	})
	d := get[query.Profile](s, "/v1/nodes?node=d")
	require.Equal(t, "blue", d.Label)
	require.Len(t, d.Vector, 64)
	require.Equal(t, "c", get[similar](s, "/v1/similar?node=d&k=1").Similar[0].Node)
	require.ElementsMatch(t, []string{"c", "d"},
		get[query.Members](s, fmt.Sprint("/v1/communities?community=", *d.Community)).Nodes)
}

func TestRejectingEverythingRaisesAnAlarm(t *testing.T) {
	s := start(t, Access{})
	brokertest.Eventually(t, "the alarm is raised", func() bool {
		s.send(strings.Repeat("\x00\x00\x00\x00\x01{}\n", 10))
		return len(get[service.Status](s, "/v1/status").Alarms) == 1
	})
}

func TestAReadOnlyTokenCanOnlyQuery(t *testing.T) {
	s := start(t, Access{Token: "write", ReadToken: "read"})
	for request, want := range map[string]int{
		"GET /v1/predictions?node=a":               200,
		"GET /v1/predictions?node=a&explain=false": 200,
		"POST /v1/scores":                          200,
		"GET /metrics":                             200,
		"GET /v1/predictions?node=a&explain=1":     403,
		"POST /v1/events":                          403,
		"POST /v1/feedback":                        403,
		"DELETE /v1/nodes?node=a":                  403,
		"GET /v1/backup":                           403,
		"GET /v1/rejected":                         403,
	} {
		method, target, _ := strings.Cut(request, " ")
		require.Equal(t, want, s.do(method, target, `{"pairs":[]}`, "Authorization", "Bearer read").status, request)
	}
	require.Equal(t, 200, s.do("GET", "/v1/predictions?node=a&explain=1", "", "Authorization", "Bearer write").status)
	padded := "/v1/predictions?node=a&explain=true" + strings.Repeat("&", 10_001)
	require.Equal(t, 403, s.do("GET", padded, "", "Authorization", "Bearer read").status)
}

func TestAPredictTokenCannotListTheGraph(t *testing.T) {
	s := start(t, Access{Token: "write", PredictToken: "ask"})
	for request, want := range map[string]int{
		"GET /v1/predictions?node=a":           200,
		"POST /v1/scores":                      200,
		"GET /v1/predictions?node=a&explain=1": 403,
		"GET /v1/export?view=raw":              403,
		"GET /v1/edges":                        403,
		"GET /v1/search":                       403,
		"POST /v1/events":                      403,
	} {
		method, target, _ := strings.Cut(request, " ")
		require.Equal(t, want, s.do(method, target, `{"pairs":[]}`, "Authorization", "Bearer ask").status, request)
	}
}

func TestOverloadGets429AndTheClientSendsAgain(t *testing.T) {
	config := engine.Config{Dir: t.TempDir(), Memory: 4 << 20, Model: engine.ModelChoice{Freeze: new(true)}}
	e, err := engine.Open(t.Context(), config)
	require.NoError(t, err)
	defer e.Close()
	service, err := service.New(e, service.Config{})
	require.NoError(t, err)
	handler := New(service, Access{}, "test")
	answered := make(chan struct{}, 8)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler.ServeHTTP(w, r)
		if r.Header.Get("Authorization") != "" {
			answered <- struct{}{}
		}
	}))
	defer server.Close()
	s := site{t: t, url: server.URL}
	event := `{"src":"a","dst":"a"}` + "\n"
	s.send(strings.Repeat(event, storage.MaxBatch))
	require.Equal(t, http.StatusTooManyRequests, s.do("POST", "/v1/events", event).status)
	s.ok("GET", "/v1/predictions?node=a", "")

	client, sent := Client{URL: server.URL, Token: "marks the client's requests"}, make(chan error)
	go func() { sent <- client.Post(t.Context(), "/v1/events", []byte(event), new(Stored)) }()
	<-answered
	require.EqualValues(t, storage.MaxBatch, service.Status().Events.Stored, "the first attempt is refused")
	require.NoError(t, e.Judge(t.Context(), storage.MaxBatch))
	require.NoError(t, <-sent)
	require.EqualValues(t, storage.MaxBatch+1, service.Status().Events.Stored)
}

func TestRequestsBeyondTheRoomForThemAreShed(t *testing.T) {
	entered, leave := make(chan struct{}), make(chan struct{})
	handler := shedLoad(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			entered <- struct{}{}
			<-leave
		}
	}))
	defer close(leave)
	for range mostInFlight / MaxBodyBytes {
		request := httptest.NewRequest(http.MethodPost, "/v1/events", nil)
		request.ContentLength = MaxBodyBytes
		go handler.ServeHTTP(httptest.NewRecorder(), request)
		<-entered
	}
	for request, want := range map[string]int{"DELETE /v1/nodes": 429, "GET /v1/edges": 200,
		"GET /readyz": 200} {
		method, target, _ := strings.Cut(request, " ")
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, httptest.NewRequest(method, target, nil))
		require.Equal(t, want, answer.Code)
		require.Equal(t, want == 429, answer.Header().Get("Retry-After") != "")
	}
}

func TestAnUploadThatGoesSilentIsEnded(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for the timeout")
	}
	t.Parallel()
	s := start(t, Access{})
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(s.url, "http://"))
	require.NoError(t, err)
	defer conn.Close()
	_, err = fmt.Fprintf(conn, "POST /v1/events HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n{", MaxBodyBytes)
	require.NoError(t, err)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, http.StatusRequestTimeout, response.StatusCode)
}

func TestAStartingServerIsAliveAndNotReady(t *testing.T) {
	for target, want := range map[string]int{"/healthz": 200,
		"/readyz": 503, "/v1/predictions?node=a": 503} {
		answer := httptest.NewRecorder()
		Starting(Access{}).ServeHTTP(answer, httptest.NewRequest(http.MethodGet, target, nil))
		require.Equal(t, want, answer.Code)
	}
}

func TestAStartingServerServesProfilesToTheMainTokenAlone(t *testing.T) {
	handler := Starting(Access{Token: "main", ReadToken: "read"})
	for token, want := range map[string]int{"main": 200, "read": 403, "wrong": 401} {
		request := httptest.NewRequest(http.MethodGet, "/debug/pprof/heap", nil)
		request.Header.Set("Authorization", "Bearer "+token)
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, request)
		require.Equal(t, want, answer.Code, token)
	}
}
