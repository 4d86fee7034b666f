package run

import (
	"slices"
	"strings"
)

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
	// Overruled means that the user has accepted the result although the judge did not answer yes.
	Overruled bool `json:"overruled,omitempty"`
}

// Blocks reports whether the verdict keeps a result from being delivered.
func (v Verdict) Blocks() bool { return !v.Passed && !v.Advisory && !v.Overruled }

// Overrule returns a copy of verdicts in which none blocks the result.
func Overrule(verdicts []Verdict) []Verdict {
	verdicts = slices.Clone(verdicts)
	for i, v := range verdicts {
		verdicts[i].Overruled = v.Overruled || v.Blocks()
	}
	return verdicts
}

// Overruled returns the verdicts that the user has overruled, or nil.
func Overruled(verdicts []Verdict) (overruled []Verdict) {
	for _, v := range verdicts {
		if v.Overruled {
			overruled = append(overruled, v)
		}
	}
	return overruled
}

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
	if v.Overruled {
		word += " (overruled by the user)"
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

// UserMessages returns what the user has told a run since it started, as text to append to its task for a judge.
// The requests of follow-ups are included only if followUps is true.
func UserMessages(events []Event, followUps bool) string {
	var (
		added    strings.Builder
		question string    // what the agent has asked, while the run waits for the answer
		verdicts []Verdict // the last verdict of each of the run's evals
	)
	for _, event := range events {
		switch data := event.Data.(type) {
		case Judged:
			if !event.IsSubtask() {
				verdicts = withVerdict(verdicts, data.Verdict)
			}
		case Ended:
			question = data.Question
		case Intervened:
			if data.Action == OverruleJudge {
				verdicts = Overrule(verdicts)
			}
			if data.Action != FollowUp || followUps {
				added.WriteString(userMessage(data, question, verdicts))
			}
		}
	}
	return added.String()
}

func userMessage(user Intervened, question string, verdicts []Verdict) string {
	switch {
	case user.Action == FollowUp:
		// The judge sees the earlier work again, and must not hold against it what the user has accepted.
		var accepted strings.Builder
		for _, v := range Overruled(verdicts) {
			accepted.WriteString("\n\nThe user accepted the work up to here as a yes to this question: " + v.Question)
		}
		return accepted.String() + "\n\nThe user then asked for more:\n" + user.Text
	case user.Action == Answer && question != "":
		return "\n\nThe agent then asked:\n" + question + "\n\nThe user answered:\n" + user.Text
	case user.Action == Answer, user.Action == HintRepair, user.Action == HintPlan, user.Action == Revise:
		return "\n\nThe user then added this to the task:\n" + user.Text
	default:
		return ""
	}
}

// withVerdict returns a copy of verdicts in which a verdict replaces any earlier one on the same eval.
func withVerdict(verdicts []Verdict, verdict Verdict) []Verdict {
	others := slices.DeleteFunc(slices.Clone(verdicts), func(v Verdict) bool { return v.Name == verdict.Name })
	return append(others, verdict)
}

// Case is an example for calibrating a judge: an input, with the answer that the judge should give.
type Case struct {
	Name string `json:"name"`
	JudgeInput
	// Question is set if the case has its own question, as the evals that supervisors write do.
	Question string `json:"question,omitempty"`
	Pass     bool   `json:"pass"`
	// ModelLabelled means that a model gave the answer, rather than the user.
	ModelLabelled bool `json:"model_labelled,omitempty"`
}
