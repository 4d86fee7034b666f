// Package web serves the dashboard, and the same data as a JSON API. Its templates, script and styles are embedded in
// the binary.
//
// A request first passes the guard, which checks its host, its origin and its token. A GET request then goes to the
// reader, which fetches the data from the service, and a POST request goes to an action. The renderer turns the result
// into a page or into JSON, and secrets are redacted from that response on its way out.
package web

import (
	"cmp"
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"pawl/internal/service"
)

//go:embed templates static
var files embed.FS

// Options say where the dashboard listens, and who may use it.
type Options struct {
	// Address is the host and port to listen on.
	Address string
	// Token grants access. If it is empty, a random token is generated.
	Token string
	// Hosts lists the host names that are accepted in addition to IP addresses and localhost.
	Hosts []string
}

// Server is a running dashboard.
type Server struct {
	// Link is the URL that opens the dashboard. It contains the token.
	Link string
	// Options are the options in effect.
	Options

	http *http.Server
}

// Listen starts the dashboard. The caller must close the server.
func Listen(ctx context.Context, svc *service.Service, options Options) (*Server, error) {
	render, err := newRenderer(svc.Repos)
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", options.Address)
	if err != nil {
		return nil, fmt.Errorf("the dashboard cannot listen there, so choose another address with --listen, "+
			"like 127.0.0.1:7295: %w", err)
	}
	host, _, _ := net.SplitHostPort(options.Address) // The address is valid, because listening succeeded.
	address := listener.Addr().(*net.TCPAddr)
	port := strconv.Itoa(address.Port)
	options.Token = cmp.Or(options.Token, rand.Text())
	options.Hosts = append(options.Hosts, host)

	access := guard{
		token: options.Token,
		hosts: options.Hosts,
		// The name includes the port, because all ports of a host share their cookies.
		cookieName: "pawl-" + port,
		render:     render,
	}
	server := &http.Server{
		Handler:           redacting(svc.Secrets, access.protect(routes(svc, render))),
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       time.Minute,
	}
	go func() { _ = server.Serve(listener) }() // Serve returns when the server is closed.

	if address.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	link := "http://" + net.JoinHostPort(host, port) + "/?token=" + url.QueryEscape(options.Token)
	return &Server{Link: link, Options: options, http: server}, nil
}

// Close stops the dashboard and closes its connections.
func (s *Server) Close() error { return s.http.Close() }

func routes(svc *service.Service, render *renderer) http.Handler {
	mux := http.NewServeMux()
	static, _ := fs.Sub(files, "static") // The directory is embedded, so this cannot fail.
	mux.Handle("GET /static/", http.StripPrefix("/static/", http.FileServerFS(static)))
	mux.Handle("GET /metrics", svc.Metrics.Handler())
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) {
		if svc.CheckHealth(r.Context()) != nil {
			http.Error(w, "not ok", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})

	// A page asks for this to find out whether it is still signed in.
	mux.HandleFunc("GET /session", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })

	read := reader{
		dashboard: svc.Dashboard, audits: svc.Audits, repos: svc.Repos, proposals: svc.Proposals,
		secrets: svc.Secrets,
	}
	mux.Handle("GET /{$}", servePage(render, "overview", read.overviewPage))
	mux.Handle("GET /runs", servePage(render, "runs", read.runsPage))
	mux.Handle("GET /runs/{id}", servePage(render, "run", read.runPage))
	mux.Handle("GET /runs/{id}/diff", servePage(render, "diff", read.diffPage))
	mux.Handle("GET /runs/{id}/diff.patch", serveText(render, read.writePatch))
	mux.Handle("GET /runs/{id}/report", serveText(render, read.writeReport))
	mux.Handle("GET /runs/{id}/events/{seq}", serveText(render, read.writeEvent))
	mux.Handle("GET /runs/{id}/live", liveRun{read: read, render: render})
	mux.Handle("GET /loops/{repo}/{loop}", servePage(render, "loop", read.loopPage))
	mux.Handle("GET /readiness", redirectToReadiness(svc.Repos, render))
	mux.Handle("GET /readiness/{repo}", servePage(render, "readiness", read.readinessPage))

	mux.Handle("GET /api/overview", serveJSON(read.overview))
	mux.Handle("GET /api/runs", serveJSON(read.runs))
	mux.Handle("GET /api/runs/{id}", serveJSON(read.record))
	mux.Handle("GET /api/runs/{id}/diff", serveJSON(read.diff))
	mux.Handle("GET /api/loops", serveJSON(read.loops))
	mux.Handle("GET /api/loops/{repo}/{loop}", serveJSON(read.loop))
	mux.Handle("GET /api/readiness/{repo}", serveJSON(read.readiness))

	// The pages and the API offer the same actions.
	forms := new(submissions)
	for path, act := range actionsByPath(svc.Actions, svc.Audits) {
		mux.Handle("POST "+path, serveFormAction(render, forms, act))
		mux.Handle("POST /api"+path, serveJSONAction(act))
	}

	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		render.writeError(w, r, http.StatusNotFound, errors.New("there is no such page"))
	})
	return mux
}
