package workspace

import (
	"context"
	"fmt"
	"strings"

	"pawl/internal/proxy"
	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/text"
	"pawl/internal/toolchain"
)

// setupOutputLimit is the number of bytes that are kept of the output of setup or of a sidecar.
const setupOutputLimit = 4000

// SetupError reports that the setup command or a sidecar ran and failed.
type SetupError struct {
	// What is "setup", or names the sidecar.
	What string
	// Run is the command.
	Run    string
	Exit   sandbox.Exit
	Output string
}

func (e *SetupError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("%s (%s) %s\n%s", e.What, e.Run, e.Exit, text.StripEscapes(e.Output)))
}

// setupSandbox describes the sandbox of one setup command.
type setupSandbox struct {
	spec sandbox.Spec
	// settingsFiles are the settings in the home directory, and the directories to which tools may copy them.
	// They must be removed when the command has ended.
	settingsFiles []string
	// proxy is nil unless it is the only way out of the sandbox.
	proxy *proxy.Proxy
	// advice, if set, explains what the command did not have, given the output with which it failed.
	advice func(output string) []string
}

// A setupPolicy prepares the directories for one setup command and returns its sandbox.
type setupPolicy func() (setupSandbox, error)

// run runs one command, and ends the sandbox with it.
func (s setupSandbox) run(ctx context.Context, box *sandbox.Sandbox, command sandbox.Command) (sandbox.Exit, error) {
	session := box.Open(s.spec)
	defer session.Close()
	if s.proxy != nil {
		url, err := session.URL(ctx, proxyPort)
		if err != nil {
			return sandbox.Exit{}, wrapSandboxError(ctx, err)
		}
		command.Env = toolchain.SetupProxyEnv(strings.TrimPrefix(url, "http://")).List()
	}
	exit, err := session.Run(ctx, command)
	return exit, wrapSandboxError(ctx, err)
}

// explain extends the output of a failed setup with what it was denied, and with the setting that would allow that.
func (s setupSandbox) explain(output string) string {
	lines := []string{strings.TrimSpace(output)}
	if s.advice != nil {
		lines = append(lines, s.advice(output)...)
	}
	if s.proxy != nil {
		for _, refused := range s.proxy.Refused() {
			lines = append(lines, "Pawl refused "+refused+".")
		}
	}
	return strings.Join(lines, "\n")
}

// setupInputs returns a function that reports whether a file decides what a setup installs.
func setupInputs(setup run.Setup) func(file string) bool {
	if setup.Run == "" {
		return func(string) bool { return false }
	}
	invoked := toolchain.ParseCommand(setup.Run)
	invoked.Scripts = append(invoked.Scripts, invoked.DefaultScripts()...)
	return func(file string) bool { return toolchain.IsManifest(file) || invoked.Runs(file) }
}
