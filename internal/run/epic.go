package run

// MaxFeatures is the most features that an epic may have.
const MaxFeatures = 30

// Tier says what part a run has in an epic or a benchmark. It is empty for any other run.
type Tier string

// The tiers above a task.
const (
	TierFeature Tier = "feature"
	TierEpic    Tier = "epic"
)

// Feature is one part of an epic. A child run builds it, with a plan, checks and a branch of its own.
type Feature struct {
	Title string `json:"title"`
	// Prompt is the child run's goal.
	Prompt string `json:"prompt"`
	// Plan is the feature's checklist. Without one, a supervisor makes the plan.
	Plan []PlanItem `json:"plan,omitempty"`
	// Gates must pass from this feature on.
	Gates []Gate `json:"gates,omitempty"`
	Evals []Eval `json:"evals,omitempty"`
	// After holds the indexes of the earlier features that must be done first.
	After []int `json:"after,omitempty"`
}

// Stacked records that all features of an epic are done. The epic's own checks then start from their result.
type Stacked struct {
	// Commit has the changes of all features.
	Commit Commit `json:"commit"`
	// Top is the feature on whose branch anything further is stacked. Commit is that feature's, or merges others in.
	Top ChildRun `json:"top"`
	// Gates are the features' own gates.
	Gates []Gate `json:"gates,omitempty"`
	// ApprovedTests are the edits to tests that the user has approved for the features.
	ApprovedTests []ApprovedTests `json:"allowed,omitempty"`
}

// Kind implements [EventData].
func (Stacked) Kind() EventKind { return "stacked" }

// FeatureRun is a feature as the JSON of an epic shows it.
type FeatureRun struct {
	// ID is the feature's run. That run does not exist while the feature has no outcome.
	ID    ID     `json:"id"`
	Title string `json:"title"`
	Ending
	Branch string `json:"branch"`
	URL    string `json:"url"`
	Cost   Money  `json:"cost_usd"`
}

// features returns the child runs of an epic, and nil for any other run.
func (r Run) features() (features []FeatureRun) {
	if r.Tier != TierEpic {
		return nil
	}
	for _, c := range r.Children {
		features = append(features, FeatureRun{c.ID, c.Title, c.Ending, c.Branch, c.URL, c.Cost})
	}
	return features
}

// AwaitsFeatures reports whether an epic has ended because some of its features are not done.
func (r Run) AwaitsFeatures() bool {
	return r.Tier == TierEpic && (r.Ending == FailChildren || r.Ending == WaitFeatures)
}
