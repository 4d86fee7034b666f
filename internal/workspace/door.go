package workspace

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"strings"

	"pawl/internal/disk"
	"pawl/internal/proxy"
	"pawl/internal/run"
	"pawl/internal/sandbox"
)

const (
	gatewayDoor  = "gateway"
	proxyDoor    = "proxy"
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
	reclaim(w.path("home"))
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
		w.proxy = &proxy.Proxy{Hosts: hosts, Unlisted: "is not in `network`", Guard: w.config.Guard()}
		w.proxy.Guard.Allow(w.guest.Hosts...) // Only the user's own configuration can give an agent hosts.
		routeThrough(w.proxy, spec)
	}
	if w.guest.Gateway != nil {
		spec.Doors = append(spec.Doors, sandbox.Door{Name: gatewayDoor, Serve: w.guest.Gateway})
	}
	spec.Readable = append(spec.Readable, w.guest.Readable...)
}

// routeThrough makes a proxy the only way out of a sandbox.
func routeThrough(p *proxy.Proxy, spec *sandbox.Spec) {
	for _, host := range p.Hosts {
		taken := slices.ContainsFunc(spec.Doors, func(d sandbox.Door) bool { return d.Port == host.Port })
		if host.Loopback() && host.Port >= 1024 && !taken {
			spec.Doors = append(spec.Doors, sandbox.Door{Name: host.String(), Port: host.Port, Serve: p.Forward(host)})
		}
	}
	variables := strings.Fields("HTTP_PROXY HTTPS_PROXY http_proxy https_proxy YARN_HTTP_PROXY YARN_HTTPS_PROXY")
	spec.Network, spec.Doors = false, append(spec.Doors, sandbox.Door{Name: proxyDoor, Env: variables, Serve: p.Serve})
	spec.Env = append(spec.Env,
		"NO_PROXY=localhost,127.0.0.1,::1", "no_proxy=localhost,127.0.0.1,::1", "ALL_PROXY=", "all_proxy=", "NODE_USE_ENV_PROXY=1")
}

// tellRefused has the hosts recorded that a proxy has refused. The proxy may be nil.
func (w *Workspace) tellRefused(ctx context.Context, p *proxy.Proxy) (err error) {
	if p != nil && w.config.Refused != nil {
		for _, host := range p.Refused() {
			err = errors.Join(err, w.config.Refused(context.WithoutCancel(ctx), host))
		}
	}
	return err
}
