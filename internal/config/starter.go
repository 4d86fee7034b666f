package config

import (
	"embed"
	"maps"
	"slices"

	"pawl/internal/run"
)

//go:embed starters
var starterFiles embed.FS

// starterNames gives the loop that each pattern starts with.
var starterNames = map[run.Pattern]string{run.PatternPrompt: "fixme", run.PatternDeps: "deps", run.PatternIssues: "issues", run.PatternTodos: "todos", run.PatternCI: "ci"}

// Patterns lists the patterns, in order.
func Patterns() []run.Pattern { return slices.Sorted(maps.Keys(starterNames)) }

// Starter returns the name and the text of a loop to start from.
func Starter(p run.Pattern) (name, source string) {
	data, _ := starterFiles.ReadFile("starters/" + starterNames[p] + ".md") // A test loads each of them.
	return starterNames[p], string(data)
}

// builtIn is the one loop that runs without a file.
func builtIn() (Loop, error) {
	name, source := Starter(run.PatternDeps)
	loop := newLoop(name, "")
	err := loop.parse(source)
	return loop, err
}
