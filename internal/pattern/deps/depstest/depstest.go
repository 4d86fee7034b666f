// Package depstest serves the four registries and OSV's API on loopback, well enough for their real tools.
package depstest

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// release is one line of what a server has:
//
//	KIND NAME VERSION [floor=V] [withdrawn=WHY] [age=DAYS] [peer=NAME@RANGE] [latest] [code=TEXT] [mod=LINE]
//	osv ID ECOSYSTEM/NAME [introduced=V] [fixed=V] [last=V] [severity=WORD] [cvss=VECTOR] [alias=ID] [withdrawn]
//
// KIND is go, npm, pypi or cargo. In a value, a plus sign is a space.
type release struct {
	kind, name, version string
	attributes          map[string][]string
}

func (r release) get(name string) string { return strings.Join(r.attributes[name], "\n") }

func (r release) has(name string) bool { return r.attributes[name] != nil }

// time is a year ago, unless the release has an age. That may be "unknown".
func (r release) time() string {
	days, err := strconv.Atoi(cmp.Or(r.get("age"), "365"))
	if err != nil {
		return ""
	}
	return time.Now().AddDate(0, 0, -days).UTC().Format(time.RFC3339)
}

// Server has each registry under /go, /npm, /pypi and /cargo, and OSV under /osv.
type Server struct {
	*httptest.Server

	mu       sync.Mutex
	releases map[[2]string][]release
	faults   map[string]fault
	requests []*http.Request
}

type fault struct {
	status int
	body   string
}

// Start returns a server that has nothing. The caller must close it.
func Start() *Server {
	s := &Server{releases: map[[2]string][]release{}, faults: map[string]fault{}}
	s.Server = httptest.NewServer(http.HandlerFunc(s.serve))
	return s
}

// Env holds the settings that send every tool to the server.
func (s *Server) Env() []string {
	return []string{"GOPROXY=" + s.URL + "/go", "GOSUMDB=off", "npm_config_registry=" + s.URL + "/npm/", "PIP_INDEX_URL=" + s.URL + "/pypi"}
}

// CargoConfig is that setting for Cargo, which takes it only from a file.
func (s *Server) CargoConfig() string {
	return fmt.Sprintf("[source.crates-io]\nreplace-with = 'mirror'\n[source.mirror]\nregistry = 'sparse+%s/cargo/'\n", s.URL)
}

// Publish adds releases and advisories, one on each line.
func (s *Server) Publish(lines string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for line := range strings.Lines(lines) {
		words := strings.Fields(line)
		if len(words) == 0 {
			continue
		}
		r := release{kind: words[0], name: words[1], version: words[2], attributes: map[string][]string{}}
		for _, word := range words[3:] {
			name, value, _ := strings.Cut(word, "=")
			r.attributes[name] = append(r.attributes[name], strings.ReplaceAll(value, "+", " "))
		}
		keys := [][2]string{{r.kind, r.name}}
		if r.kind == "osv" {
			keys = append(keys, [2]string{"affected", r.version})
		}
		for _, key := range keys {
			s.releases[key] = append(s.releases[key], r)
		}
	}
}

// Fail has the server give one answer to every path under a prefix. Status 0 ends that.
func (s *Server) Fail(prefix string, status int, body string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults[prefix] = fault{status, body}
}

// Requests returns what the server has been asked.
func (s *Server) Requests() []*http.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, r)
	for prefix, f := range s.faults {
		if f.status != 0 && strings.HasPrefix(r.URL.Path, prefix) {
			http.Error(w, f.body, f.status)
			return
		}
	}
	kind, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	answer := map[string]func(*http.Request, string) []byte{"go": s.goProxy, "npm": s.npm, "pypi": s.pypi, "cargo": s.cargo, "osv": s.osv}[kind]
	var body []byte
	if answer != nil {
		body = answer(r, rest)
	}
	if body == nil {
		w.WriteHeader(http.StatusNotFound)
	}
	_, _ = w.Write(body) // A client may have gone.
}
