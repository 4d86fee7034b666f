// Package web is the dashboard, and the same data as a JSON API. All that it serves is in the binary.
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
	"time"

	"pawl/internal/service"
)

//go:embed templates static
var files embed.FS

// Options say where the dashboard listens, and who may use it.
type Options struct {
	Address string
	// Token is made up if it is empty.
	Token string
	// Hosts are the names that it answers to, beside addresses and localhost.
	Hosts []string
}

// Server is a running dashboard.
type Server struct {
	// Link opens it, and holds the token.
	Link string

	Options
	service *service.Service
	pages   pages
	cookie  string
	http    *http.Server
}

// Listen starts the dashboard. The caller must close it.
func Listen(ctx context.Context, svc *service.Service, options Options) (*Server, error) {
	options.Token = cmp.Or(options.Token, rand.Text())
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", options.Address)
	if err != nil {
		return nil, fmt.Errorf("the dashboard cannot listen there, so choose another address with --listen, like 127.0.0.1:7295: %w", err)
	}
	host, _, _ := net.SplitHostPort(options.Address) // It has just been listened on.
	address := listener.Addr().(*net.TCPAddr)
	if options.Hosts = append(options.Hosts, host); address.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	// Cookies are shared between the ports of a host.
	s := &Server{Options: options, service: svc, cookie: fmt.Sprint("pawl-", address.Port)}
	s.Link = "http://" + net.JoinHostPort(host, fmt.Sprint(address.Port)) + "/?token=" + url.QueryEscape(s.Token)
	if s.pages, err = parsePages(svc); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	handler := redacting(svc.Secrets, s.guard(s.routes()))
	s.http = &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	go func() { _ = s.http.Serve(listener) }() // It ends with Close.
	return s, nil
}

// Close ends the dashboard and its connections.
func (s *Server) Close() error { return s.http.Close() }

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	static, _ := fs.Sub(files, "static") // It is embedded.
	mux.Handle("GET /static/", http.StripPrefix("/static/", http.FileServerFS(static)))
	mux.Handle("GET /metrics", s.service.Metrics.Handler())
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) {
		if s.service.CheckHealth(r.Context()) != nil {
			http.Error(w, "not ok", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	s.addPages(mux)
	s.addAPI(mux)
	// A page and the API take the same actions.
	for path, act := range s.actions() {
		mux.HandleFunc("POST "+path, s.form(act))
		mux.HandleFunc("POST /api"+path, s.call(act))
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		s.fail(w, r, http.StatusNotFound, errors.New("there is no such page"))
	})
	return mux
}
