package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strconv"

	"corvid/api"
	"corvid/ingest"
	"corvid/storage/graph"
	"corvid/stream/offline"
	"corvid/stream/query"
	"corvid/walks/predict"
)

type predictCommand struct {
	Events []string `arg:"" optional:"" sep:"none" help:"Files of events, or folders of them; - is standard input."`

	Node    string   `xor:"asked" placeholder:"ID" help:"The node to predict for."`
	Queries string   `xor:"asked,time" placeholder:"FILE" help:"Many questions, as rows of node,time."`
	All     bool     `xor:"asked,time" help:"Predict for every node that has acted, as of now."`
	History []string `xor:"asked" sep:"none" placeholder:"ID" help:"${history}"`

	At      string        `xor:"time" placeholder:"TIME" help:"With --node: use only the events before this time."`
	K       int           `short:"k" default:"10" help:"How many links to list, up to 100."`
	Links   predict.Links `enum:"any,new,repeat,unanswered" default:"any" help:"${links}"`
	OfType  string        `placeholder:"TYPE" help:"Predict the next event of this type."`
	Explain bool          `help:"Add the history and the walks that weighed most."`

	NodeType string   `group:"Filter" placeholder:"TYPE" help:"List only nodes of this type."`
	Where    []string `group:"Filter" sep:"none" placeholder:"KEY=VALUE" help:"${where}"`
	Exclude  []string `group:"Filter" sep:"none" placeholder:"ID" help:"Leave this node out. Repeatable."`
	Among    []string `group:"Filter" sep:"none" placeholder:"ID" help:"Rank only these nodes. Repeatable."`

	Out string `placeholder:"FILE" help:"Where to write, as Parquet if it ends in .parquet (default: standard output)."`
	serverFlags
	replayFlags
}

func (*predictCommand) Help() string {
	return "Examples:\n\n  corvid predict events.csv --node ann --links new --explain\n" +
		"  corvid predict events.csv --queries queries.csv --model links.model\n" +
		"  corvid predict events.csv --all --attrs items.csv --where in_stock=true --out all.parquet\n" +
		"  corvid predict --server http://127.0.0.1:7420 --node ann"
}

func (c *predictCommand) Validate() error {
	switch {
	case c.Node == "" && c.Queries == "" && !c.All && len(c.History) == 0:
		return errors.New("give --node or --queries, or else --all or --history")
	case len(c.Events) == 0 && c.Server == "":
		return errors.New("give a file of events, or --server")
	case len(c.Events) == 0 && c.Attrs != "":
		return errors.New("a server has its own attributes; give it the file with corvid send --attrs")
	case c.K < 1 || c.K > predict.MaxK:
		return fmt.Errorf("-k is %d; give a number from 1 to %d", c.K, predict.MaxK)
	}
	_, err := c.request()
	return err
}

// request returns what is asked of each node, as of now.
func (c *predictCommand) request() (query.PredictRequest, error) {
	where, err := query.ParseWhere(c.Where)
	request := query.PredictRequest{
		History: c.History,
		K:       c.K,
		Links:   c.Links,
		Type:    c.OfType,
		At:      query.Now,
		Explain: c.Explain,
		Filter:  query.Filter{NodeType: c.NodeType, Where: where, Exclude: c.Exclude, Among: c.Among},
	}
	return request, cmp.Or(err, request.Validate())
}

func (c *predictCommand) Run(in *invocation) error {
	if c.Out == "" {
		return c.write(in, in.stdout)
	}
	if err := checkOutput(c.Out, append(c.Events, c.Queries, c.Attrs, c.Features, c.Labels, c.Model)...); err != nil {
		return err
	}
	return replaceFile(c.Out, func(w io.Writer) error { return c.write(in, w) })
}

func (c *predictCommand) write(in *invocation, w io.Writer) error {
	ask := c.askFile
	if len(c.Events) == 0 {
		ask = c.askServer
	}
	out := newAnswerWriter(in, w, c.Out, c.Explain)
	if err := ask(in, out); err != nil {
		return err
	}
	return out.close()
}

