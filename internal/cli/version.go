package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"pawl/internal/home"
)

// A release build sets these variables through the linker. Other builds have only what Go itself records.
var releaseVersion, releaseCommit string

// A build identifies this binary.
type build struct {
	Version string `json:"version"`
	// Commit is empty if the build did not record it.
	Commit       string `json:"commit"`
	Go           string `json:"go"`
	Platform     string `json:"platform"`
	LedgerFormat int    `json:"ledger_format"`
}

func describeBuild(info *debug.BuildInfo) build {
	b := build{
		Version:      "devel",
		Go:           runtime.Version(),
		Platform:     runtime.GOOS + "/" + runtime.GOARCH,
		LedgerFormat: home.LedgerFormat(),
	}
	if version, recorded := strings.CutPrefix(info.Main.Version, "v"); recorded {
		b.Version = version
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			b.Commit = setting.Value
		}
	}
	b.Version = cmp.Or(releaseVersion, b.Version)
	b.Commit = cmp.Or(releaseCommit, b.Commit)
	return b
}

func newVersionCommand(term *terminal) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Show the version, the commit, the platform and the ledger's format",
		Example: `  pawl version
  pawl --version`,
		Args: rangeArgs(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return runVersion(term, cmd.Root().Name()) },
	}
}

func runVersion(term *terminal, program string) error {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = &debug.BuildInfo{}
	}
	b := describeBuild(info)
	return term.print(b, func() {
		term.out.line(program + " " + b.Version)
		term.out.labelled(faint, "commit", cmp.Or(b.Commit, "not recorded"))
		term.out.labelled(faint, "built", fmt.Sprintf("with %s, for %s", b.Go, b.Platform))
		term.out.labelled(faint, "ledger", "format "+strconv.Itoa(b.LedgerFormat))
	})
}
