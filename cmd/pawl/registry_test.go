package main

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"pawl/internal/pattern/deps/depstest"
)

// publish is the script command that adds packages and advisories to the fake registry. Its first use starts the
// registry.
func (w *world) publish(ts *testscript.TestScript, _ bool, args []string) {
	if w.registry == nil {
		w.registry = depstest.Start()
		ts.Defer(w.registry.Close)
		// $BYSTANDER is a server on this machine that is not a registry.
		bystander := httptest.NewServer(http.NotFoundHandler())
		ts.Defer(bystander.Close)
		ts.Setenv("BYSTANDER", bystander.Listener.Addr().String())
		// The registry is also the proxy, and refuses any request for a public host.
		for _, entry := range append(w.registry.Env(), "REGISTRY="+w.registry.URL, "HTTPS_PROXY="+w.registry.URL) {
			name, value, _ := strings.Cut(entry, "=")
			ts.Setenv(name, value)
		}
	}
	w.registry.Publish(strings.Join(args, "\n"))
}

// outage is the script command that makes a part of the fake registry answer with an HTTP status.
func (w *world) outage(ts *testscript.TestScript, _ bool, args []string) {
	status, err := strconv.Atoi(args[1])
	ts.Check(err)
	w.registry.Fail(args[0], status, "")
}
