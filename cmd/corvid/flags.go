package main

import (
	"fmt"
	"strconv"
	"time"

	"corvid/denoise"
	"corvid/ingest"
	"corvid/storage"
	"corvid/stream"
	"corvid/walks/cawn"
	"corvid/walks/predict"
)

// timeFlags say how to read times.
type timeFlags struct {
	TimeUnit  *ingest.Unit `group:"Input" enum:"s,ms,us,ns" placeholder:"UNIT" help:"Unit of epoch numbers: s, ms, us or ns. By default the first time settles it."`
	DateOrder *string      `group:"Input" enum:"dmy,mdy" placeholder:"ORDER" help:"How to read a date such as 01/02/2026: dmy or mdy."`
}

func (f *timeFlags) format() (format ingest.TimeFormat) {
	if f.TimeUnit != nil {
		format.Unit, format.UnitIsSet = *f.TimeUnit, true
	}
	if f.DateOrder != nil {
		format.DateOrder = *f.DateOrder
	}
	return format
}

// engineFlags are the settings of the graph, the link model and the denoiser.
type engineFlags struct {
	Undirected bool `group:"Input" help:"Treat a pair and its reverse as one."`

	Model  string     `group:"Link model" placeholder:"FILE" help:"Start from a model that train saved."`
	Alpha  string     `group:"Link model" placeholder:"RATE" help:"Time bias of walks, a second; 0 is uniform (default: auto)."`
	Walks  *int       `group:"Link model" placeholder:"M" help:"Walks from each end of a pair (default: 32)."`
	Hops   *int       `group:"Link model" placeholder:"m" help:"Length of a walk (default: 2)."`
	Width  *int       `group:"Link model" placeholder:"N" help:"Width of the walk encoder (default: 32)."`
	Pool   *cawn.Pool `group:"Link model" enum:"mean,attention" placeholder:"POOL" help:"How walks are merged: mean or attention (default: mean)."`
	Inputs []string   `group:"Link model" enum:"walks,history,reach" placeholder:"LIST" help:"What the model reads: walks,history (the default), or for ablations history, walks, or reach,history."`

	Settle time.Duration `group:"Denoiser" placeholder:"TIME" help:"Hold a doubtful event for this much stream time, such as 6h. By default the hold is a number of events."`
	Judge  denoise.Judge `group:"Denoiser" enum:"agent,threshold,no-delayed-reward,no-diversity" default:"agent" help:"What turns evidence into verdicts: agent, or the ablations threshold, no-delayed-reward and no-diversity."`
}

func (f *engineFlags) config(in *invocation) (stream.Config, error) {
	if f.Settle < 0 {
		return stream.Config{}, fmt.Errorf("--settle is %s; give a positive time, such as 6h", f.Settle)
	}
	choice, err := f.modelChoice()
	return stream.Config{
		Options: storage.Options{Undirected: f.Undirected}, Seed: in.seed, Model: choice,
		Denoise: denoise.Config{Settle: f.Settle, Judge: f.Judge},
	}, err
}

func (f *engineFlags) modelChoice() (stream.ModelChoice, error) {
	choice := stream.ModelChoice{File: f.Model, Walks: f.Walks, Hops: f.Hops, Width: f.Width, Pool: f.Pool, AutoAlpha: f.Alpha == "auto"}
	choice.Inputs = predict.ParseInputs(f.Inputs)
	if f.Alpha != "" && !choice.AutoAlpha {
		alpha, err := strconv.ParseFloat(f.Alpha, 64)
		if err != nil {
			return choice, fmt.Errorf("--alpha is %q; give auto, or a rate such as 1e-6", f.Alpha)
		}
		choice.Alpha = &alpha
	}
	return choice, nil
}

// serverFlags name a running server.
type serverFlags struct {
	Server string `placeholder:"URL" help:"A running server, such as http://127.0.0.1:7420."`
	Token  string `help:"The server's token."`
}
