// Supervisor has a researcher and an implementer work on a goal: go run ./examples/supervisor "GOAL".
package main

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"os"
	"strings"

	"pawl"
)

func main() {
	type file struct{ Path string }
	owner := pawl.NewTool("owner", "Say which team owns a file.", func(_ context.Context, in file) (string, error) {
		return "The payments team owns " + in.Path, nil
	})
	changelog := pawl.NewGate("changelog", func(_ context.Context, files fs.FS) error {
		_, err := fs.Stat(files, "CHANGELOG.md")
		return err
	})
	supervisor := pawl.Agent{
		Limits: pawl.Limits{Budget: 2, Steps: 20},
		Subagents: []pawl.Subagent{
			{Name: "researcher", Limits: pawl.Limits{Steps: 10, Tokens: 100_000}},
			{Name: "implementer", Limits: pawl.Limits{Steps: 20, Tokens: 300_000}},
		},
		Tools: []pawl.Tool{owner},
		Gates: []pawl.Gate{changelog},
		Watch: func(e pawl.Event) {
			if e.Summary != "" {
				fmt.Printf("$%.2f %s: %s\n", e.Cost, e.Task, e.Summary)
			}
		},
	}
	result, err := supervisor.Goal(context.Background(), strings.Join(os.Args[1:], " "))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Outcome, result.Branch, result.Detail)
}
