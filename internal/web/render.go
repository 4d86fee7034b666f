package web

import (
	"bytes"
	"encoding/json"
	"errors"
	"html/template"
	"io"
	"net/http"
	"net/url"
	"strings"

	"pawl/internal/home"
	"pawl/internal/run"
	"pawl/internal/served"
	"pawl/internal/service"
	"pawl/internal/text"
)

// layoutTemplate is the template that renders a complete page. It calls the page's "title" and "main" templates.
const layoutTemplate = "layout.html"

// renderer writes pages.
type renderer struct {
	// pages has each page's templates by the page's name.
	pages map[string]*template.Template
}

// newRenderer parses the templates.
func newRenderer(repos *served.Set) (*renderer, error) {
	funcs := templateFuncs(repos)
	pages := map[string]*template.Template{}
	for _, name := range []string{"overview", "runs", "run", "diff", "loop", "readiness", "bench", "goal", "error"} {
		paths := []string{"templates/" + layoutTemplate, "templates/shared.html", "templates/" + name + ".html"}
		if name == "run" {
			paths = append(paths, "templates/decision.html", "templates/evidence.html", "templates/entries.html")
		}
		if name == "run" || name == "diff" {
			paths = append(paths, "templates/change.html")
		}
		page, err := template.New(layoutTemplate).Funcs(funcs).ParseFS(files, paths...)
		if err != nil {
			return nil, err
		}
		pages[name] = page
	}
	return &renderer{pages: pages}, nil
}

// execute returns the HTML of one of a page's templates. It removes control characters, which could affect a terminal
// that the text is pasted into, or reorder the text around them.
func execute[T any](page *template.Template, name string, data T) (string, error) {
	var html strings.Builder
	err := page.ExecuteTemplate(&html, name, data)
	return text.StripControl(html.String()), err
}

func writePage[T any](w http.ResponseWriter, page *template.Template, status int, data T) {
	html, err := execute(page, layoutTemplate, data)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write([]byte(html)) // An error means that the client has disconnected.
}

// servePage returns a handler that renders the named page with the data that read returns.
func servePage[T any](render *renderer, name string, read func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		data, err := read(r)
		if err != nil {
			render.writeError(w, r, statusOf(err), err)
			return
		}
		writePage(w, render.pages[name], http.StatusOK, data)
	}
}

// serveText returns a handler that responds with the plain text that write writes.
func serveText(render *renderer, write func(*http.Request, io.Writer) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var body bytes.Buffer // Secrets are redacted from each write separately.
		if err := write(r, &body); err != nil {
			render.writeError(w, r, statusOf(err), err)
			return
		}
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = w.Write(body.Bytes()) // An error means that the client has disconnected.
	}
}

// serveJSON returns a handler that responds with the JSON of the value that read returns.
func serveJSON[T any](read func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		value, err := read(r)
		if err != nil {
			writeJSONError(w, statusOf(err), err)
			return
		}
		writeJSON(w, http.StatusOK, value)
	}
}

func writeJSON[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // An error means that the client has disconnected.
}

func writeJSONError(w http.ResponseWriter, status int, err error) {
	writeJSON(w, status, map[string]string{"error": err.Error()})
}

// errorPage is the data of error.html.
type errorPage struct {
	Title string
	Cause string
	// Typed is the text that the user submitted. The page repeats it so that it is not lost.
	Typed string
	// Back is the path of the page that the user came from, if that is known.
	Back string
}

// writeError responds with an error: as JSON to a request for the API, and otherwise as a page.
func (render *renderer) writeError(w http.ResponseWriter, r *http.Request, status int, err error) {
	if isAPI(r) {
		writeJSONError(w, status, err)
		return
	}
	page := errorPage{Title: http.StatusText(status), Cause: err.Error(), Typed: r.PostForm.Get("text")}
	// A browser would take a path with several leading slashes for the URL of another host.
	if from, err := url.Parse(r.Referer()); err == nil && from.Host == r.Host && !strings.HasPrefix(from.Path, "//") {
		page.Back = from.RequestURI()
	}
	writePage(w, render.pages["error"], status, page)
}

// statusOf returns the HTTP status for an error. An error of no particular type counts as a mistake in the request.
func statusOf(err error) int {
	if _, ok := errors.AsType[served.NotFoundError](err); ok {
		return http.StatusNotFound
	}
	switch {
	case errors.Is(err, run.ErrMovedOn):
		return http.StatusConflict
	case errors.Is(err, errGoalTooLarge):
		return http.StatusRequestEntityTooLarge
	case errors.Is(err, service.ErrQueueFull):
		return http.StatusTooManyRequests
	}
	if _, ok := errors.AsType[home.MachineError](err); ok {
		return http.StatusInternalServerError
	}
	return http.StatusBadRequest
}
