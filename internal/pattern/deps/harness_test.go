package deps

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"pawl/internal/pattern"
	"pawl/internal/pattern/deps/depstest"
	"pawl/internal/pattern/deps/registry"
	"pawl/internal/proxy"
	"pawl/internal/run"
	"pawl/internal/toolchain"
)

// repo is a commit's files, and the site of a scan.
type repo map[string]string

type site struct {
	pattern.Site
	files repo
	last  run.Run
}

func (r repo) files() toolchain.Files {
	return toolchain.Files{Paths: slices.Sorted(maps.Keys(r)), Read: func(path string) (string, error) { return r[path], nil }}
}

func (s site) Files(context.Context) (toolchain.Files, error) { return s.files.files(), nil }

func (s site) Last(context.Context) (run.Run, error) { return s.last, nil }

// bench is a sweep whose every source is a server on loopback.
type bench struct {
	Sweep
	*depstest.Server
}

func newBench(tb testing.TB, published string) *bench {
	tb.Helper()
	server := depstest.Start()
	tb.Cleanup(server.Close)
	server.Publish(published)
	env := toolchain.ParseEnv(server.Env())
	b := &bench{Server: server, Sweep: Sweep{
		With: run.PatternOptions{OSV: server.URL + "/osv"}, Now: time.Now().Add(time.Minute), // The registry dates its releases when it is asked.
		Settings: registry.Settings{
			User: env, Shared: maps.Clone(env), Files: map[string]string{toolchain.CargoConfig: server.CargoConfig()}, Guard: new(proxy.Guard),
		},
	}}
	b.own(b.host())
	return b
}

func (b *bench) host() run.Host {
	return run.Host{Name: "127.0.0.1", Port: b.Listener.Addr().(*net.TCPAddr).Port}
}

// own makes a host one of the user's own registries.
func (b *bench) own(host run.Host) {
	b.Settings.Registries = append(b.Settings.Registries, host)
	b.Settings.Guard.Allow(host)
}

// lines gives each finding and each unread source in one line.
func (b *bench) lines(tb testing.TB, files repo) (lines []string) {
	tb.Helper()
	s := b.survey(tb.Context(), files.files())
	for _, u := range s.Unread {
		lines = append(lines, strings.ReplaceAll(fmt.Sprintf("unread %s %v: %s", u.Source, u.Packages, u.Cause), b.Listener.Addr().String(), "HOST"))
	}
	for _, f := range s.Findings {
		words := []string{fmt.Sprintf("%s %s", f.Kind, f.name())}
		for _, a := range f.Advisories {
			words = append(words, fmt.Sprintf("%v %s", a.IDs, a.Severity))
		}
		line := strings.Join(words, " ")
		if f.Indirect {
			line += fmt.Sprint(" through ", f.Through)
		}
		if len(f.Why) > 0 {
			line += ": " + strings.Join(f.Why, "; ")
		}
		lines = append(lines, strings.TrimSuffix(line+" $ "+f.Command, " $ "))
	}
	return lines
}

// expect compares with lines in which … stands for any text.
func (b *bench) expect(t *testing.T, files repo, want ...string) {
	t.Helper()
	got := b.lines(t, files)
	if !slices.EqualFunc(got, want, func(line, pattern string) bool {
		for i, part := range strings.Split(pattern, "…") {
			before, after, found := strings.Cut(line, part)
			if line = after; !found || i == 0 && before != "" {
				return false
			}
		}
		return line == "" || strings.HasSuffix(pattern, "…")
	}) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// npmProject locks packages, each written as "name version", then "peer:NAME@RANGE" or "under:PARENT@RANGE".
func npmProject(packages ...string) repo {
	type entry struct {
		Version      string            `json:"version,omitempty"`
		Dependencies map[string]string `json:"dependencies"`
		Peers        map[string]string `json:"peerDependencies"`
	}
	entries := map[string]entry{"": {Dependencies: map[string]string{}}}
	for _, line := range packages {
		words := strings.Fields(line)
		entries["node_modules/"+words[0]] = entry{words[1], map[string]string{}, map[string]string{}}
		parent, wanted := "", "^"+words[1]
		for _, word := range words[2:] {
			what, rest, _ := strings.Cut(word, ":")
			if name, constraint, _ := strings.Cut(rest, "@"); what == "peer" {
				entries["node_modules/"+words[0]].Peers[name] = constraint
			} else {
				parent, wanted = "node_modules/"+name, constraint
			}
		}
		entries[parent].Dependencies[words[0]] = wanted
	}
	lock, _ := json.Marshal(map[string]map[string]entry{"packages": entries})
	return repo{"package-lock.json": string(lock)}
}
