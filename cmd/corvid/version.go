package main

import (
	"fmt"
	"runtime/debug"
)

type versionCommand struct{}

func (versionCommand) Run(in *invocation) error {
	_, err := fmt.Fprintln(in.stdout, "corvid", version())
	return err
}

// release is set by the linker in a release's archives.
var release string

// version is the release, or else the commit that the Go tool stamped in.
func version() string {
	if release != "" {
		return release
	}
	if info, found := debug.ReadBuildInfo(); found {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				return fmt.Sprintf("%.12s", setting.Value)
			}
		}
	}
	return "(devel)"
}
