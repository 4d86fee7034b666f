// Package doctor finds what would keep runs from working. [Check] validates the declarations, and [Diagnose] tests the
// machine and runs the repository's setup and gates in the sandbox. Neither calls a model.
package doctor

import (
	"slices"
	"strings"
)

// Status is the outcome of one check.
type Status string

// The statuses. Only a failure keeps runs from working.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failure Status = "failed"
)

// Result is the result of one check.
type Result struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
}

// Report is the results of all checks, without repetitions.
type Report struct {
	// OK is true if no check failed.
	OK     bool     `json:"ok"`
	Checks []Result `json:"checks"`
}

func (r *Report) add(name string, status Status, detail string) {
	result := Result{Name: name, Status: status, Detail: detail}
	if !slices.Contains(r.Checks, result) {
		r.Checks = append(r.Checks, result)
	}
	r.updateOK()
}

func (r *Report) updateOK() {
	r.OK = !slices.ContainsFunc(r.Checks, func(c Result) bool { return c.Status == Failure })
}

// find returns the first result with a name. It adds one if there is none.
func (r *Report) find(name string) *Result {
	i := slices.IndexFunc(r.Checks, func(c Result) bool { return c.Name == name })
	if i < 0 {
		i = len(r.Checks)
		r.Checks = append(r.Checks, Result{Name: name})
	}
	return &r.Checks[i]
}

// replace gives a check another result.
func (r *Report) replace(name string, status Status, detail string) {
	*r.find(name) = Result{Name: name, Status: status, Detail: detail}
	r.updateOK()
}

// extend gives a check another status, and appends to its detail.
func (r *Report) extend(name string, status Status, more string) {
	r.replace(name, status, strings.TrimSpace(r.find(name).Detail+more))
}

// addOutcome adds a failure if err is not nil, and otherwise a success with the detail.
func (r *Report) addOutcome(name, detail string, err error) {
	if err != nil {
		r.add(name, Failure, err.Error())
	} else {
		r.add(name, OK, detail)
	}
}
