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
	"crypto/tls"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"pawl/internal/service"
)

//go:embed templates static openapi.yaml
var files embed.FS

// Options say where the dashboard listens, and who may use it.
type Options struct {
	// Address is the host and port to listen on.
	Address string
	// Token grants access. If it is empty, a random token is generated.
	Token string
	// Hosts lists the host names that are accepted in addition to IP addresses and localhost.
	Hosts []string
	// CertFile and KeyFile, if set, are the PEM files of the certificate with which the dashboard serves HTTPS.
	CertFile, KeyFile string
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
	tlsConfig, certifiedHosts, err := newTLSConfig(options.CertFile, options.KeyFile)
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
	options.Hosts = slices.Concat(options.Hosts, certifiedHosts, []string{host})
	scheme := "http"
	if tlsConfig != nil {
		listener, scheme = tls.NewListener(listener, tlsConfig), "https"
	} else if !address.IP.IsLoopback() {
		svc.Log.Warn("the dashboard serves plain HTTP beyond this machine, so its token can be overheard: "+
			"give --tls-cert and --tls-key, or let only a proxy that adds TLS reach it", "address", address.String())
	}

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
		ErrorLog:          slog.NewLogLogger(svc.Log.Handler(), slog.LevelDebug),
	}
	go func() { _ = server.Serve(listener) }() // Serve returns when the server is closed.

	if address.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	if len(certifiedHosts) > 0 && address.IP.IsUnspecified() {
		host = certifiedHosts[0]
	}
	link := scheme + "://" + net.JoinHostPort(host, port) + "/?token=" + url.QueryEscape(options.Token)
	return &Server{Link: link, Options: options, http: server}, nil
}

// Close stops the dashboard and closes its connections.
func (s *Server) Close() error { return s.http.Close() }

func routes(svc *service.Service, render *renderer) http.Handler {
	mux := http.NewServeMux()
	static, _ := fs.Sub(files, "static") // The directory is embedded, so this cannot fail.
	mux.Handle("GET /static/", http.StripPrefix("/static/", http.FileServerFS(static)))
	mux.Handle("GET /metrics", svc.Metrics.Handler())
	mux.Handle("GET /healthz", Health(svc.CheckHealth))
	if h := svc.Dashboard.Home; h.InFleet() {
		// This is apart from /healthz, because a restart of the dashboard does not bring a worker back.
		mux.Handle("GET /healthz/fleet", Health(func(ctx context.Context) error {
			troubles, err := h.Fleet.Troubles(ctx, svc.Runner.Ledger)
			if len(troubles) > 0 {
				return errors.New(troubles[0].Title)
			}
			return err
		}))
	}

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
	mux.Handle("GET /bench", redirectToFirstRepo(svc.Repos, render, benchPath))
	mux.Handle("GET /bench/{repo}", servePage(render, "bench", read.benchPage))
	mux.Handle("GET /readiness", redirectToFirstRepo(svc.Repos, render, readinessPath))
	mux.Handle("GET /readiness/{repo}", servePage(render, "readiness", read.readinessPage))

	mux.Handle("GET /goals/new", servePage(render, "goal", read.goalPage))

	forms := new(submissions)
	for path, act := range actionsByPath(svc.Actions, svc.Audits) {
		mux.Handle("POST "+path, serveFormAction(render, forms, act))
	}
	mux.Handle("POST /goals", serveGoalForm(render, read, svc.Goals))
	for pattern, handler := range apiRoutes(svc, read, render) {
		mux.Handle(pattern, handler)
	}

	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		render.writeError(w, r, http.StatusNotFound, errors.New("there is no such page"))
	})
	return mux
}

// Health answers whether a check passes. It never says why not, because it needs no token.
func Health(check func(context.Context) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if check(r.Context()) != nil {
			http.Error(w, "not ok", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
}
