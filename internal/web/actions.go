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
	"pawl/internal/service"
)

// An action carries out a POST request.
type action func(*http.Request, actionInput) (actionResult, error)

// actionInput is the body of a POST request, which is either a form or JSON. Each action uses only some fields.
type actionInput struct {
	Text   string      `json:"text"`
	Step   json.Number `json:"step"`
	Budget json.Number `json:"budget_usd"`
	Force  bool        `json:"force"`
	// Wait, if set, is the state that the action is meant for.
	Wait run.Wait `json:"wait"`
}

// actionResult is the result of a successful action.
type actionResult struct {
	// Run is the run that the action started or affected, if any.
	Run run.ID `json:"run,omitempty"`
	// nextPage is the path to which a browser is redirected.
	nextPage string
}

func runResult(id run.ID) actionResult { return actionResult{Run: id, nextPage: "/runs/" + string(id)} }

func loopPath(repo, loop string) string {
	return "/loops/" + url.PathEscape(repo) + "/" + url.PathEscape(loop)
}

func readinessPath(repo string) string { return "/readiness/" + url.PathEscape(repo) }

// actionsByPath returns every action by its path pattern. The API has the same paths below /api.
func actionsByPath(actions *service.Actions, audits *service.Audits) map[string]action {
	return map[string]action{
		"/pause":                       pauseAll(actions, true),
		"/unpause":                     pauseAll(actions, false),
		"/loops/{repo}/{loop}/pause":   pauseLoop(actions, true),
		"/loops/{repo}/{loop}/unpause": pauseLoop(actions, false),
		"/loops/{repo}/{loop}/run":     runLoop(actions),
		"/loops/{repo}/{loop}/dismiss": dismissLoop(actions),
		"/runs/{id}/stop":              stopRun(actions),
		"/runs/{id}/dismiss":           dismissRun(actions),
		"/runs/{id}/answer":            continueRun(actions, intervention.Answer),
		"/runs/{id}/approve":           continueRun(actions, intervention.Approve),
		"/runs/{id}/reject":            continueRun(actions, intervention.Reject),
		"/runs/{id}/resume":            continueRun(actions, intervention.Resume),
		"/runs/{id}/rewind":            continueRun(actions, intervention.Rewind),
		"/readiness/{repo}/audit":      startAudit(audits),
	}
}

func loopTarget(r *http.Request, in actionInput) service.LoopTarget {
	return service.LoopTarget{Repo: r.PathValue("repo"), Loop: r.PathValue("loop"), Wait: in.Wait}
}

func pauseAll(actions *service.Actions, paused bool) action {
	return func(r *http.Request, _ actionInput) (actionResult, error) {
		return actionResult{nextPage: "/"}, actions.SetPaused(r.Context(), service.LoopTarget{}, paused)
	}
}

func pauseLoop(actions *service.Actions, paused bool) action {
	return func(r *http.Request, in actionInput) (actionResult, error) {
		target := loopTarget(r, in)
		return actionResult{nextPage: loopPath(target.Repo, target.Loop)}, actions.SetPaused(r.Context(), target, paused)
	}
}

func runLoop(actions *service.Actions) action {
	return func(r *http.Request, in actionInput) (actionResult, error) {
		id, err := actions.RunNow(r.Context(), loopTarget(r, in), in.Force)
		return runResult(id), err
	}
}

func dismissLoop(actions *service.Actions) action {
	return func(r *http.Request, in actionInput) (actionResult, error) {
		return actionResult{nextPage: "/"}, actions.DismissLoop(r.Context(), loopTarget(r, in))
	}
}

func stopRun(actions *service.Actions) action {
	return func(r *http.Request, in actionInput) (actionResult, error) {
		id := runID(r)
		return runResult(id), actions.Stop(r.Context(), id, in.Wait)
	}
}

func dismissRun(actions *service.Actions) action {
	return func(r *http.Request, in actionInput) (actionResult, error) {
		id := runID(r)
		return actionResult{Run: id, nextPage: "/"}, actions.Dismiss(r.Context(), id, in.Wait)
	}
}

func continueRun(actions *service.Actions, command intervention.Command) action {
	return func(r *http.Request, in actionInput) (actionResult, error) {
		command := command
		if command == intervention.Resume && in.Text != "" && !isAPI(r) {
			command = intervention.Answer // The page has one button to resume, with or without a hint.
		}
		if in.Text != "" && !isAPI(r) && (command == intervention.Approve || command == intervention.Reject) {
			return actionResult{}, errors.New("nothing was done, because only the first button sends your text: " +
				"use that button, or leave the field empty")
		}
		continuation, err := in.continuation(runID(r), command)
		if err != nil {
			return actionResult{}, err
		}
		id, err := actions.Continue(r.Context(), continuation)
		return runResult(id), err
	}
}

func startAudit(audits *service.Audits) action {
	return func(r *http.Request, _ actionInput) (actionResult, error) {
		repo := r.PathValue("repo")
		return actionResult{nextPage: readinessPath(repo)}, audits.Start(repo)
	}
}

// continuation checks the input of a command, and returns the request to continue a run with that command.
func (in actionInput) continuation(id run.ID, command intervention.Command) (job.Continuation, error) {
	if in.Text != "" && command != intervention.Answer && command != intervention.Rewind {
		return job.Continuation{}, fmt.Errorf("%s accepts no `text`: to send a message, use answer", command)
	}
	// Browsers submit line breaks as CRLF.
	c := job.Continuation{Run: id, Command: command, Wait: in.Wait, Text: strings.ReplaceAll(in.Text, "\r\n", "\n")}
	if command == intervention.Rewind {
		step, err := strconv.Atoi(string(in.Step))
		if err != nil {
			return job.Continuation{}, errors.New("a rewind needs the number of a `step`")
		}
		c.Step = step
	}
	if in.Budget != "" {
		budget, err := run.ParseMoney(string(in.Budget))
		if err != nil {
			return job.Continuation{}, err
		}
		c.Budget = &budget
	}
	return c, nil
}

// serveFormAction returns a handler that carries out an action for a form, and then redirects the browser.
func serveFormAction(render *renderer, forms *submissions, act action) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := r.ParseForm(); err != nil {
			render.writeError(w, r, http.StatusBadRequest, err)
			return
		}
		result, err := forms.do(r, func(r *http.Request) (actionResult, error) {
			return act(r, actionInput{
				Text:   strings.TrimSpace(r.PostForm.Get("text")),
				Step:   json.Number(r.PostForm.Get("step")),
				Budget: json.Number(r.PostForm.Get("budget_usd")),
				Force:  r.PostForm.Get("force") != "",
				Wait:   run.Wait(r.PostForm.Get("wait")),
			})
		})
		if err != nil {
			render.writeError(w, r, statusOf(err), err)
			return
		}
		http.Redirect(w, r, result.nextPage, http.StatusSeeOther)
	}
}

// serveJSONAction returns a handler that carries out an action for the API. The request's body may be empty.
func serveJSONAction(act action) http.HandlerFunc {
	return serveJSON(func(r *http.Request) (actionResult, error) {
		var in actionInput
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&in); err != nil && !errors.Is(err, io.EOF) {
			return actionResult{}, fmt.Errorf(
				"the body must be a JSON object with any of text, step, budget_usd, force and wait: %w", err)
		}
		return act(r, in)
	})
}
