package workspace

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/text"
)

const readyPoll = 50 * time.Millisecond

// StartSidecars has the sidecars run beside this workspace's commands from now on, and waits until they are ready.
// They end with the sandbox, so each reset gives fresh ones. One that does not become ready is a [*SetupError].
func (w *Workspace) StartSidecars(ctx context.Context) error {
	if w.wantsSidecars = true; len(w.config.Sidecars) == 0 || w.hasSidecars && w.session.Running() {
		return nil
	}
	// Where the network is the machine's, two sets would fight over their ports, and the gates could be served by the agent's.
	for _, other := range w.lease.all() {
		if other != w && other.hasSidecars {
			other.stop()
		}
	}
	if err := w.openSession(); err != nil {
		return err
	}
	w.hasSidecars = true
	for _, sidecar := range w.config.Sidecars {
		if err := w.startSidecar(ctx, sidecar); err != nil {
			return err
		}
	}
	return nil
}

func (w *Workspace) startSidecar(ctx context.Context, sidecar run.Sidecar) error {
	ready := func(timeout time.Duration, output io.Writer) (sandbox.Exit, error) {
		return runIn(ctx, w.session, sandbox.Command{Script: sidecar.Ready, Timeout: timeout, Stdout: output})
	}
	fault := func(exit sandbox.Exit, output string) error {
		return &SetupError{What: "the sidecar " + sidecar.Name, Run: sidecar.Run, Exit: exit, Output: output}
	}
	if w.config.Network || w.config.Sandbox.Mode == sandbox.None {
		if exit, err := ready(sidecar.Timeout, nil); err != nil {
			return err
		} else if exit.OK() {
			return fault(sandbox.Exit{Killed: "its `ready` passes before it has started, so something else on this machine serves there"}, "")
		}
	}
	process, err := w.session.Start(ctx, "exec 2>&1 </dev/null\n"+sidecar.Run)
	if err != nil {
		return sandboxFault(ctx, err)
	}
	output, gone := text.NewClipper(setupOutputLimit), make(chan struct{})
	go func() {
		_, _ = io.Copy(output, process.Stdout) // It ends with the sidecar, or with the sandbox.
		_ = process.Close()
		close(gone)
	}()
	for deadline := time.Now().Add(sidecar.Timeout); ; {
		said := text.NewClipper(setupOutputLimit / 4)
		if exit, err := ready(max(time.Second, time.Until(deadline)), said); err != nil || exit.OK() {
			return err
		}
		why := "it ended before it was ready"
		select {
		case <-gone:
		case <-time.After(readyPoll):
			if time.Now().Before(deadline) {
				continue
			}
			why = "it was not ready after " + text.Duration(sidecar.Timeout)
			_ = process.Close()
			<-gone
		}
		return fault(sandbox.Exit{Killed: why}, strings.TrimSpace(fmt.Sprintf("%s\n`%s`: %s", output, sidecar.Ready, said)))
	}
}

// Start starts a command in the sandbox, beside those that follow. It ends when the workspace is reset.
func (w *Workspace) Start(ctx context.Context, script string) (sandbox.Process, error) {
	if err := w.ready(ctx, io.Discard); err != nil {
		return sandbox.Process{}, err
	}
	process, err := w.session.Start(ctx, script)
	return process, sandboxFault(ctx, err)
}
