// Package depstest serves package registries and OSV's API on loopback, faithfully enough for the real package
// managers.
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

// release is a release or an advisory, as given to [Server.Publish].
type release struct {
	kind, name, version string
	attributes          map[string][]string
}

// key identifies a package in one registry, or an advisory.
type key struct{ kind, name string }

func (r release) get(name string) string { return strings.Join(r.attributes[name], "\n") }

func (r release) has(name string) bool { return r.attributes[name] != nil }

// time returns when the release was published, which is a year ago by default. It returns "" if the age is not a
// number.
func (r release) time() string {
	days, err := strconv.Atoi(cmp.Or(r.get("age"), "365"))
	if err != nil {
		return ""
	}
	return time.Now().AddDate(0, 0, -days).UTC().Format(time.RFC3339)
}

// Server serves the registries under /go, /npm, /pypi, /cargo and /maven, and OSV's API under /osv.
type Server struct {
	*httptest.Server

	mu       sync.Mutex
	releases map[key][]release
	failures map[string]failure
	requests []*http.Request
}

type failure struct {
	status int
	body   string
}

// Start starts an empty server. The caller must close it.
func Start() *Server {
	s := &Server{releases: map[key][]release{}, failures: map[string]failure{}}
	s.Server = httptest.NewServer(http.HandlerFunc(s.serve))
	return s
}

// Env returns the environment variables that send the package managers to the server.
func (s *Server) Env() []string {
	return []string{
		"GOPROXY=" + s.URL + "/go",
		"GOSUMDB=off",
		"npm_config_registry=" + s.URL + "/npm/",
		"PIP_INDEX_URL=" + s.URL + "/pypi",
	}
}

// CargoConfig returns a settings file that sends Cargo to the server. Cargo has no environment variable for that.
func (s *Server) CargoConfig() string {
	const config = "[source.crates-io]\nreplace-with = 'mirror'\n[source.mirror]\nregistry = 'sparse+%s/cargo/'\n"
	return fmt.Sprintf(config, s.URL)
}

// MavenSettings returns a settings.xml that makes the server the mirror of Maven Central.
func (s *Server) MavenSettings() string {
	const mirror = "<mirror><id>mirror</id><mirrorOf>central</mirrorOf><url>%s/maven</url></mirror>"
	return fmt.Sprintf("<settings><mirrors>"+mirror+"</mirrors></settings>", s.URL)
}

// Publish adds releases and advisories, one on each line:
//
//	KIND NAME VERSION [floor=V] [withdrawn=WHY] [age=DAYS] [peer=NAME@RANGE] [latest] [code=TEXT] [mod=LINE]
//		[dep=NAME@RANGE] [file=PATH:TEXT] [tarball=URL]
//	osv ID ECOSYSTEM/NAME [introduced=V] [fixed=V] [last=V] [severity=WORD] [cvss=VECTOR] [alias=ID] [withdrawn]
//		[symbol=PACKAGE:FUNCTION]
//
// KIND is go, npm, pypi, cargo or maven. The attribute floor is the minimum version of the language.
// A Maven release is named GROUP:ARTIFACT, and the attribute pom adds elements to its POM.
// The attribute dep adds a dependency, except for Go and Maven. The attribute file adds a file to the archive,
// and \n in it stands for a new line. The attribute tarball replaces the URL of an npm release's archive.
// In a value, a plus sign stands for a space.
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
		keys := []key{{r.kind, r.name}}
		if r.kind == "osv" {
			keys = append(keys, key{"affected", r.version})
		}
		for _, k := range keys {
			s.releases[k] = append(s.releases[k], r)
		}
	}
}

// Fail makes the server give the same response for every path with a prefix. Status 0 restores the normal responses.
func (s *Server) Fail(prefix string, status int, body string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures[prefix] = failure{status, body}
}

// Requests returns the requests that the server has received.
func (s *Server) Requests() []*http.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, r)
	for prefix, f := range s.failures {
		if f.status != 0 && strings.HasPrefix(r.URL.Path, prefix) {
			http.Error(w, f.body, f.status)
			return
		}
	}
	kind, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	var body []byte
	switch kind {
	case "go":
		body = s.serveGo(rest)
	case "npm":
		body = s.serveNPM(rest)
	case "pypi":
		body = s.servePyPI(w.Header(), r, rest)
	case "cargo":
		body = s.serveCargo(rest)
	case "maven":
		body = s.serveMaven(w.Header(), rest)
	case "osv":
		body = s.serveOSV(r, rest)
	}
	if body == nil {
		w.WriteHeader(http.StatusNotFound)
	}
	_, _ = w.Write(body) // The client may have disconnected.
}
