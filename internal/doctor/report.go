// Package doctor finds what would keep runs from working. [Check] validates the declarations, and [Diagnose] tests the
// machine. Neither calls a model or runs one of the repository's commands.
package doctor

import "slices"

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
	r.OK = !slices.ContainsFunc(r.Checks, func(c Result) bool { return c.Status == Failure })
}

// addOutcome adds a failure if err is not nil, and otherwise a success with the detail.
func (r *Report) addOutcome(name, detail string, err error) {
	if err != nil {
		r.add(name, Failure, err.Error())
	} else {
		r.add(name, OK, detail)
	}
}
