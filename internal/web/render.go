package web

import (
	"bytes"
	"encoding/json"
	"errors"
	"html/template"
	"net/http"

	"pawl/internal/home"
	"pawl/internal/served"
	"pawl/internal/service"
	"pawl/internal/text"
)

// pages holds each page's templates, with the layout and the parts that all share.
type pages map[string]*template.Template

func parsePages(svc *service.Service) (all pages, err error) {
	all = pages{}
	for _, name := range []string{"overview", "runs", "run", "diff", "loop", "readiness", "error"} {
		if all[name], err = template.New("layout.html").Funcs(functions(svc)).ParseFS(files, "templates/layout.html", "templates/"+name+".html"); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// render returns a part of a page. Nothing in it can be obeyed by a terminal that it is copied to, nor reorder what is around it.
func render[T any](t *template.Template, part string, data T) (string, error) {
	var out bytes.Buffer
	err := t.ExecuteTemplate(&out, part, data)
	return text.StripControl(out.String()), err
}

func writePage[T any](w http.ResponseWriter, t *template.Template, status int, data T) {
	html, err := render(t, "layout.html", data)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write([]byte(html)) // The client has gone.
}

func servePage[T any](s *Server, name string, read func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if data, err := read(r); err != nil {
			s.fail(w, r, statusOf(err), err)
		} else {
			writePage(w, s.pages[name], http.StatusOK, data)
		}
	}
}

func (s *Server) fail(w http.ResponseWriter, r *http.Request, status int, err error) {
	if !isAPI(r) {
		// What was typed is shown again, so that it is not lost.
		writePage(w, s.pages["error"], status, struct{ Title, Cause, Typed string }{http.StatusText(status), err.Error(), r.PostForm.Get("text")})
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"error": err.Error()}) // The client has gone.
}

// statusOf says whose fault an error is.
func statusOf(err error) int {
	if _, ok := errors.AsType[served.NotFoundError](err); ok {
		return http.StatusNotFound
	} else if _, ok := errors.AsType[home.MachineError](err); ok {
		return http.StatusInternalServerError
	}
	return http.StatusBadRequest
}
