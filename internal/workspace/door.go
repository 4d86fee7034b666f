package workspace

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"

	"pawl/internal/disk"
	"pawl/internal/proxy"
	"pawl/internal/run"
	"pawl/internal/sandbox"
)

const (
	gatewayDoor  = "gateway"
	maxGuestFile = 1 << 20
)

// Guest is what an outside agent has in a workspace, beside what any command has.
type Guest struct {
	Readable []string
	Hosts    []run.Host
	// Files go into the home folder.
	Files map[string]string
	// Gateway, where set, serves a door.
	Gateway func(net.Listener)
}

// Lodge starts the sandbox anew for a guest, and returns the URL of its gateway.
func (w *Workspace) Lodge(ctx context.Context, guest Guest) (string, error) {
	w.stop()
	w.guest = guest
	if err := w.openSession(); err != nil {
		return "", err
	}
	if err := place(w.path("home"), guest.Files); err != nil || guest.Gateway == nil {
		return "", err
	}
	url, err := w.session.URL(ctx, gatewayDoor)
	return url, sandboxFault(ctx, err)
}

// Evict ends all that a guest has running, and takes some files out of the home folder. It returns those that are still there.
func (w *Workspace) Evict(names []string) (map[string]string, error) {
	w.stop()
	w.guest = Guest{}
	home, err := os.OpenRoot(w.path("home"))
	if err != nil {
		return nil, err
	}
	defer home.Close()
	files := map[string]string{}
	for _, name := range names {
		if data, err := disk.ReadFile(home.OpenFile, name, maxGuestFile); err == nil {
			files[name] = string(data)
		}
		_ = home.RemoveAll(name) // What a command has put out of reach goes with the next reset.
	}
	return files, nil
}

// openDoors gives a sandbox its ways out.
func (w *Workspace) openDoors(spec *sandbox.Spec) {
	if hosts := slices.Concat(w.config.Hosts, w.guest.Hosts); hosts != nil && !spec.Network {
		w.proxy = &proxy.Proxy{Hosts: hosts}
		for _, host := range hosts {
			if host.Loopback() && host.Port >= 1024 && !slices.ContainsFunc(spec.Doors, func(d sandbox.Door) bool { return d.Port == host.Port }) {
				spec.Doors = append(spec.Doors, sandbox.Door{Name: host.String(), Port: host.Port, Serve: w.proxy.Forward(host)})
			}
		}
		spec.Doors = append(spec.Doors, sandbox.Door{Name: "proxy", Env: []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"}, Serve: w.proxy.Serve})
		spec.Env = append(spec.Env, "NO_PROXY=localhost,127.0.0.1,::1", "no_proxy=localhost,127.0.0.1,::1", "ALL_PROXY=", "all_proxy=", "NODE_USE_ENV_PROXY=1")
	}
	if w.guest.Gateway != nil {
		spec.Doors = append(spec.Doors, sandbox.Door{Name: gatewayDoor, Serve: w.guest.Gateway})
	}
	spec.Readable = append(spec.Readable, w.guest.Readable...)
}

// tellRefused has the hosts recorded that the proxy has refused.
func (w *Workspace) tellRefused(ctx context.Context) (err error) {
	if w.proxy != nil && w.config.Refused != nil {
		for _, host := range w.proxy.Refused() {
			err = errors.Join(err, w.config.Refused(context.WithoutCancel(ctx), host))
		}
	}
	return err
}
