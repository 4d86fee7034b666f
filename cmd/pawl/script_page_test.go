package main

import (
	"context"
	"html"
	"io"
	"log/slog"
	"net/http"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"pawl/internal/home"
	"pawl/internal/service"
	"pawl/internal/testenv"
	"pawl/internal/web"
)

var (
	htmlTag  = regexp.MustCompile(`<[^>]*>`)
	blockEnd = regexp.MustCompile(`</(dt|dd|li|td|th|div|summary)>`)
)

// page prints the text of a page of the dashboard on one line, or gives `json` the answer of the API. REPO in the path
// stands for the repository's name. The service has no scheduler, so that looking at a page starts no run.
func (w *world) page(ts *testscript.TestScript, _ bool, args []string) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	environ := testenv.Env()
	for _, name := range []string{"HOME", "PAWL_HOME", "PATH", "MOCK_KEY", "FORGE_TOKEN"} {
		environ = append(environ, name+"="+ts.Getenv(name))
	}
	session, err := home.NewSession(ts.MkAbs("."), environ, nil)
	ts.Check(err)
	defer session.Close()
	svc, err := service.New(ctx, session, service.Options{Dirs: []string{"."}, Log: slog.New(slog.DiscardHandler)})
	ts.Check(err)
	defer svc.Close()
	server, err := web.Listen(ctx, svc, web.Options{Address: "127.0.0.1:0", Token: dashboardToken})
	ts.Check(err)
	defer server.Close()

	base, _, _ := strings.Cut(server.Link, "/?")
	path := strings.ReplaceAll(args[0], "REPO", svc.Repos.All()[0].Name)
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, base+path, nil)
	ts.Check(err)
	req.Header.Set("Authorization", "Bearer "+dashboardToken)
	resp, err := http.DefaultTransport.RoundTrip(req)
	ts.Check(err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != http.StatusOK {
		ts.Fatalf("%s: %s, %v: %s", path, resp.Status, err, body)
	}
	if strings.HasPrefix(path, "/api/") {
		w.result = string(body)
		return
	}
	separated := blockEnd.ReplaceAllString(string(body), " ")
	words := strings.Fields(html.UnescapeString(htmlTag.ReplaceAllString(separated, "")))
	_, err = io.WriteString(ts.Stdout(), strings.Join(words, " ")+"\n")
	ts.Check(err)
}
