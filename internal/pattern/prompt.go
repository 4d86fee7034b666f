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

const (
	precheckTimeout = 10 * time.Minute
	// maxErrorOutput limits, in bytes, each of the outputs that the error of a failed precheck quotes.
	maxErrorOutput = 2000
)

// Prompt is the pattern for a task that the user wrote: a goal, a question, or a loop with an optional precheck.
type Prompt struct {
	Text string
	// Precheck is a shell command that prints the work to do. Without a precheck there is always work.
	Precheck string
	// Limit is the approximate number of bytes of the precheck's output that the agent gets.
	Limit int
}

// Scan runs the precheck. Output with status 0 means that there is work. No output with status 0 or 1, which is how
// grep reports no match, means that there is none. Anything else is an error.
func (p Prompt) Scan(ctx context.Context, env Environment) (Findings, error) {
	if p.Precheck == "" {
		return Findings{HasWork: true}, nil
	}
	w, err := env.Workspace(ctx)
	if err != nil {
		return Findings{}, err
	}
	hash := sha256.New()
	stdout, stderr := text.NewHeadTailBuffer(p.Limit), text.NewHeadTailBuffer(maxErrorOutput)
	exit, err := w.Run(ctx, sandbox.Command{
		Script:  shell.Search(p.Precheck),
		Timeout: precheckTimeout,
		Stdout:  io.MultiWriter(hash, stdout),
		Stderr:  stderr,
	})
	if err != nil {
		return Findings{}, err
	}
	output, errorOutput := stdout.String(), text.StripEscapes(stderr.String())
	switch {
	case output != "" && exit.OK():
		digest := hex.EncodeToString(hash.Sum(nil))
		return Findings{HasWork: true, Text: text.StripEscapes(output), Clipped: stdout.Truncated(), Digest: digest}, nil
	case output == "" && errorOutput == "" && (exit.OK() || exit == sandbox.Exit{Code: 1}):
		return Findings{Clean: true}, nil
	default:
		printed := strings.TrimSpace(errorOutput + text.TruncateMiddle(output, maxErrorOutput))
		return Findings{}, run.ErrorScan.Errorf("the precheck (%s) %s, so it is not known whether there is work. "+
			"It must print the work and exit 0, or print nothing at all and exit 0 or 1.\n%s",
			p.Precheck, exit, printed)
	}
}

// AgentPrompt implements [Pattern].
func (p Prompt) AgentPrompt(scanned run.Scanned) string {
	if scanned.Findings == "" {
		return p.Text
	}
	return FormatPrompt(p.Text, "", "The output of `"+p.Precheck+"`, which is", scanned.Findings)
}
