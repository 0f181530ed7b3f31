package api

import (
	"context"
	"errors"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"corvid/denoise"
	"corvid/stream"
)

type edgesQuery struct {
	View   denoise.View `query:"view" default:"clean" enum:"clean,raw,held,dropped"`
	Node   string       `query:"node" doc:"List only the pairs with this end"`
	Cursor string       `query:"cursor" doc:"The next of the last page"`
	Limit  int          `query:"limit" default:"1000" minimum:"1" maximum:"100000"`
}

func (r routes) addGraph() {
	huma.Register(r.api, operation(http.MethodGet, "/v1/edges", "edges", "One page of the clean, raw, held or dropped pairs"), r.edges)
}

func (r routes) edges(_ context.Context, in *edgesQuery) (*answer[stream.Page], error) {
	page, err := r.service.Edges(in.View, in.Node, in.Cursor, in.Limit)
	if errors.Is(err, stream.ErrBadCursor) {
		return nil, huma.Error422UnprocessableEntity(err.Error())
	}
	return reply(page, err)
}
