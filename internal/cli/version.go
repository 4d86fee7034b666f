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

// A release sets these through the linker. Any other build has only what Go itself records.
var releaseVersion, releaseCommit string

// build says which Pawl this is.
type build struct {
	Version string `json:"version"`
	// Commit is empty if the build did not record it.
	Commit       string `json:"commit"`
	Go           string `json:"go"`
	Platform     string `json:"platform"`
	LedgerFormat int    `json:"ledger_format"`
}

func describeBuild(info *debug.BuildInfo) build {
	b := build{Version: "devel", Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH, LedgerFormat: home.LedgerFormat()}
	if version, recorded := strings.CutPrefix(info.Main.Version, "v"); recorded {
		b.Version = version
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			b.Commit = setting.Value
		}
	}
	b.Version, b.Commit = cmp.Or(releaseVersion, b.Version), cmp.Or(releaseCommit, b.Commit)
	return b
}

func (in *invocation) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Show the version, the commit, the platform and the ledger's format",
		Args:  arguments(0, 0),
		RunE:  func(cmd *cobra.Command, _ []string) error { return in.printVersion(cmd) },
	}
}

// addVersionFlag stands in for cobra's own flag, which would know nothing of --json.
func (in *invocation) addVersionFlag(root *cobra.Command) {
	asked := root.Flags().Bool("version", false, "show the version")
	root.RunE = func(cmd *cobra.Command, _ []string) error {
		if *asked {
			return in.printVersion(cmd)
		}
		return cmd.Help()
	}
}

func (in *invocation) printVersion(cmd *cobra.Command) error {
	info, _ := debug.ReadBuildInfo()
	b := describeBuild(cmp.Or(info, &debug.BuildInfo{}))
	return in.print(b, func() {
		in.out.line(cmd.Root().Name() + " " + b.Version)
		in.out.labelled(faint, "commit", cmp.Or(b.Commit, "not recorded"))
		in.out.labelled(faint, "built", fmt.Sprintf("with %s, for %s", b.Go, b.Platform))
		in.out.labelled(faint, "ledger", "format "+strconv.Itoa(b.LedgerFormat))
	})
}
