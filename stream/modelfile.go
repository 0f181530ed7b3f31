package stream

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"os"

	"corvid/storage"
	"corvid/walks/cawn"
	"corvid/walks/predict"
)

// ModelChoice is what the user asked of the link model. A setting left at its
// zero value keeps that of the stored model, or else the default.
type ModelChoice struct {
	// File is a saved model to start from.
	File               string
	Freeze             bool
	Walks, Hops, Width *int
	Pool               *cawn.Pool
	// Alpha is a fixed time bias, a second. AutoAlpha asks for the stream's own.
	Alpha     *float64
	AutoAlpha bool
	Inputs    predict.Inputs
}

func (c *ModelChoice) over(s predict.Settings) predict.Settings {
	s.Shape = cawn.Shape{Walks: *cmp.Or(c.Walks, &s.Walks), Hops: *cmp.Or(c.Hops, &s.Hops), Width: *cmp.Or(c.Width, &s.Width), Pool: *cmp.Or(c.Pool, &s.Pool)}
	if c.Alpha != nil {
		s.Alpha, s.FixedAlpha = *c.Alpha, true
	} else if c.AutoAlpha {
		s.Alpha, s.FixedAlpha = 0, false
	}
	s.Inputs = cmp.Or(c.Inputs, s.Inputs)
	return s
}

// load checks the choice, and reads its file if it names one.
func (c *ModelChoice) load() (*ModelFile, error) {
	if err := c.over(predict.DefaultSettings()).Validate(); err != nil || c.File == "" {
		return nil, err
	}
	file, err := readModel(c.File)
	if err != nil {
		return nil, fmt.Errorf("read model %s: %w", c.File, err)
	}
	trained := file.Settings
	if file.Settings = c.over(trained); !file.Settings.SameWeights(trained) {
		return nil, fmt.Errorf("model %s was trained with --hops %d --width %d --pool %s --inputs %s; leave those flags out, or train another",
			c.File, trained.Hops, trained.Width, trained.Pool, trained.List())
	}
	return file, nil
}

// ModelFile is a saved link model: a magic line, a version byte, the state in gob, and a checksum.
type ModelFile struct {
	predict.State
	digest string
}

const (
	modelMagic   = "corvid model\n"
	modelVersion = 1
)

func readModel(path string) (*ModelFile, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	sealed, isModel := bytes.CutPrefix(data, []byte(modelMagic))
	if !isModel || len(sealed) == 0 {
		return nil, fmt.Errorf("it is not a Corvid model; make one with corvid train")
	}
	if sealed[0] > modelVersion {
		return nil, fmt.Errorf("%w: its format is version %d, and this build reads up to %d; upgrade Corvid", storage.ErrNewerFormat, sealed[0], modelVersion)
	}
	body, err := storage.Unseal([]byte(modelMagic), sealed)
	if err != nil || len(body) == 0 {
		return nil, fmt.Errorf("%w: it is cut short or altered; copy or train it again", storage.ErrDamaged)
	}
	file := &ModelFile{digest: fmt.Sprintf("%x", sha256.Sum256(data))}
	return file, decodeGob(body[1:], &file.State)
}

// WriteModel writes the link model as a model file.
func (e *Engine) WriteModel(w io.Writer) error {
	e.mu.RLock()
	defer e.mu.RUnlock()
	_, err := w.Write(append([]byte(modelMagic), storage.Seal([]byte(modelMagic), append([]byte{modelVersion}, encodeGob(e.model.State)...))...))
	return err
}
