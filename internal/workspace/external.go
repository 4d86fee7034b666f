package workspace

import (
	"context"
	"errors"
	"net"

	"pawl/internal/run"
)

// ExternalAccess is what an external agent gets in a workspace, in addition to what every command gets.
type ExternalAccess struct {
	// Readable are the paths at which the agent's program is installed.
	Readable []string
	// Hosts are further hosts that the agent can reach. They must come from the user's own configuration.
	Hosts []run.Host
	// Files holds the content of files for the home directory, by path.
	Files map[string]string
	// Gateway, if set, serves a port that is forwarded into the sandbox.
	Gateway func(net.Listener)
}

// BeginExternal restarts the sandbox for an external agent. It returns the URL of the agent's gateway, if there is one.
func (w *Workspace) BeginExternal(ctx context.Context, agent ExternalAccess) (string, error) {
	w.sandbox.setExternal(agent)
	if err := errors.Join(w.dir.linkHome(), w.sandbox.open()); err != nil {
		return "", err
	}
	if err := writeFilesInside(w.Home(), agent.Files); err != nil {
		return "", err
	}
	if agent.Gateway == nil {
		return "", nil
	}
	return w.sandbox.gatewayURL(ctx)
}

// EndExternal stops everything that an external agent has started, and ends its access. It removes the named files from
// the home directory, and returns the content of those that were still there.
func (w *Workspace) EndExternal(names []string) (map[string]string, error) {
	w.sandbox.setExternal(ExternalAccess{})
	return w.dir.home().take(names)
}
