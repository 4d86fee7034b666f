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

// readyPollInterval is the time between two runs of a sidecar's `ready` command.
const readyPollInterval = 50 * time.Millisecond

// sidecars starts the services that run in a workspace's sandbox beside its commands.
type sidecars struct {
	config  *Config
	sandbox *commandSandbox
	// group holds the sidecars of every workspace of the lease, this one included.
	group []*sidecars
	// wanted is true if the workspace's commands have the sidecars beside them.
	wanted bool
	// startedIn is the session in which the sidecars were last started.
	startedIn *sandbox.Session
}

// started reports whether the sidecars have been started in the sandbox that is open now.
func (s *sidecars) started() bool { return s.startedIn != nil && s.startedIn == s.sandbox.session }

// start starts the sidecars and waits until they are ready, unless they are not wanted or are running already.
func (s *sidecars) start(ctx context.Context) error {
	if !s.wanted || len(s.config.sidecars) == 0 || s.started() && s.startedIn.Running() {
		return nil
	}
	// Where sandboxes share the machine's network, two sets of sidecars would compete for their ports, and the gates
	// could be served by the agent's sidecars.
	for _, other := range s.group {
		if other != s && other.started() {
			other.sandbox.stop()
		}
	}
	if err := s.sandbox.open(); err != nil {
		return err
	}
	s.startedIn = s.sandbox.session
	for _, sidecar := range s.config.sidecars {
		if err := s.checkNotServed(ctx, sidecar); err != nil {
			return err
		}
		if err := s.startOne(ctx, sidecar); err != nil {
			return err
		}
	}
	return nil
}

// checkNotServed fails if the sandbox shares the machine's network and another program already serves there.
func (s *sidecars) checkNotServed(ctx context.Context, sidecar run.Sidecar) error {
	if !s.config.network && s.config.Sandbox.Mode != sandbox.None {
		return nil
	}
	exit, err := s.sandbox.run(ctx, sandbox.Command{Script: sidecar.Ready, Timeout: sidecar.Timeout})
	if err != nil || !exit.OK() {
		return err
	}
	const why = "its `ready` passes before it has started, so something else on this machine serves there"
	return sidecarError(sidecar, why, "")
}

// startOne starts a sidecar, and runs its `ready` command until that passes, the sidecar ends or its time is up.
func (s *sidecars) startOne(ctx context.Context, sidecar run.Sidecar) error {
	process, err := s.sandbox.start(ctx, "exec 2>&1 </dev/null\n"+sidecar.Run)
	if err != nil {
		return err
	}
	output := text.NewHeadTailBuffer(setupOutputLimit)
	ended := make(chan struct{})
	go func() {
		_, _ = io.Copy(output, process.Stdout) // The copy ends with the sidecar, or with the sandbox.
		_ = process.Close()
		close(ended)
	}()

	deadline := time.Now().Add(sidecar.Timeout)
	for {
		readyOutput := text.NewHeadTailBuffer(setupOutputLimit / 4)
		timeout := max(time.Second, time.Until(deadline))
		exit, err := s.sandbox.run(ctx, sandbox.Command{Script: sidecar.Ready, Timeout: timeout, Stdout: readyOutput})
		if err != nil || exit.OK() {
			return err
		}
		var why string
		select {
		case <-ended:
			why = "it ended before it was ready"
		case <-time.After(readyPollInterval):
			if time.Now().Before(deadline) {
				continue
			}
			why = "it was not ready after " + text.Duration(sidecar.Timeout)
			_ = process.Close()
			<-ended
		}
		details := fmt.Sprintf("%s\n`%s`: %s", output, sidecar.Ready, readyOutput)
		return sidecarError(sidecar, why, strings.TrimSpace(details))
	}
}

func sidecarError(sidecar run.Sidecar, why, output string) error {
	return &SetupError{
		What:   "the sidecar " + sidecar.Name,
		Run:    sidecar.Run,
		Exit:   sandbox.Exit{Killed: why},
		Output: output,
	}
}
