package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"pawl/internal/job"
	"pawl/internal/run"
	"pawl/internal/served"
	"pawl/internal/service"
)

// errGoalTooLarge says that the body of a goal's request is past [maxBodySize].
var errGoalTooLarge = fmt.Errorf("a goal may have at most %d KiB: commit long material, and refer to it",
	maxBodySize>>10)

// explainBodyError returns the error for a goal's body that could not be read.
func explainBodyError(err error) error {
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return errGoalTooLarge
	}
	return fmt.Errorf("the body must have repo and text, and may have branch, budget_usd, model, gates and pr: %w", err)
}

// serveGoal returns the handler that accepts a goal for the API.
func serveGoal(goals *service.Goals) http.HandlerFunc {
	return serveJSON(func(r *http.Request) (job.Accepted, error) {
		if r.ContentLength > maxBodySize {
			return job.Accepted{}, errGoalTooLarge
		}
		var goal job.Goal
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&goal); err != nil {
			return job.Accepted{}, explainBodyError(err)
		}
		if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
			return job.Accepted{}, errors.New("the body must be a single JSON object")
		}
		return goals.Accept(r.Context(), goal, r.Header.Get("Idempotency-Key"))
	})
}

// goalPage is the data of goal.html.
type goalPage struct {
	Repos      []served.Repo
	DefaultCap run.Money
	// Form has what the user has entered, and Error says why that was refused.
	Form  url.Values
	Error string
}

func (read reader) goalPage(r *http.Request) (goalPage, error) {
	return goalPage{Repos: read.repos.All(), DefaultCap: job.DefaultCap, Form: r.PostForm}, nil
}

// serveGoalForm returns the handler that accepts a goal from the form. After a mistake it shows the form again.
func serveGoalForm(render *renderer, read reader, goals *service.Goals) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		goal, err := parseGoalForm(r)
		var accepted job.Accepted
		if err == nil {
			accepted, err = goals.Accept(r.Context(), goal, r.PostForm.Get("once"))
		}
		if err != nil {
			page, _ := read.goalPage(r) // It reads nothing that can fail.
			page.Error = err.Error()
			writePage(w, render.pages["goal"], statusOf(err), page)
			return
		}
		http.Redirect(w, r, runResult(accepted.Run).nextPage, http.StatusSeeOther)
	}
}

func parseGoalForm(r *http.Request) (job.Goal, error) {
	if err := r.ParseForm(); err != nil {
		return job.Goal{}, explainBodyError(err)
	}
	// Browsers submit line breaks as CRLF.
	field := func(name string) string {
		return strings.TrimSpace(strings.ReplaceAll(r.PostForm.Get(name), "\r\n", "\n"))
	}
	goal := job.Goal{
		Repo: field("repo"), Text: field("text"), Branch: field("branch"), Model: field("model"), PR: field("pr") != "",
	}
	for line := range strings.Lines(field("gates")) {
		if command := strings.TrimSpace(line); command != "" {
			goal.Gates = append(goal.Gates, command)
		}
	}
	if field("budget_usd") == "" {
		return goal, nil
	}
	budget, err := run.ParseMoney(field("budget_usd"))
	goal.Budget = &budget
	return goal, err
}
