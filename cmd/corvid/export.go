package main

import (
	"errors"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"corvid/denoise"
	"corvid/storage"
	"corvid/stream"
	"corvid/stream/export"
)

type exportCommand struct {
	Data   string         `placeholder:"DIR" help:"A data directory that no server is using."`
	View   denoise.View   `enum:"clean,raw" default:"clean" help:"Which graph: clean or raw."`
	Format *export.Format `enum:"csv,parquet,graphml" placeholder:"FORMAT" help:"csv, parquet or graphml. By default, as --out ends, or csv."`
	Out    string         `placeholder:"FILE" help:"Where to write; by default, standard output."`
	serverFlags
}

func (*exportCommand) Help() string {
	return "Examples:\n\n  corvid export --server http://127.0.0.1:7420 --out clean.parquet\n  corvid export --data ./graph --view raw --out raw.graphml"
}

func (c *exportCommand) Validate() error {
	if c.Data == "" && c.Server == "" {
		return errors.New("give --server, or --data")
	}
	return nil
}

func (c *exportCommand) Run(in *invocation) error {
	format := export.Format(strings.ToLower(strings.TrimPrefix(filepath.Ext(c.Out), ".")))
	if c.Format != nil {
		format = *c.Format
	} else if !slices.Contains([]export.Format{export.Parquet, export.GraphML}, format) {
		format = export.CSV
	}
	write := func(w io.Writer) error {
		if c.Server != "" {
			return c.client().Download(in, "/v1/export", url.Values{"view": {string(c.View)}, "format": {string(format)}}, w)
		}
		return c.fromDirectory(in, w, format)
	}
	if c.Out == "" {
		err := write(in.stdout)
		if errors.Is(err, syscall.EPIPE) {
			return outputError(err)
		}
		return err
	}
	return replaceFile(c.Out, write)
}

func (c *exportCommand) fromDirectory(in *invocation, w io.Writer, format export.Format) error {
	engine, err := stream.Open(stream.Config{Dir: c.Data, Options: storage.Options{Existing: true}, Seed: in.seed})
	if err != nil {
		return err
	}
	if err = engine.Survey(in); err == nil {
		err = export.Write(w, engine, c.View, format)
	}
	return errors.Join(err, engine.Close())
}
