package workspace

import (
	"context"
	"io"
	"slices"

	"pawl/internal/proxy"
	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/toolchain"
)

// prefetch makes those downloads of a setup command that need a host which the command as a whole must not reach.
// They run in a sandbox of their own, which has ended before any install script starts.
func (s setupSandbox) prefetch(ctx context.Context, c *Config, command string) error {
	wider, script := s.forPrefetch(c, command)
	if script == "" {
		return nil
	}
	// If a download fails, the command itself tries it again and reports the failure.
	_, err := wider.run(ctx, c.Sandbox, sandbox.Command{
		Script:  script,
		Timeout: run.DefaultGateTimeout,
		Stdout:  io.Discard,
	})
	return err
}

// forPrefetch returns the sandbox and the script of a prefetch. The script is empty if the command needs none.
func (s setupSandbox) forPrefetch(c *Config, command string) (setupSandbox, string) {
	if s.proxy == nil {
		return s, ""
	}
	script, hosts := toolchain.Prefetch(command, s.proxy.Hosts)
	s.proxy = &proxy.Proxy{
		Hosts:          slices.Concat(s.proxy.Hosts, hosts),
		Guard:          s.proxy.Guard,
		UnlistedReason: s.proxy.UnlistedReason,
	}
	s.spec.ForwardedPorts = nil
	// A program in the checkout or in the home directory could be anything, so only the machine's are on PATH.
	s.spec.Env = append(slices.Clip(s.spec.Env), "PATH="+c.Machine.Env["PATH"])
	routeThrough(s.proxy, &s.spec)
	return s, script
}
