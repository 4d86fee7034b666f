package offer

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"pawl/internal/ciconfig"
	"pawl/internal/run"
	"pawl/internal/text"
)

// Sidecar is a service that could be a sidecar.
type Sidecar struct {
	Name  string            `json:"name"`
	Run   string            `json:"run"`
	Ready string            `json:"ready"`
	Env   map[string]string `json:"env,omitempty"`
	// Image is the container image that the repository uses for the service.
	Image string `json:"image"`
	// File is where the service was found.
	File string `json:"file"`
	// Used is false if nothing shows that the tests use the service.
	Used bool `json:"used"`
	// Recommended is true if the sidecar can be adopted as it is. Otherwise Reason says why not.
	Recommended bool   `json:"recommended"`
	Reason      string `json:"reason,omitempty"`
}

// Sidecar returns the sidecar that is offered.
func (s Sidecar) Sidecar() run.Sidecar {
	return run.Sidecar{Name: s.Name, Run: s.Run, Ready: s.Ready, Env: s.Env, Timeout: time.Minute}
}

// recipe is how to run a server without a container, with its data in the sandbox's temporary directory.
type recipe struct {
	// lines are the script that starts the server.
	lines []string
	ready string
	// programs must be on PATH.
	programs []string
	// obstacle, if set, says why the server cannot work here as it does in CI.
	obstacle string
}

// serves reports whether one of the project's sidecars stands in for a service.
func (p Project) serves(s ciconfig.Service) bool {
	image, _, _ := strings.Cut(filepath.Base(s.Image), ":")
	return slices.ContainsFunc(p.Sidecars, func(sidecar run.Sidecar) bool {
		all := sidecar.Name + " " + sidecar.Run + " " + sidecar.Ready
		return strings.Contains(all, cmp.Or(string(s.Server), image)) ||
			s.Port != 0 && strings.Contains(all, strconv.Itoa(s.Port))
	})
}

func noSidecarNote(s ciconfig.Service) string {
	return fmt.Sprintf("%s: Pawl has no command for the service %s. If the tests need it, add it to `sidecars`, "+
		"or try "+text.Command("init --assist"),
		text.FirstLine(s.File, 200), text.FirstLine(s.Image, 100))
}

func (p Project) sidecar(name string, s ciconfig.Service) Sidecar {
	var r recipe
	switch s.Server {
	case ciconfig.Redis, ciconfig.Valkey:
		r = p.redis(s)
	case ciconfig.PostgreSQL:
		r = p.postgres(s, `"$TMPDIR/`+name+`"`)
	}
	offer := Sidecar{
		Name: name, Run: strings.Join(r.lines, "\n"), Ready: r.ready, Env: s.Env,
		Image: s.Image, File: s.File, Used: s.Used,
	}
	switch missing := slices.IndexFunc(r.programs, func(name string) bool { return !p.Installed(name) }); {
	case missing >= 0:
		offer.Reason = r.programs[missing] + " is not on PATH"
	case r.obstacle != "":
		offer.Reason = r.obstacle
	case s.Port < 1024:
		offer.Reason = "a sidecar cannot listen on a port below 1024"
	case !s.Used:
		offer.Reason = "the tests are not known to use it"
	default:
		offer.Recommended = true
	}
	return offer
}

// redis uses Redis or Valkey, whichever this machine has, because they speak the same protocol.
func (p Project) redis(s ciconfig.Service) recipe {
	name, other := "redis", "valkey"
	if s.Server == ciconfig.Valkey {
		name, other = other, name
	}
	if !p.Installed(name+"-server") && p.Installed(other+"-server") {
		name = other
	}
	serve := fmt.Sprintf(`%s-server --bind 127.0.0.1 --port %d --save "" --dir "$TMPDIR"`, name, s.Port)
	if s.Password != "" {
		serve += " --requirepass " + quote(s.Password)
	}
	return recipe{
		lines:    []string{serve},
		ready:    fmt.Sprintf("%s-cli -p %d ping", name, s.Port),
		programs: []string{name + "-server", name + "-cli"},
	}
}

// debianPostgres matches the directories in which Debian and Ubuntu keep the server's programs, off PATH.
const debianPostgres = "/usr/lib/postgresql/*/bin"

// postgres trusts every connection, so the tests' password works whatever it is.
func (p Project) postgres(s ciconfig.Service, dir string) recipe {
	user := quote(cmp.Or(s.User, "postgres"))
	r := recipe{
		ready:    fmt.Sprintf("pg_isready -h 127.0.0.1 -p %d -U %s -d postgres", s.Port, user),
		programs: []string{"initdb", "postgres", "pg_isready"},
	}
	if !p.Installed("initdb") {
		r.lines = []string{"for dir in " + debianPostgres + "; do PATH=$dir:$PATH; done"}
		if found, _ := filepath.Glob(debianPostgres + "/initdb"); found != nil { // The pattern is well-formed.
			r.programs = []string{"pg_isready"}
		}
	}
	r.lines = append(r.lines, "initdb -D "+dir+" -U "+user+" --auth=trust --encoding=UTF8 --no-locale --no-sync || exit")
	for _, database := range s.Databases {
		if database != "postgres" {
			create := `CREATE DATABASE "` + strings.ReplaceAll(database, `"`, `""`) + `"`
			r.lines = append(r.lines, "echo "+quote(create)+" | postgres --single -F -D "+dir+" postgres")
		}
	}
	r.lines = append(r.lines, fmt.Sprintf(`exec postgres -F -D %s -h 127.0.0.1 -p %d -k ""`, dir, s.Port))
	if p.AsRoot {
		r.obstacle = "PostgreSQL refuses to run as root, so run Pawl as another user"
	}
	return r
}
