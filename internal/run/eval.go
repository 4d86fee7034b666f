package run

import "strings"

// Eval is a yes/no question that a judge answers about a result.
type Eval struct {
	Name     string `json:"name"`
	Question string `json:"question"`
	// Model is the judge's. In a declaration it is empty for the run's own.
	Model string `json:"model,omitempty"`
	// Advisory means that a "no" is reported, and stops nothing.
	Advisory bool `json:"advisory,omitempty"`
}

// Verdict is a judge's answer to one eval.
type Verdict struct {
	Name     string `json:"name"`
	Question string `json:"question"`
	Advisory bool   `json:"advisory,omitempty"`
	Passed   bool   `json:"passed"`
	// Missing means that there is no answer, which is no pass. Reason then says why.
	Missing bool   `json:"missing,omitempty"`
	Reason  string `json:"reason"`
}

// Blocks reports whether the verdict keeps a result from being delivered.
func (v Verdict) Blocks() bool { return !v.Passed && !v.Advisory }

func (v Verdict) String() string {
	word := "no"
	if v.Passed {
		word = "yes"
	} else if v.Missing {
		word = "no verdict"
	}
	if v.Advisory {
		word += " (advisory)"
	}
	return word + ": " + v.Reason
}

// Judged is one verdict, with what its calls cost.
type Judged struct {
	Verdict
	Cost Money `json:"cost_usd"`
}

// JudgeInput is all that a judge sees: the task, and the diff or else the report.
type JudgeInput struct {
	Task   string `json:"task"`
	Diff   string `json:"diff,omitempty"`
	Report string `json:"report,omitempty"`
}

// FollowUps returns what people have added to a run's task, to be put after it.
func FollowUps(events []Event) string {
	var added strings.Builder
	for _, event := range events {
		if f, ok := event.Data.(Intervened); ok && f.Action == FollowUp {
			added.WriteString("\n\nA person then asked for more:\n" + f.Text)
		}
	}
	return added.String()
}

// Case is some evidence, with the answer that a judge should give.
type Case struct {
	Name string `json:"name"`
	JudgeInput
	Pass bool `json:"pass"`
	// ByModel means that no person gave the label.
	ByModel bool `json:"model_labelled,omitempty"`
}
