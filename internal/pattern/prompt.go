package pattern

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"strings"
	"time"

	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/shell"
	"pawl/internal/text"
)

const precheckTimeout = 10 * time.Minute

// Prompt is the pattern of a task that a person has worded: a goal, a question, or a loop with an optional precheck.
type Prompt struct {
	Text     string
	Precheck string
	// Limit is about the most bytes of the precheck's output that the agent gets.
	Limit int
}

// Scan runs the precheck. Output and status 0 is work. No output at all and
// status 0 or 1, which is how grep says "none", is no work. All else has failed.
func (p Prompt) Scan(ctx context.Context, site Site) (Findings, error) {
	if p.Precheck == "" {
		return Findings{HasWork: true}, nil
	}
	w, err := site.Workspace(ctx)
	if err != nil {
		return Findings{}, err
	}
	digest, stdout, stderr := sha256.New(), text.NewClipper(p.Limit), text.NewClipper(2000)
	exit, err := w.Run(ctx, sandbox.Command{
		Script: shell.Search(p.Precheck), Timeout: precheckTimeout, Stdout: io.MultiWriter(digest, stdout), Stderr: stderr,
	})
	if err != nil {
		return Findings{}, err
	}
	switch found, complaint := stdout.String(), stderr.String(); {
	case found != "" && exit.OK():
		return Findings{HasWork: true, Text: found, Clipped: stdout.Clipped(), Digest: hex.EncodeToString(digest.Sum(nil))}, nil
	case found+complaint == "" && (exit.OK() || exit == sandbox.Exit{Code: 1}):
		return Findings{Clean: true}, nil
	default:
		said := strings.TrimSpace(complaint + text.Clip(found, 2000))
		return Findings{}, run.ErrorScan.Errorf("the precheck (%s) %s, so it is not known whether there is work. "+
			"It must print the work and exit 0, or print nothing at all and exit 0 or 1.\n%s", p.Precheck, exit, said)
	}
}

// Task implements [Pattern].
func (p Prompt) Task(scanned run.Scanned) string {
	if scanned.Findings == "" {
		return p.Text
	}
	return WithData(p.Text, "", "The output of `"+p.Precheck+"`, which is", scanned.Findings)
}
