package config

import (
	"embed"

	"pawl/internal/run"
)

//go:embed starters
var starterFiles embed.FS

// starterNames maps each pattern to the name of its starter loop.
var starterNames = map[run.Pattern]string{
	run.PatternPrompt: "fixme",
	run.PatternDeps:   "deps",
	run.PatternIssues: "issues",
	run.PatternTodos:  "todos",
	run.PatternCI:     "ci",
}

// Starter returns the name and the text of an example loop for the pattern, which the user can start from.
func Starter(p run.Pattern) (name, source string) {
	data, _ := starterFiles.ReadFile("starters/" + starterNames[p] + ".md") // A test loads every starter.
	return starterNames[p], string(data)
}

// builtInLoop returns the deps loop, which is the only loop that can run without a file.
func builtInLoop() (Loop, error) {
	name, source := Starter(run.PatternDeps)
	loop := newLoop(name, "")
	err := loop.parse(source)
	return loop, err
}
