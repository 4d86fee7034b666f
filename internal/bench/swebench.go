package bench

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"pawl/internal/run"
	"pawl/internal/text"
)

// MaxFileBytes is the size of the largest file of instances that is read.
const MaxFileBytes = 256 << 20

var (
	instanceID = regexp.MustCompile(`^[\w.:/@+-]+$`)
	commitID   = regexp.MustCompile(`^[0-9a-fA-F]{7,}$`)
)

// Instance is a task in the format of SWE-bench's data sets, which have one on each line.
type Instance struct {
	Repo             string     `json:"repo"`
	ID               string     `json:"instance_id"`
	Base             run.Commit `json:"base_commit"`
	Patch            string     `json:"patch"`
	TestPatch        string     `json:"test_patch"`
	ProblemStatement string     `json:"problem_statement"`
	Hints            string     `json:"hints_text"`
	// CreatedAt is a time in the format of RFC 3339. Some data sets leave out the zone.
	CreatedAt   lenientText `json:"created_at"`
	Version     lenientText `json:"version"`
	FailToPass  TestList    `json:"FAIL_TO_PASS"`
	PassToPass  TestList    `json:"PASS_TO_PASS"`
	SetupCommit run.Commit  `json:"environment_setup_commit"`
}

// lenientText is a string that other tools may have written as a number.
type lenientText string

func (t *lenientText) UnmarshalJSON(data []byte) error {
	*t = lenientText(strings.Trim(string(data), `"`))
	return nil
}

// TestList is a list of tests. SWE-bench writes it as a string that contains a JSON array.
type TestList []string

// MarshalJSON writes the list as SWE-bench does.
func (l TestList) MarshalJSON() ([]byte, error) {
	array, err := json.Marshal(append([]string{}, l...))
	if err != nil {
		return nil, err
	}
	return json.Marshal(string(array))
}

// UnmarshalJSON accepts any value. Each runner's tests are named differently there, so Pawl makes its own lists.
func (*TestList) UnmarshalJSON([]byte) error { return nil }

// Date returns when the instance was created, or the zero time if that is not known.
func (i Instance) Date() time.Time {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime} {
		if date, err := time.Parse(layout, string(i.CreatedAt)); err == nil {
			return date.UTC()
		}
	}
	return time.Time{}
}

// NewInstance returns a task as an instance. The test patch applies to the task's base, and the patch to the result.
func NewInstance(repo string, t Task, patch, testPatch string) Instance {
	i := Instance{
		Repo: repo, ID: t.ID, Base: t.Base, Patch: patch, TestPatch: testPatch, ProblemStatement: t.Text,
		FailToPass: t.FailToPass, PassToPass: t.PassToPass, SetupCommit: t.Base,
	}
	if t.Origin == Mined {
		i.ID = strings.ReplaceAll(repo, "/", "__") + "-" + t.ID
	}
	if !t.Date.IsZero() {
		i.CreatedAt = lenientText(t.Date.Format(time.RFC3339))
	}
	return i
}

// ParseInstances reads a file with one instance on each line.
func ParseInstances(data []byte) ([]Instance, error) {
	content, err := text.Decode(data)
	if err != nil {
		return nil, err
	}
	var instances []Instance
	number := 0
	for line := range strings.Lines(content) {
		if number++; strings.TrimSpace(line) == "" {
			continue
		}
		var i Instance
		if err := json.Unmarshal([]byte(line), &i); err != nil {
			return nil, fmt.Errorf("line %d is not an instance: write one JSON object on each line (%w)", number, err)
		}
		if err := i.check(); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
		instances = append(instances, i)
	}
	if instances == nil {
		return nil, errors.New("it has no instance: write one JSON object on each line")
	}
	return instances, nil
}

func (i Instance) check() error {
	switch {
	case !instanceID.MatchString(i.ID), len(i.ID) > 200:
		return errors.New("`instance_id` must be a name of up to 200 letters, digits and hyphens")
	case !commitID.MatchString(string(i.Base)):
		return errors.New("`base_commit` must be the hash of a commit")
	case i.Patch == "", i.ProblemStatement == "":
		return errors.New("an instance needs a `patch` and a `problem_statement`")
	default:
		return nil
	}
}
