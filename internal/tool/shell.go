package tool

import (
	"context"
	"fmt"
	"strings"
	"time"

	"pawl/internal/sandbox"
	"pawl/internal/text"
)

const (
	defaultTimeout = 2 * time.Minute
	maxTimeout     = 30 * time.Minute
)

type shellInput struct {
	Command string
	Timeout float64
}

var shellTool = define("shell",
	fmt.Sprintf("Run a bash command at the repository's root, with no stdin. timeout is in seconds: %.0f by default, at most %.0f. "+
		"Each call is a new shell, and all its processes are killed when it exits.", defaultTimeout.Seconds(), maxTimeout.Seconds()),
	`"command":{"type":"string"},"timeout":{"type":"integer"}`, []string{"command"},
	func(s *Set, ctx context.Context, in shellInput) (string, error) {
		timeout := defaultTimeout
		if in.Timeout > 0 {
			timeout = time.Duration(min(in.Timeout, maxTimeout.Seconds()) * float64(time.Second))
		}
		output := text.NewClipper(s.limit)
		exit, err := s.workspace.Run(ctx, sandbox.Command{Script: in.Command, Timeout: timeout, Stdout: output})
		switch {
		case err != nil:
			return "", fatalError{err}
		case exit.OK():
			return output.String(), nil
		default:
			return strings.TrimSuffix(output.String(), "\n") + "\n", fmt.Errorf("[the command %s]", exit)
		}
	})
