package workspace

import (
	"context"
	"slices"

	"pawl/internal/proxy"
	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/toolchain"
)

// These are the names of the ports that are forwarded into a sandbox.
const (
	gatewayPort = "gateway"
	proxyPort   = "proxy"
)

// firstUnprivilegedPort is the lowest port on which a sandbox can listen.
const firstUnprivilegedPort = 1024

// commandSandbox is the sandbox in which the agent's commands, the gates and the precheck run.
// It stays open between commands, until it is stopped. Setup never runs in it.
type commandSandbox struct {
	config *Config
	policy *policy
	// external is empty unless an external agent is at work.
	external ExternalAccess

	// session is nil while the sandbox is stopped.
	session *sandbox.Session
	// proxy is nil unless commands have been limited to a list of hosts.
	proxy *proxy.Proxy
}

// open opens the sandbox, unless it is open already.
func (s *commandSandbox) open() error {
	if s.session != nil {
		return nil
	}
	spec, err := s.policy.forCommands()
	if err != nil {
		return err
	}
	if hosts := slices.Concat(s.config.hosts, s.external.Hosts); hosts != nil && !spec.Network {
		s.proxy = &proxy.Proxy{Hosts: hosts, UnlistedReason: "is not in `network`", Guard: s.config.Guard()}
		// An agent's hosts may have private addresses, because only the user's own configuration can list them.
		s.proxy.Guard.Allow(s.external.Hosts...)
		routeThrough(s.proxy, &spec)
	}
	if s.external.Gateway != nil {
		spec.ForwardedPorts = append(spec.ForwardedPorts, sandbox.ForwardedPort{Name: gatewayPort, Serve: s.external.Gateway})
	}
	spec.Readable = append(spec.Readable, s.external.Readable...)
	s.session = s.config.Sandbox.Open(spec)
	return nil
}

// stop ends the sandbox and every process in it.
func (s *commandSandbox) stop() {
	if s.session != nil {
		s.session.Close()
		s.session = nil
	}
}

// setExternal stops the sandbox, so that it has exactly the given access when it opens again.
func (s *commandSandbox) setExternal(agent ExternalAccess) {
	s.stop()
	s.external = agent
}

// run runs a command to its end. The sandbox must be open.
func (s *commandSandbox) run(ctx context.Context, c sandbox.Command) (sandbox.Exit, error) {
	exit, err := s.session.Run(ctx, c)
	return exit, wrapSandboxError(ctx, err)
}

// start starts a command in the background. The sandbox must be open.
func (s *commandSandbox) start(ctx context.Context, script string) (sandbox.Process, error) {
	process, err := s.session.Start(ctx, script)
	return process, wrapSandboxError(ctx, err)
}

// gatewayURL returns the URL at which commands reach the external agent's gateway. The sandbox must be open.
func (s *commandSandbox) gatewayURL(ctx context.Context) (string, error) {
	url, err := s.session.URL(ctx, gatewayPort)
	return url, wrapSandboxError(ctx, err)
}

// reportRefused reports the hosts that commands have tried to reach and may not.
func (s *commandSandbox) reportRefused(ctx context.Context) error {
	return s.config.reportRefused(ctx, s.proxy)
}

// routeThrough makes a proxy the only way out of a sandbox.
func routeThrough(p *proxy.Proxy, spec *sandbox.Spec) {
	// Tools do not use a proxy for loopback addresses, so the port of each allowed loopback host is forwarded.
	for _, host := range p.Hosts {
		taken := slices.ContainsFunc(spec.ForwardedPorts, func(f sandbox.ForwardedPort) bool { return f.Port == host.Port })
		if host.Loopback() && host.Port >= firstUnprivilegedPort && !taken {
			port := sandbox.ForwardedPort{Name: host.String(), Port: host.Port, Serve: p.Forward(host)}
			spec.ForwardedPorts = append(spec.ForwardedPorts, port)
		}
	}
	urlVariables, env := toolchain.ProxyEnv()
	spec.Network = false
	port := sandbox.ForwardedPort{Name: proxyPort, Env: urlVariables, IsProxy: true, Serve: p.Serve}
	spec.ForwardedPorts = append(spec.ForwardedPorts, port)
	spec.Env = append(spec.Env, env.List()...)
}

// wrapSandboxError wraps an error from a session so that the run ends with the reason `sandbox`, unless ctx has ended.
func wrapSandboxError(ctx context.Context, err error) error {
	if err != nil && ctx.Err() == nil {
		return run.ErrorSandbox.Errorf("the sandbox did not start: %w", err)
	}
	return err
}
