package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// checkOutput refuses, before any long work, a path that cannot be written or that names an input.
func checkOutput(path string, inputs ...string) error {
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	existing, err := os.Stat(path)
	if err != nil {
		return nil //nolint:nilerr // a new file is the usual case
	}
	if !existing.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file; give a file's name", path)
	}
	for _, input := range inputs {
		if other, err := os.Stat(input); err == nil && os.SameFile(existing, other) {
			return fmt.Errorf("%s is one of the inputs; give another name for the output", path)
		}
	}
	return nil
}

// replaceFile leaves either the whole new file or whatever was there before.
func replaceFile(path string, write func(io.Writer) error) error {
	if err := checkOutput(path); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
