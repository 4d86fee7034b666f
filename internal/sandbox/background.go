package sandbox

import (
	"context"
	"errors"
	"os"

	"pawl/internal/sandbox/inside"
)

// Process is a background command. It runs alongside the session's other commands until it exits or the session ends.
// Its outputs reach end of file once every process that it started is gone.
type Process struct {
	Stdin, Stdout, Stderr *os.File
}

// Close closes the pipes. That asks a server that reads standard input to exit.
func (p Process) Close() error {
	return errors.Join(p.Stdin.Close(), p.Stdout.Close(), p.Stderr.Close())
}

// Start starts a shell command in the background. The caller must read the process's outputs, and close it.
func (s *Session) Start(ctx context.Context, script string) (Process, error) {
	if err := s.start(ctx); err != nil {
		return Process{}, err
	}
	request := inside.Request{Script: script, Env: s.environment(nil), Background: true}
	files, err := s.helper.requestFiles(ctx, request, 3)
	if err != nil {
		s.Close()
		return Process{}, err
	}
	return Process{Stdin: files[0], Stdout: files[1], Stderr: files[2]}, nil
}
