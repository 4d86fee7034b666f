package sandbox

import (
	"context"
	"errors"
	"net"
	"slices"

	"pawl/internal/sandbox/inside"
)

// ForwardedPort is a TCP port on the sandbox's loopback that Pawl serves from outside.
// In a sandbox without a network, forwarded ports are the only way out.
type ForwardedPort struct {
	Name string
	// Port is zero to use any free port. Any other number stands for the machine's port with that number, and is not
	// served if commands can reach the machine's port directly.
	Port int
	// Env lists the environment variables that are set to the port's URL.
	Env []string
	// IsProxy means that commands reach other hosts through the port.
	IsProxy bool
	// Serve handles connections. It must return once the listener is closed.
	Serve func(net.Listener)
}

// CanForwardPorts reports whether commands without a network can be allowed to reach forwarded ports and nothing else.
func (s *Sandbox) CanForwardPorts() bool { return s.ownLoopback || s.filtersPorts }

// HasOwnLoopback reports whether each sandbox without a network has ports of its own.
func (s *Sandbox) HasOwnLoopback() bool { return s.ownLoopback }

// URL starts the sandbox, and returns the URL at which its commands reach the forwarded port with a name.
func (s *Session) URL(ctx context.Context, name string) (string, error) {
	if err := s.start(ctx); err != nil {
		return "", err
	}
	return s.portURL(name), nil
}

func (s *Session) portURL(name string) string { return "http://" + s.listeners[name].Addr().String() }

// environment returns the spec's environment, followed by the variables of the forwarded ports and by extra.
func (s *Session) environment(extra []string) []string {
	var urls []string
	for _, forwarded := range s.spec.ForwardedPorts {
		for _, variable := range forwarded.Env {
			urls = append(urls, variable+"="+s.portURL(forwarded.Name))
		}
	}
	env := slices.Concat(s.spec.Env, urls, extra)
	if s.box.adaptEnv != nil {
		return s.box.adaptEnv(env, s.spec.Temp)
	}
	return env
}

// listenOnHost opens the forwarded ports of a sandbox that shares the machine's loopback.
// It returns the port numbers that commands must be allowed to reach.
func (s *Session) listenOnHost(ctx context.Context) (ports []int, err error) {
	if s.spec.ForwardedPorts != nil && !s.spec.Network && !s.box.CanForwardPorts() && s.box.Mode != None {
		return nil, errors.New(s.box.NoLoopbackHint)
	}
	for _, forwarded := range s.spec.ForwardedPorts {
		if forwarded.Port != 0 {
			ports = append(ports, forwarded.Port)
			continue
		}
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		s.serve(forwarded, listener)
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}

// listenInside opens the forwarded ports of a sandbox with a private loopback. The helper creates each listener in its
// network namespace, and sends it back.
func (s *Session) listenInside(ctx context.Context) error {
	for _, forwarded := range s.spec.ForwardedPorts {
		files, err := s.helper.requestFiles(ctx, inside.Request{Listen: true, Port: forwarded.Port}, 1)
		if err != nil {
			return err
		}
		listener, err := net.FileListener(files[0])
		if err := errors.Join(err, files[0].Close()); err != nil {
			return err
		}
		s.serve(forwarded, listener)
	}
	return nil
}

func (s *Session) serve(forwarded ForwardedPort, listener net.Listener) {
	s.listeners[forwarded.Name] = listener
	go forwarded.Serve(listener)
}
