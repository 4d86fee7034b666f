package sandbox

import (
	"context"
	"errors"
	"net"
	"slices"

	"pawl/internal/sandbox/inside"
)

// Door is a port on a sandbox's loopback that the runner serves. Without a network, doors are the only ways out.
type Door struct {
	Name string
	// Port is zero for any that is free. A door with a port stands in for the machine's own
	// port of that number, and is left out where commands can reach that directly.
	Port int
	// Env names the variables that are set to its URL.
	Env []string
	// Serve must return once the listener is closed.
	Serve func(net.Listener)
}

// HasDoors reports whether commands without a network can reach a door, and nothing else.
func (s *Sandbox) HasDoors() bool { return s.ownLoopback || s.filtersPorts }

// URL starts the sandbox, and returns the address of a door as its commands reach it.
func (s *Session) URL(ctx context.Context, door string) (string, error) {
	if err := s.start(ctx); err != nil {
		return "", err
	}
	return "http://" + s.doors[door].Addr().String(), nil
}

// environment is the spec's, with the variables of its doors.
func (s *Session) environment(more []string) []string {
	env := s.spec.Env
	for _, door := range s.spec.Doors {
		for _, name := range door.Env {
			env = append(slices.Clip(env), name+"=http://"+s.doors[door.Name].Addr().String())
		}
	}
	return slices.Concat(env, more)
}

func (s *Session) hasOwnLoopback() bool { return s.box.ownLoopback && !s.spec.Network }

// openOutside opens the doors of a sandbox that shares the machine's loopback, and returns the ports that it may reach.
func (s *Session) openOutside(ctx context.Context) (ports []int, err error) {
	if s.spec.Doors != nil && !s.spec.Network && !s.box.HasDoors() && s.box.Mode != None {
		return nil, errors.New(s.box.NoLoopback)
	}
	for _, door := range s.spec.Doors {
		if door.Port == 0 {
			listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
			if err != nil {
				return nil, err
			}
			s.serve(door, listener)
			door.Port = listener.Addr().(*net.TCPAddr).Port
		}
		ports = append(ports, door.Port)
	}
	return ports, nil
}

// openInside has the helper listen in its own network, and hand the listeners over.
func (s *Session) openInside(ctx context.Context) error {
	for _, door := range s.spec.Doors {
		files, err := s.request(ctx, inside.Order{Listen: true, Port: door.Port}, 1)
		if err != nil {
			return err
		}
		listener, err := net.FileListener(files[0])
		if err := errors.Join(err, files[0].Close()); err != nil {
			return err
		}
		s.serve(door, listener)
	}
	return nil
}

func (s *Session) serve(door Door, listener net.Listener) {
	s.doors[door.Name] = listener
	go door.Serve(listener)
}
