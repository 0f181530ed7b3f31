// Package api is Corvid's HTTP interface. Errors are RFC 9457 problems, and the
// OpenAPI document is generated from the routes.
package api

import (
	"context"
	"errors"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"corvid/stream"
)

// Limits on one request.
const (
	MaxBodyBytes = 32 << 20
	MaxEvents    = 100_000
)

type routes struct {
	service *stream.Service
	api     huma.API
}

// New returns the handler of every route.
func New(service *stream.Service, access Access, version string) http.Handler {
	config := huma.DefaultConfig("Corvid", version)
	config.Info.Description = "Link predictions and a cleaned graph from a stream of timestamped edges."
	// The stock documentation page loads its scripts from another site, and the hooks add $schema to every answer.
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}, {}}

	mux := http.NewServeMux()
	r := routes{service, humago.New(mux, config)}
	r.addEvents()
	r.addPredictions()
	r.addGraph()
	r.addNodes()
	r.addProbes()
	mux.Handle("GET /metrics", metricsHandler(service))
	return access.guard(withProblems(mux))
}

// answer is a JSON response.
type answer[T any] struct{ Body T }

// reply passes on an engine's result. The engine fails only when its store does.
func reply[T any](body T, err error) (*answer[T], error) {
	if errors.Is(err, stream.ErrLowDisk) {
		return nil, huma.NewError(http.StatusInsufficientStorage, err.Error())
	} else if err != nil {
		return nil, huma.Error503ServiceUnavailable(err.Error())
	}
	return &answer[T]{body}, nil
}

func operation(method, path, id, summary string) huma.Operation {
	return huma.Operation{Method: method, Path: path, OperationID: id, Summary: summary, MaxBodyBytes: MaxBodyBytes, BodyReadTimeout: -1, RejectUnknownQueryParameters: true}
}

type probe struct {
	Status string `json:"status" enum:"ok"`
}

func (r routes) addProbes() {
	huma.Register(r.api, operation(http.MethodGet, "/v1/status", "status", "Counts, lags, the model's settings and its live quality"),
		func(context.Context, *struct{}) (*answer[stream.Status], error) {
			return reply(r.service.Status(), nil)
		})
	huma.Register(r.api, operation(http.MethodGet, "/healthz", "health", "The process is alive"),
		func(context.Context, *struct{}) (*answer[probe], error) { return reply(probe{"ok"}, nil) })
	huma.Register(r.api, operation(http.MethodGet, "/readyz", "readiness", "The graph is loaded and queries can be answered"),
		func(context.Context, *struct{}) (*answer[probe], error) { return reply(probe{"ok"}, r.service.Err()) })
}
