package main

import (
	"errors"
	"net/url"
	"strconv"
	"time"

	"corvid/api"
	"corvid/denoise/alerts"
	"corvid/storage/graph"
	"corvid/stream/offline"
	"corvid/stream/query"
)

type alertsCommand struct {
	Events []string `arg:"" optional:"" sep:"none" help:"Files of events, or folders of them; - is standard input."`
	serverFlags
	replayFlags
}

func (*alertsCommand) Help() string {
	return "Prints them strongest first. An alert with no node is about a stretch of the whole stream.\n\n" +
		"Examples:\n\n  corvid alerts events.csv\n  corvid alerts --server http://127.0.0.1:7420"
}

func (c *alertsCommand) Validate() error {
	if len(c.Events) == 0 && c.Server == "" {
		return errors.New("give a file of events, or --server")
	}
	return nil
}

func (c *alertsCommand) Run(in *invocation) error {
	ask, format := c.askFile, func(t time.Time) string { return c.parser.Format(graph.Time(t.UnixNano())) }
	if len(c.Events) == 0 {
		ask, format = c.askServer, func(t time.Time) string { return t.Format(time.RFC3339Nano) }
	}
	found, err := ask(in)
	if err != nil {
		return err
	}
	out := in.table("node", "score", "kind", "from", "to", "events", "reason")
	for _, a := range found {
		out.row(a.Node, a.Score, a.Kind, format(a.From), format(a.To), a.Events, a.Reason)
	}
	return out.close()
}

func (c *alertsCommand) askFile(in *invocation) (found []query.Alert, err error) {
	data, err := c.stream(in, c.Events)
	if err != nil {
		return nil, err
	}
	err = c.replay(in, data, learnsNothing, func(r *offline.Replay) (err error) {
		if err := r.Settle(in); err != nil {
			return err
		}
		found, err = r.Queries().Alerts(in)
		return err
	})
	return found, err
}

func (c *alertsCommand) askServer(in *invocation) ([]query.Alert, error) {
	var answer api.Alerts
	err := c.client().Get(in, "/v1/alerts", url.Values{"limit": {strconv.Itoa(alerts.MostAlerts)}}, &answer)
	return answer.Alerts, err
}
