package task

import "pawl/internal/run"

// revisionError passes the user's request for a different plan or spec to the model.
type revisionError struct{ request string }

func (e revisionError) Error() string {
	return "The user has read it, and wants it changed. Submit it again. The user says:\n" + e.request
}

// checkReview returns nil if the user has accepted the plan or the spec that the agent submitted last.
// If the user has not decided yet, the run waits, and explain says what the user should know first.
func checkReview(review run.Intervened, what string, explain func() (string, error)) error {
	switch review.Action {
	case run.ApprovePlan:
		return nil
	case run.Revise:
		return revisionError{review.Text}
	case run.RejectPlan:
		return run.FailNoChange.Errorf("you rejected the %s", what)
	default:
		detail, err := explain()
		if err != nil {
			return err
		}
		return run.WaitApproval.Errorf("the %s is waiting for your approval. %s", what, detail)
	}
}
