package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"pawl/internal/intervention"
	"pawl/internal/job"
	"pawl/internal/run"
)

// input is what any action may be given, as a form or as JSON.
type input struct {
	Text   string      `json:"text"`
	Step   json.Number `json:"step"`
	Budget json.Number `json:"budget_usd"`
	Force  bool        `json:"force"`
}

// result is the run that an action has led to, if any, and the page to go on to.
type result struct {
	Run  run.ID `json:"run,omitempty"`
	page string
}

type action func(*http.Request, input) (result, error)

func loopPath(repo, loop string) string {
	return "/loops/" + url.PathEscape(repo) + "/" + url.PathEscape(loop)
}

func ran(id run.ID, err error) (result, error) { return result{id, "/runs/" + string(id)}, err }

func (s *Server) actions() map[string]action {
	all := map[string]action{
		"/runs/{id}/stop": func(r *http.Request, _ input) (result, error) {
			id := run.ID(r.PathValue("id"))
			return ran(id, s.service.Actions.Stop(r.Context(), id))
		},
		"/loops/{repo}/{loop}/run": func(r *http.Request, in input) (result, error) {
			return ran(s.service.Actions.RunNow(r.PathValue("repo"), r.PathValue("loop"), in.Force))
		},
		"/readiness/{repo}/audit": func(r *http.Request, _ input) (result, error) {
			return result{page: "/readiness/" + url.PathEscape(r.PathValue("repo"))}, s.service.Audits.Start(r.PathValue("repo"))
		},
	}
	for _, move := range []intervention.Command{intervention.Answer, intervention.Approve, intervention.Reject, intervention.Resume, intervention.Rewind} {
		all["/runs/{id}/"+string(move)] = func(r *http.Request, in input) (result, error) {
			c, err := in.continuation(run.ID(r.PathValue("id")), move)
			if err != nil {
				return result{}, err
			}
			return ran(s.service.Actions.Continue(r.Context(), c))
		}
	}
	for name, paused := range map[string]bool{"pause": true, "unpause": false} {
		all["/"+name] = func(r *http.Request, _ input) (result, error) {
			return result{page: "/"}, s.service.Actions.SetPaused(r.Context(), "", "", paused)
		}
		all["/loops/{repo}/{loop}/"+name] = func(r *http.Request, _ input) (result, error) {
			repo, loop := r.PathValue("repo"), r.PathValue("loop")
			return result{page: loopPath(repo, loop)}, s.service.Actions.SetPaused(r.Context(), repo, loop, paused)
		}
	}
	return all
}

func (in input) continuation(id run.ID, move intervention.Command) (c job.Continuation, err error) {
	c = job.Continuation{Run: id, Command: move}
	if move == intervention.Answer || move == intervention.Rewind {
		c.Text = strings.ReplaceAll(in.Text, "\r\n", "\n")
	} else if in.Text != "" {
		return c, fmt.Errorf("%s takes no `text`: to say more, answer", move)
	}
	if move == intervention.Rewind {
		if c.Step, err = strconv.Atoi(string(in.Step)); err != nil {
			return c, errors.New("a rewind needs the number of a `step`")
		}
	}
	if in.Budget != "" {
		c.Budget = new(run.Money)
		*c.Budget, err = run.ParseMoney(string(in.Budget))
	}
	return c, err
}

func (s *Server) form(act action) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var done result
		err := r.ParseForm()
		if field := r.PostForm.Get; err == nil {
			done, err = act(r, input{Text: field("text"), Step: json.Number(field("step")), Budget: json.Number(field("budget_usd")), Force: field("force") != ""})
		}
		if err != nil {
			s.fail(w, r, statusOf(err), err)
			return
		}
		http.Redirect(w, r, done.page, http.StatusSeeOther)
	}
}

func (s *Server) call(act action) http.HandlerFunc {
	return serveJSON(s, func(r *http.Request) (result, error) {
		var in input
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&in); err != nil && !errors.Is(err, io.EOF) {
			return result{}, fmt.Errorf("the body is JSON with any of text, step, budget_usd and force: %w", err)
		}
		return act(r, in)
	})
}
