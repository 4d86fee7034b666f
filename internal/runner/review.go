package runner

import "pawl/internal/run"

// revision is a person's wish for another plan or spec. It is for the model to read.
type revision struct{ words string }

func (r revision) Error() string {
	return "A person has read it, and wants it changed. Submit it again. They say:\n" + r.words
}

// reviewed returns nil once a person has accepted what the task last submitted. more says what they should know first.
func (t *task) reviewed(what string, more func() (string, error)) error {
	switch decision := t.memory.decision; decision.Action {
	case run.Accept:
		return nil
	case run.Revise:
		return revision{decision.Text}
	case run.Decline:
		return run.FailNoChange.Because("a person rejected the %s", what)
	default:
		detail, err := more()
		if err != nil {
			return err
		}
		return run.WaitApproval.Because("the %s waits for your approval. %s", what, detail)
	}
}
