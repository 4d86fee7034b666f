package pawl_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"

	"pawl"
	"pawl/internal/disk"
	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

func ExampleAgent_Goal() {
	dir, env, cleanUp := demo(modeltest.Use("write", "path", "NOTICE", "content", "Ours."), modeltest.Say("Added it."))
	defer cleanUp()

	agent := pawl.Agent{
		Dir:    dir,
		Env:    env,
		Limits: pawl.Limits{Budget: 0.50},
		Gates: []pawl.Gate{pawl.NewGate("notice", func(_ context.Context, files fs.FS) error {
			_, err := fs.Stat(files, "NOTICE")
			return err
		})},
	}
	result, err := agent.Goal(context.Background(), "Add a notice")
	fmt.Println(result.Outcome, result.Report, err)
	// Output: done Added it. <nil>
}

func ExampleNewTool() {
	dir, env, cleanUp := demo(modeltest.Use("ticket", "key", "SHOP-7"), modeltest.Say("It is about rounding."))
	defer cleanUp()

	type query struct {
		Key string `json:"key" jsonschema:"the ticket's key"`
	}
	ticket := pawl.NewTool("ticket", "Read a ticket.", func(_ context.Context, q query) (string, error) {
		return q.Key + ": totals are rounded twice", nil
	})
	agent := pawl.Agent{Dir: dir, Env: env, Tools: []pawl.Tool{ticket}, Watch: func(e pawl.Event) {
		if e.Summary != "" {
			fmt.Println(e.Kind, e.Summary)
		}
	}}
	if _, err := agent.Ask(context.Background(), "What is SHOP-7 about?"); err != nil {
		fmt.Println(err)
	}
	// Output:
	// replied ticket
	// replied It is about rounding.
	// ended done
}

// demo creates a temporary repository, and starts a scripted model that stands in for a real one.
func demo(replies ...modeltest.Reply) (dir string, env []string, cleanUp func()) {
	server := modeltest.Start(modeltest.Sequence(replies...))
	home, err := os.MkdirTemp("", "pawl-example-")
	git := exec.Command("sh", "-ec", "git init -q repo; git -C repo commit -q --allow-empty -m first")
	git.Dir = home
	git.Env = testenv.Env()
	if err := errors.Join(err, git.Run()); err != nil {
		log.Fatal(err)
	}
	env = append(testenv.Env(), "PAWL_HOME="+home, "ANTHROPIC_API_KEY=not-a-real-key", "ANTHROPIC_BASE_URL="+server.URL)
	return home + "/repo", env, func() {
		server.Close()
		_ = disk.RemoveAll(home) // It is a temporary directory.
	}
}
