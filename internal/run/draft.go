package run

// Draft is a spec's parts, as an interviewer gives them.
type Draft struct {
	Name        string   `json:"name"`
	Goal        string   `json:"goal"`
	Constraints []string `json:"constraints"`
	NonGoals    []string `json:"non_goals"`
	Paths       []string `json:"paths"`
	Gates       []string `json:"gates"`
	Evals       []string `json:"evals"`
}

// SpecDrafted is the spec that an interview has led to, before a person has confirmed it.
type SpecDrafted struct {
	// Call is the place of the call that submitted it.
	Call string `json:"call"`
	Name string `json:"name"`
	// Text is the whole file.
	Text  string `json:"text"`
	Gates []Gate `json:"gates"`
}
