package job

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/config"
	"pawl/internal/run"
	"pawl/internal/text"
)

// maxGoalGates is how many gates a [Goal] may give.
const maxGoalGates = 20

// Goal asks a server to work on a goal. It has no field for a path, an endpoint or a setting of the sandbox, because
// those are for the machine's owner to choose.
type Goal struct {
	// Repo is the name or the key of a served repository.
	Repo   string     `json:"repo"`
	Text   string     `json:"text"`
	Branch string     `json:"branch,omitempty"`
	Budget *run.Money `json:"budget_usd,omitempty"`
	Model  string     `json:"model,omitempty"`
	Gates  []string   `json:"gates,omitempty"`
	PR     bool       `json:"pr,omitempty"`
}

// Request checks the goal, and returns the request for its run.
func (g Goal) Request() (Request, error) {
	req := Request{Kind: run.KindGoal, Text: g.Text, PR: g.PR, Gates: config.GatesFor(g.Gates)}
	req.Budget = g.Budget
	switch {
	case len(g.Gates) > maxGoalGates:
		return req, fmt.Errorf("a goal may have at most %d `gates`", maxGoalGates)
	case slices.ContainsFunc(g.Gates, func(command string) bool { return strings.TrimSpace(command) == "" }):
		return req, errors.New("an empty command in `gates` would pass every change")
	case g.Budget != nil && (*g.Budget < 0 || *g.Budget > run.MaxMoney):
		return req, fmt.Errorf("`budget_usd` must be from 0 to %s", run.MaxMoney)
	}
	encoded, err := json.Marshal(g)
	if err != nil {
		return req, err
	}
	req.HandedOver = &run.Handover{Branch: g.Branch, Request: text.Digest(string(encoded))}
	if g.Model != "" {
		req.Model, err = config.ParseModel(g.Model)
	}
	return req, err
}

// Accepted is a server's answer to a [Goal].
type Accepted struct {
	Run run.ID `json:"run"`
	// Repeated means that the request had been accepted before, so that no new run was made.
	Repeated bool `json:"repeated,omitempty"`
}
