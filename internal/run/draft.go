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