func (c *predictCommand) queries(in *invocation) ([]ingest.Item, error) {
	if c.Queries != "" || c.All {
		return c.rows(in, c.Queries, c.parser.Queries)
	}
	at, err := c.at(c.At)
	return []ingest.Item{{Event: graph.Event{Src: graph.Node{Name: c.Node}, Time: at}, TimeText: c.At}}, err
}

func (c *predictCommand) askFile(in *invocation, out *answerWriter) error {
	data, err := c.stream(in, c.Events)
	if err != nil {
		return err
	}
	request, err := c.request()
	if err := cmp.Or(err, data.checkEventType(c.OfType), data.checkAttributes(request.Where)); err != nil {
		return err
	}
	queries, err := c.queries(in)
	if err != nil {
		return err
	}
	var asked []graph.Node
	for i := range queries {
		asked = append(asked, queries[i].Event.Src)
	}
	for _, name := range c.History {
		asked = append(asked, graph.Node{Name: name})
	}
	if err := data.checkAsked(in, asked); err != nil {
		return err
	}
	data.includeBlocks()
	return c.replay(in, data, learnsUnlessGiven, func(r *offline.Replay) error {
		if c.All {
			return replayForAll(in, r, request, out)
		}
		return replayForQueries(in, r, request, queries, out)
	})
}

func replayForQueries(
	in *invocation, r *offline.Replay, request query.PredictRequest, queries []ingest.Item, out *answerWriter,
) error {
	answers := make([]query.PredictResponse, len(queries))
	timeOf := func(i int) graph.Time { return queries[i].Event.Time }
	err := r.Ask(in, len(queries), timeOf, func(ranker query.Ranker, i int) {
		if queries[i].Err != nil {
			return
		}
		own := request
		own.Node = queries[i].Event.Src.Name
		own.At = timeOf(i)
		answers[i] = ranker.Predict(own)
	})
	if err != nil {
		return err
	}
	for i := range answers {
		out.add(&answers[i], queries[i].TimeText)
	}
	return nil
}

func replayForAll(in *invocation, r *offline.Replay, request query.PredictRequest, out *answerWriter) error {
	if err := r.Advance(in, graph.Never); err != nil {
		return err
	}
	return out.addPages(func(cursor int) ([]query.PredictResponse, int, error) {
		actors, err := r.Queries().Actors(in, cursor, api.MaxBatch)
		if err != nil {
			return nil, 0, err
		}
		answers, err := r.Queries().PredictEach(in, request, actors.Nodes)
		return answers, actors.Next, err
	})
}

func (c *predictCommand) askServer(in *invocation, out *answerWriter) error {
	question := api.Question{
		History:  c.History,
		K:        &c.K,
		Links:    c.Links,
		Type:     c.OfType,
		Explain:  c.Explain,
		NodeType: c.NodeType,
		Where:    c.Where,
		Exclude:  c.Exclude,
		Among:    c.Among,
	}
	if c.All {
		return c.askServerForAll(in, question, out)
	}
	queries, err := c.queries(in)
	if err != nil {
		return err
	}
	for _, q := range queries {
		var answer query.PredictResponse
		if q.Err == nil {
			err = c.post(in, question.About(q.Event.Src.Name, q.Event.Time), &answer)
		}
		if err != nil {
			return err
		}
		out.note(answer.Hint)
		out.add(&answer, q.TimeText)
	}
	return nil
}

func (c *predictCommand) askServerForAll(in *invocation, question api.Question, out *answerWriter) error {
	return out.addPages(func(cursor int) ([]query.PredictResponse, int, error) {
		var actors query.Actors
		params := url.Values{"cursor": {strconv.Itoa(cursor)}, "limit": {strconv.Itoa(api.MaxBatch)}}
		if err := c.client().Get(in, "/v1/actors", params, &actors); err != nil {
			return nil, 0, err
		}
		question.Nodes = actors.Nodes
		var batch api.Answers
		err := c.post(in, question, &batch)
		return batch.Answers, actors.Next, err
	})
}

func (c *predictCommand) post(in *invocation, question api.Question, result any) error {
	body, err := json.Marshal(question)
	if err != nil {
		return err
	}
	return c.client().Post(in, "/v1/predictions", body, result)
}
