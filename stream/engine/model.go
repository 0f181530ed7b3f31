package engine

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"corvid/stream/core"
	"corvid/stream/internal/stored"
	"corvid/walks/cawn"
	"corvid/walks/predict"
)

// ModelChoice is what the user asked of the link model. A setting left at its zero value keeps that of the stored
// model, or else the default.
type ModelChoice struct {
	// File is a saved model to start from.
	File string
	// Freeze stops the model's learning.
	Freeze *bool
	// AlphaOnly has the model learn nothing but the time bias of walks.
	AlphaOnly          bool
	Walks, Hops, Width *int
	Pool               *cawn.Pool
	// Alpha is a fixed time bias, in 1/s. AutoAlpha asks for the stream's own.
	Alpha     *float64
	AutoAlpha bool
	Inputs    predict.Inputs
}

// over returns some settings with the user's choices in place of their own.
func (c *ModelChoice) over(s predict.Settings) predict.Settings {
	s.Walks = *cmp.Or(c.Walks, &s.Walks)
	s.Hops = *cmp.Or(c.Hops, &s.Hops)
	s.Width = *cmp.Or(c.Width, &s.Width)
	s.Pool = *cmp.Or(c.Pool, &s.Pool)
	s.Inputs = cmp.Or(c.Inputs, s.Inputs)
	if c.Alpha != nil {
		s.Alpha = *c.Alpha
		s.FixedAlpha = true
	} else if c.AutoAlpha {
		s.Alpha = 0
		s.FixedAlpha = false
	}
	return s
}

// load checks the choice, and reads its file if it names one.
func (c *ModelChoice) load() (*stored.ModelFile, error) {
	if err := c.over(predict.DefaultSettings()).Validate(); err != nil || c.File == "" {
		return nil, err
	}
	data, err := os.ReadFile(c.File)
	if err != nil {
		return nil, fmt.Errorf("read model %s: %w", c.File, err)
	}
	file, err := stored.DecodeModelFile(data)
	if err != nil {
		return nil, fmt.Errorf("read model %s: %w", c.File, err)
	}
	if err := c.applyTo(&file.Settings); err != nil {
		return nil, fmt.Errorf("model %s: %w", c.File, err)
	}
	return file, nil
}

// applyTo puts the user's choices into a trained model's settings, unless they would need other weights.
func (c *ModelChoice) applyTo(settings *predict.Settings) error {
	trained := *settings
	*settings = c.over(trained)
	if !settings.SameWeights(trained) {
		return fmt.Errorf("it was trained with --hops %d --width %d --pool %s --inputs %s; "+
			"leave those flags out, or train another", trained.Hops, trained.Width, trained.Pool, trained.List())
	}
	return nil
}

// WriteModel writes the link model as a model file.
func (e *Engine) WriteModel(ctx context.Context, w io.Writer) error {
	var data []byte
	err := e.Read(ctx, func(view core.View) error {
		data = stored.EncodeModelFile(view.Model().State)
		return nil
	})
	if err != nil {
		return err
	}
	_, err = w.Write(data)
	return err
}

// FineTune goes over the judged events once more, and then freezes the link model. It calls progress after each
// round. It is for a replay of a file: nothing else may use the engine meanwhile.
func (e *Engine) FineTune(progress func(done, rounds int) error) error {
	state := e.current.state
	err := state.FineTune(progress)
	state.SetFrozen(true)
	e.update(e.noteState)
	return cmp.Or(err, e.checkPages())
}
