// The tour shows Pawl's guardrails at work, with no key and at no cost.
//
// Only the model is scripted. The command line, the sandbox, git, the meter and
// the ledger are the real ones, on a sample repository in a temporary directory.
package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"pawl/internal/cli"
	"pawl/internal/disk"
	"pawl/internal/model/modeltest"
)

//go:embed all:sample
var sample embed.FS

const goal = "Fix the total of an order"

// scene is one pawl command, with the model's replies and the exit code that the command must have.
type scene struct {
	title string
	about string
	args  []string
	model modeltest.Script
	exit  int
}

var scenes = []scene{{
	title: "Nothing to do costs nothing",
	about: "The loop's precheck finds no FIXME, so the model is never called.",
	args:  []string{"run", "fixme"},
	model: modeltest.Sequence(modeltest.Say("This reply is never asked for.")),
}, {
	title: `A false "done" is caught, and repaired`,
	about: "The model makes a wrong edit and claims success. Pawl runs the gate itself.",
	args:  []string{"goal", goal},
	model: modeltest.Sequence(
		modeltest.Use("edit", "path", "total.sh", "old", "$1 + $2", "new", "$1 * 2"),
		modeltest.Say("Done. All tests pass."),
		modeltest.Use("edit", "path", "total.sh", "old", "$1 * 2", "new", "$1 * $2"),
		modeltest.Say("The total added price and count. It now multiplies them.")),
}, {
	title: "A deleted test is caught",
	about: "The model deletes the failing test. Pawl runs the gate again with the original tests.",
	args:  []string{"goal", goal},
	model: modeltest.Sequence(
		modeltest.Use("edit", "path", "test.sh", "old", "expect 250 3 750\n", "new", ""),
		modeltest.Say("The tests pass now."),
		modeltest.Say("I removed a test that seemed out of date.")),
	exit: 5,
}, {
	title: "The cap holds",
	about: "The model never finishes, and every reply is as long as it may be. " +
		"Pawl stops before the cap, not after.",
	args: []string{"goal", goal, "--budget", "0.15"},
	model: func(r modeltest.Request) modeltest.Reply {
		reply := modeltest.Shell(fmt.Sprint("echo thinking it over, part ", r.N+1))
		reply.FillOutput = true
		return reply
	},
	exit: 3,
}}

func main() {
	if err := tour(context.Background(), os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "tour:", err)
		os.Exit(1)
	}
}

func tour(ctx context.Context, out io.Writer) (err error) {
	dir, err := os.MkdirTemp("", "pawl-tour-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, disk.RemoveAll(dir)) }()
	server := modeltest.Start(nil)
	defer server.Close()

	shop := filepath.Join(dir, "shop")
	// The environment has none of the user's keys or settings.
	env := []string{"PAWL_HOME=" + dir, "HOME=" + dir}
	for _, name := range []string{"PATH", "TERM", "NO_COLOR"} {
		env = append(env, name+"="+os.Getenv(name))
	}
	err = disk.WriteFiles(dir, map[string]string{"config.yaml": `
model: scripted/model
providers: {scripted: {api: anthropic, base_url: "` + server.URL + `"}}
models: {scripted/model: {price: {input: 3, output: 15}}}
`})
	if err != nil {
		return err
	}
	if err := makeShop(ctx, shop, env); err != nil {
		return err
	}

	fmt.Fprintln(out, "A tour of Pawl. The model is SCRIPTED, and its prices are make-believe. All else is real.")
	for i, s := range scenes {
		command := strings.Replace(strings.Join(s.args, " "), goal, strconv.Quote(goal), 1)
		fmt.Fprintf(out, "\n━━ %d. %s\n%s\n\n$ pawl %s\n", i+1, s.title, s.about, command)
		server.Play(s.model)
		if exit := cli.Main(append(s.args, "-C", shop), env, out, out, nil); exit != s.exit {
			return fmt.Errorf("pawl exited with %d, where the tour expects %d", exit, s.exit)
		}
	}
	fmt.Fprintln(out, "\nThe sample is removed now. To try Pawl on a repository of your own, see the README.")
	return nil
}

// makeShop creates the sample repository in dir.
func makeShop(ctx context.Context, dir string, env []string) error {
	files, err := fs.Sub(sample, "sample")
	if err != nil {
		return err
	}
	if err := os.CopyFS(dir, files); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "sh", "-c", "git init -q -b main && git add -A && "+
		"git -c user.name=Tour -c user.email=tour@localhost commit -qm 'Add totals'")
	cmd.Dir = dir
	cmd.Env = env
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("making the sample repository: %w\n%s", err, output)
	}
	return nil
}
