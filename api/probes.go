package api

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"corvid/stream/service"
)

type probe struct {
	Status string `json:"status" enum:"ok"`
}

const historyPath = "/v1/history"

type historyQuery struct {
	Minutes int `query:"minutes" default:"30" minimum:"1" maximum:"1440"`
}

func (r routes) addProbes() {
	op := operation(http.MethodGet, "/v1/status", "status", "Counts, lags, the model's settings and its live quality")
	huma.Register(r.api, op, r.status)
	op = operation(http.MethodGet, historyPath, "history", "The main figures of the status over time, for up to a day")
	huma.Register(r.api, op, r.history)
	op = operation(http.MethodGet, "/healthz", "health", "The process is alive")
	huma.Register(r.api, op, r.health)
	op = operation(http.MethodGet, "/readyz", "readiness", "The whole graph is loaded, and queries can be answered")
	huma.Register(r.api, op, r.readiness)
}

func (r routes) status(context.Context, *struct{}) (*response[service.Status], error) {
	return reply(r.service.Status(), nil)
}

func (r routes) history(_ context.Context, in *historyQuery) (*response[service.History], error) {
	return reply(r.service.History(time.Duration(in.Minutes)*time.Minute), nil)
}

func (routes) health(context.Context, *struct{}) (*response[probe], error) {
	return reply(probe{Status: "ok"}, nil)
}

func (r routes) readiness(context.Context, *struct{}) (*response[probe], error) {
	return reply(probe{Status: "ok"}, r.service.Ready())
}

// isAboutServer reports whether a request leaves the graph alone.
func isAboutServer(r *http.Request) bool {
	path := r.URL.Path
	return !strings.HasPrefix(path, "/v1/") || path == "/v1/status" || path == historyPath || path == accessPath
}

// whenReady refuses requests about the graph until all of it is loaded.
func whenReady(service *service.Service, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isAboutServer(r) {
			if err := service.Ready(); err != nil {
				writeUnavailable(w, err.Error())
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

func writeUnavailable(w http.ResponseWriter, detail string) {
	w.Header().Set("Retry-After", retryAfterSeconds)
	writeProblem(w, http.StatusServiceUnavailable, detail)
}

// Starting returns the handler that stands in while the data directory is opened: alive, and not ready. It serves
// profiles, so that a slow start can be looked into.
func Starting(access Access) http.Handler {
	profiles := http.NewServeMux()
	addProfiles(profiles)

	mux := http.NewServeMux()
	mux.Handle(profilesPath, access.guard(profiles))
	mux.HandleFunc("/healthz", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"status":"ok"}` + "\n"))
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		writeUnavailable(w, "the server is recovering its graph; try again shortly")
	})
	return mux
}
