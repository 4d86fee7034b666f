package run

// Draft contains the parts of a spec, as the interviewing agent submits them.
type Draft struct {
	Name        string   `json:"name"`
	Goal        string   `json:"goal"`
	Constraints []string `json:"constraints"`
	NonGoals    []string `json:"non_goals"`
	Paths       []string `json:"paths"`
	Gates       []string `json:"gates"`
	Evals       []string `json:"evals"`
	// Features, if there are any, make the spec an epic.
	Features []FeatureDraft `json:"features"`
}

// FeatureDraft is one feature of a [Draft].
type FeatureDraft struct {
	Title string   `json:"title"`
	Goal  string   `json:"goal"`
	Gates []string `json:"gates"`
	Evals []string `json:"evals"`
	// After holds the titles of the features that must be done first. If it is nil, that is the previous feature.
	After []string `json:"after"`
}

// SpecDrafted is the spec that results from an interview, before the user has confirmed it.
type SpecDrafted struct {
	// Call identifies the tool call that submitted the spec, by its position in the task.
	Call string `json:"call"`
	Name string `json:"name"`
	// Text is the complete file.
	Text  string `json:"text"`
	Gates []Gate `json:"gates"`
}
