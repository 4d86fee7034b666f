package run

import (
	"encoding/json"
	"slices"
)

// ChildWork is a piece of work that a scan has set aside for a child run.
type ChildWork struct {
	// Run is the child run. The ID of a new run is recorded before the run starts, so that it starts only once.
	Run ID `json:"run"`
	// WorkID is the ID of the work item, which tells the child's own scan what to look at.
	WorkID string `json:"work"`
	Title  string `json:"title"`
	// Data is for the child's scan, in the pattern's own format.
	Data json.RawMessage `json:"data,omitempty"`
	// IsFollowUp means that the work adds to an open pull request, and so opens none.
	IsFollowUp bool `json:"follows_up,omitempty"`
	// OnlyReports means that the child runs at L1, whatever its parent may do. The loop's evals do not apply to it.
	OnlyReports bool `json:"only_reports,omitempty"`
	// Continues means that Run is an earlier run, which already has the work.
	Continues bool `json:"continues,omitempty"`
	// Answer answers the question of that earlier run, if it is waiting for one.
	Answer string `json:"answer,omitempty"`
}

// OpensPull reports whether the work counts towards a loop's limit of open pull requests.
func (w ChildWork) OpensPull() bool { return !w.IsFollowUp && !w.OnlyReports }

// ChildRun is what a run knows of one of its child runs. The child's own summary is more recent if the child has been
// continued by itself.
type ChildRun struct {
	ID    ID     `json:"id"`
	Title string `json:"title"`
	// Ending has no outcome if the child has not started.
	Ending
	Detail string `json:"detail,omitempty"`
	Cost   Money  `json:"cost_usd"`
	Branch string `json:"branch,omitempty"`
	Commit Commit `json:"commit,omitempty"`
	URL    string `json:"url,omitempty"`
	// Helped means that the user has stepped into the child.
	Helped bool `json:"helped,omitzero"`
	// Unfinished means that the parent stopped together with the child, and resumes the child when it is resumed.
	Unfinished bool `json:"unfinished,omitempty"`
}

// ChildEnded records that a child run has ended.
type ChildEnded struct {
	ChildRun
	// Total is what the parent and all its children have spent so far.
	Total Money `json:"total_usd"`
}

// Kind implements [EventData].
func (ChildEnded) Kind() EventKind { return "child" }

// ParentCap returns the cap that a run shares with all its child runs.
func ParentCap(parent ID, amount Money) Cap {
	return Cap{Scope: ScopeParent, Period: PerRun, Amount: amount, Parent: parent}
}

// SetParentCap makes the run a child of the run that a cap belongs to, and limits it by that cap.
func (s *Spec) SetParentCap(c Cap) {
	own := slices.DeleteFunc(slices.Clone(s.Caps), func(c Cap) bool { return c.Scope == ScopeParent })
	s.Parent, s.Caps = c.Parent, slices.Concat(own, []Cap{c})
}

// ParentCap returns the cap that the run shares with its parent, if there is one.
func (s Spec) ParentCap() (Cap, bool) {
	for _, c := range s.Caps {
		if c.Scope == ScopeParent {
			return c, true
		}
	}
	return Cap{}, false
}

// Child returns what the run knows of a child run. The result has no outcome if the child has not ended.
func (r Run) Child(id ID) ChildRun {
	for _, child := range r.Children {
		if child.ID == id {
			return child
		}
	}
	return ChildRun{ID: id}
}

func (r *Run) applyChildWork(scanned Scanned) {
	r.Children, r.OnlyChildren = nil, scanned.OnlyChildren
	for _, work := range scanned.Children {
		r.Children = append(r.Children, ChildRun{ID: work.Run, Title: work.Title})
	}
}

func (r *Run) applyChildEnd(ended ChildEnded) {
	r.Cost = ended.Total
	r.Children = slices.Clone(r.Children)
	for i, child := range r.Children {
		if child.ID == ended.ID {
			r.Children[i] = ended.ChildRun
		}
	}
}

// HandedTo returns the work as that of the earlier run to which an error hands it. It does nothing for a nil error.
func (w ChildWork) HandedTo(stop *StopError) ChildWork {
	if stop != nil {
		w.Run, w.Answer, w.Continues = stop.Handoff.Run, stop.Handoff.Answer, true
	}
	return w
}
