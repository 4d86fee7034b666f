package run

// Skill is a directory of instructions that an agent may load.
type Skill struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// File is the path of the skill's SKILL.md on this machine.
	File string `json:"file"`
}
