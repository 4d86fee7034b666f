package run

import "strings"

// Eval is a yes/no question that a judge answers about a result.
type Eval struct {
	Name     string `json:"name"`
	Question string `json:"question"`
	// Model is the judge's model. In a configuration file, it is empty if the run's model judges.
	Model string `json:"model,omitempty"`
	// Advisory means that a "no" is reported but does not block the result.
	Advisory bool `json:"advisory,omitempty"`
}

// Verdict is a judge's answer to one eval.
type Verdict struct {
	Name     string `json:"name"`
	Question string `json:"question"`
	Advisory bool   `json:"advisory,omitempty"`
	Passed   bool   `json:"passed"`
	// Missing means that the judge gave no answer, which does not count as a pass. Reason then says why.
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

// Judged records one verdict, with the cost of the judge's calls.
type Judged struct {
	Verdict
	Cost Money `json:"cost_usd"`
}

// JudgeInput is all that a judge sees: the task, and either the diff or the report.
type JudgeInput struct {
	Task   string `json:"task"`
	Diff   string `json:"diff,omitempty"`
	Report string `json:"report,omitempty"`
}

// FollowUps returns the follow-up requests in a run's events, as text to append to its task.
func FollowUps(events []Event) string {
	var added strings.Builder
	for _, event := range events {
		if data, ok := event.Data.(Intervened); ok && data.Action == FollowUp {
			added.WriteString("\n\nThe user then asked for more:\n" + data.Text)
		}
	}
	return added.String()
}

// Case is an example for calibrating a judge: an input, with the answer that the judge should give.
type Case struct {
	Name string `json:"name"`
	JudgeInput
	Pass bool `json:"pass"`
	// ModelLabelled means that a model gave the answer, rather than the user.
	ModelLabelled bool `json:"model_labelled,omitempty"`
}
