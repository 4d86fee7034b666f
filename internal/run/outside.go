package run

import (
	"encoding/json"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"
)

// Agent is an outside program that does a run's work. It has no name where that is the built-in agent's.
type Agent struct {
	Name string `json:"name"`
	// CLI names one that Pawl knows. Otherwise Command is a shell command.
	CLI     string `json:"cli,omitempty"`
	Command string `json:"command,omitempty"`
	// Idle is how long it may be silent.
	Idle time.Duration `json:"idle_ns,omitempty"`

	// Unmetered means that it is on its own login, which is in the files Login, under the home folder, or in the variables Env.
	Unmetered  bool     `json:"unmetered,omitempty"`
	RunsPerDay int      `json:"runs_per_day,omitempty"`
	Login      []string `json:"login,omitempty"`
	Env        []string `json:"env,omitempty"`
	// Hosts are those that it needs for that.
	Hosts []Host `json:"hosts,omitempty"`
}

// Host is one that commands may reach.
type Host struct {
	// Name is an address, or a name, which may start with "*." for all below it.
	Name string `json:"name"`
	// Port is zero for any.
	Port int `json:"port,omitempty"`
	// Private means that the name may lead to a private address.
	Private bool `json:"private,omitempty"`
}

// Covers reports whether a connection is to this host.
func (h Host) Covers(name string, port int) bool {
	below, wild := strings.CutPrefix(h.Name, "*")
	return (h.Port == 0 || h.Port == port) && (name == h.Name || wild && strings.HasSuffix(name, below))
}

// Loopback reports whether the host is this machine.
func (h Host) Loopback() bool {
	ip, _ := netip.ParseAddr(h.Name)
	return ip.IsLoopback() || h.Name == "localhost"
}

func (h Host) String() string {
	if h.Port == 0 {
		return h.Name
	}
	return net.JoinHostPort(h.Name, strconv.Itoa(h.Port))
}

// MarshalJSON gives an unmetered run no cost, as that is not known. What its judges were billed is apart.
func (r Run) MarshalJSON() ([]byte, error) {
	type fields Run
	if !r.Unmetered {
		return json.Marshal(fields(r))
	}
	return json.Marshal(struct {
		fields
		Cost    *Money `json:"cost_usd"`
		Metered Money  `json:"metered_usd"`
	}{fields: fields(r), Metered: r.Cost})
}

// Spend says in a few words what the run has cost.
func (r Run) Spend() string {
	amount := r.Cost.String()
	if r.Estimated {
		amount = "at most " + amount
	}
	switch {
	case !r.Unmetered:
		return amount
	case r.Cost == 0:
		return "unmetered"
	default:
		return "unmetered, and " + amount + " for judges"
	}
}
