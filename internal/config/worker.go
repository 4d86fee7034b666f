package config

import (
	"fmt"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/google/jsonschema-go/jsonschema"

	"pawl/internal/run"
)

// workerPattern matches MODEL, AGENT and AGENT:MODEL.
const workerPattern = `^([A-Za-z][\w-]{0,31}(:[\w.-]+/[!-~]+)?|[\w.-]+/[!-~]+)$`

// Tries are the settings that give a run more than one agent at a time or in turn. Their JSON is hashed as part of a
// [Loop]. A field is zero if the repository's setting applies.
type Tries struct {
	Escalate []run.Worker `json:"Escalate,omitzero"`
	Attempts []run.Worker `json:"Attempts,omitzero"`
	Parallel int          `json:"Parallel,omitzero"`
}

// Or returns the settings, with those of fallback in place of any that are not set.
func (t Tries) Or(fallback Tries) Tries {
	if t.Escalate == nil {
		t.Escalate = fallback.Escalate
	}
	if t.Attempts == nil {
		t.Attempts = fallback.Attempts
	}
	if t.Parallel == 0 {
		t.Parallel = fallback.Parallel
	}
	return t
}

// AddEscalation adds a rung to the ladder.
func (t *Tries) AddEscalation(s string) error {
	return addWorker(&t.Escalate, s, run.MaxEscalations, "models to escalate to")
}

// SetAttempts parses a number of attempts, or the workers that make them with commas in between.
func (t *Tries) SetAttempts(s string) error {
	t.Attempts = nil
	if isNumber(s) {
		n, err := parseUpTo(s, run.MaxAttempts)
		t.Attempts = make([]run.Worker, n)
		return err
	}
	for name := range strings.SplitSeq(s, ",") {
		if err := t.addAttempt(strings.TrimSpace(name)); err != nil {
			return err
		}
	}
	return nil
}

func isNumber(s string) bool { return strings.Trim(s, "+-0123456789_.") == "" }

func (t *Tries) addAttempt(s string) error {
	return addWorker(&t.Attempts, s, run.MaxAttempts, "attempts")
}

// SetParallel parses the number of tasks that run at once.
func (t *Tries) SetParallel(s string) (err error) {
	t.Parallel, err = parseUpTo(s, run.MaxParallel)
	return err
}

func parseUpTo(s string, limit int) (int, error) {
	n, err := ParseCount[int](s)
	if err != nil || n > limit {
		return 0, fmt.Errorf("%q is not a whole number from 1 to %d, which is the limit", s, limit)
	}
	return n, nil
}

func addWorker(workers *[]run.Worker, s string, limit int, what string) error {
	if len(*workers) == limit {
		return fmt.Errorf("there may be at most %d %s", limit, what)
	}
	worker, err := ParseWorker(s)
	*workers = append(*workers, worker)
	return err
}

// ParseWorker parses MODEL, AGENT or AGENT:MODEL.
func ParseWorker(s string) (w run.Worker, err error) {
	const what = "a model or an agent: write PROVIDER/MODEL, AGENT or AGENT:PROVIDER/MODEL"
	if _, err := checkPattern(s, workerPattern, what); err != nil {
		return w, err
	}
	agent, model, _ := strings.Cut(s, ":")
	if strings.Contains(agent, "/") {
		return run.Worker{Model: s}, nil
	}
	w.Model = model
	w.Agent, err = ParseAgent(agent)
	return w, err
}

func workerList(add func(string) error, limit int) value {
	items := sequence{item: func() value {
		return scalar{name: "model", newSchema: func() *jsonschema.Schema { return stringSchema(workerPattern) }, set: add}
	}}
	return constrained{items, func(s *jsonschema.Schema) {
		for _, choice := range s.AnyOf {
			if choice.Type == "array" {
				choice.MaxItems = &limit
			}
		}
	}}
}

func upToSchema(limit float64) *jsonschema.Schema {
	return &jsonschema.Schema{Type: "integer", Minimum: new(1.0), Maximum: &limit}
}

// attemptsValue is a number, or a list of workers.
type attemptsValue struct{ tries *Tries }

func (v attemptsValue) list() value { return workerList(v.tries.addAttempt, run.MaxAttempts) }

func (v attemptsValue) read(d *decoder, node ast.Node) error {
	if written, err := scalarText(node); err == nil && isNumber(written) {
		return v.tries.SetAttempts(written)
	}
	return v.list().read(d, node)
}

func (v attemptsValue) schema() *jsonschema.Schema {
	return anyOf(upToSchema(run.MaxAttempts), v.list().schema())
}

func (attemptsValue) typeName() string { return "number, or list of models" }

func (attemptsValue) nested() []key { return nil }

// keys returns the keys of the settings. inherited is true if the repository's settings are the defaults.
func (t *Tries) keys(inherited bool) []key {
	keys := []key{
		{
			name:  "escalate",
			value: before(func() { t.Escalate = []run.Worker{} }, workerList(t.AddEscalation, run.MaxEscalations)),
			about: fmt.Sprintf("Up to %d more expensive models. Each gets a try if the one before it was not enough. "+
				"An entry may also be an agent, or `AGENT:MODEL`.", run.MaxEscalations),
			byDefault: "none",
			example:   "[anthropic/claude-opus-5-5]",
		},
		{
			name:  "attempts",
			value: attemptsValue{t},
			about: fmt.Sprintf("How many independent attempts run at once, up to %d. The best verified one is "+
				"delivered. A list names the model or the agent of each attempt.", run.MaxAttempts),
			byDefault: "1",
			example:   "3",
		},
		{
			name: "parallel",
			value: scalar{
				name: "number", newSchema: func() *jsonschema.Schema { return upToSchema(run.MaxParallel) }, set: t.SetParallel,
			},
			about:     fmt.Sprintf("How many independent tasks of a plan run at once, up to %d.", run.MaxParallel),
			byDefault: "1",
			example:   "4",
		},
	}
	if inherited {
		for i := range keys {
			keys[i].byDefault = "the repository's `" + keys[i].name + "`"
		}
	}
	return keys
}
