package assist

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	markdown "github.com/yuin/goldmark/text"

	"pawl/internal/config"
	"pawl/internal/offer"
	"pawl/internal/scaffold"
	"pawl/internal/text"
)

const instructions = `Work out the setup, gates and sidecars with which Pawl can test this repository.

Read its CI definition, manifests and notes for contributors, and see which programs this machine has. Your budget is
small, so read little and ask no questions. Pawl tries your proposal on a clean checkout, in a sandbox without root or
Docker. It accepts the proposal only if every gate passes, and a gate fails when Pawl seeds a fault in the source.

- setup installs the dependencies into the checkout or $HOME. It can reach only the package registries. Python packages
  go into .venv, whose programs are on PATH.
- gates are the repository's real tests, and the linters and type checkers that its CI runs. They have no network.
  Never hide a failure. Leave out only the tests that cannot work in the sandbox, and say which.
- sidecars are the servers that the tests need. Each listens on 127.0.0.1 and keeps its data in $TMPDIR. Its env is set
  for every command.

End your answer with one fenced yaml block in this form. No other key is taken. Leave out what is not needed.
Without a setup, the one below applies.

` + "```yaml" + `
setup: COMMAND
gates:
  NAME: COMMAND
  OTHER: {run: COMMAND, dir: DIRECTORY}
sidecars:
  NAME:
    run: COMMAND
    ready: COMMAND THAT EXITS 0 ONCE IT SERVES
    env: {VARIABLE: VALUE}
` + "```"

// firstPrompt asks for a proposal, and says what Pawl has found out by itself.
func firstPrompt(tried Trial, offers offer.Offers) string {
	parts := []string{
		instructions,
		"Pawl has these commands so far:", text.CodeBlock(tried.YAML()),
		"They are not enough:", text.CodeBlock(tried.Failure),
	}
	if lines := scaffold.OffersYAML(offers); lines != "" {
		parts = append(parts, "It found these in the repository's files:", text.CodeBlock(text.TruncateMiddle(lines, 6000)))
	}
	return strings.Join(parts, "\n\n")
}

func retryPrompt(tried Trial) string {
	return "Pawl did not accept that proposal:\n\n" + text.CodeBlock(tried.Failure) +
		"\n\nFind the cause, and end your answer with the whole proposal in one fenced yaml block."
}

// parseProposal reads the proposal in the agent's report. defaultSetup applies if the proposal has no setup.
func parseProposal(report, defaultSetup string) Trial {
	trial := Trial{Proposed: true}
	source, ok := lastYAMLBlock(report)
	if !ok {
		return trial.failed("the answer has no fenced yaml block")
	}
	proposal, ignored, err := config.ParseProposal(source)
	trial.Ignored = ignored
	if err != nil {
		return trial.failed(err.Error())
	}
	commands := scaffold.Commands{
		Setup:    *cmp.Or(proposal.Setup, &defaultSetup),
		Gates:    proposal.Gates,
		Sidecars: proposal.Sidecars,
	}
	// What is tried must be exactly what the user is shown and what is written.
	written, _, err := config.ParseProposal(commands.YAML())
	isHidden := func(c rune) bool { return !unicode.IsGraphic(c) && !unicode.IsSpace(c) }
	switch {
	case strings.ContainsFunc(source, isHidden):
		return trial.failed("the proposal has control characters")
	case len(commands.Gates) == 0:
		return trial.failed("the proposal has no gates")
	case err != nil:
		return trial.failed(err.Error())
	}
	trial.Commands = scaffold.Commands{Setup: *written.Setup, Gates: written.Gates, Sidecars: written.Sidecars}
	return trial
}

// lastYAMLBlock returns the last fenced block of a Markdown text that is labelled as YAML or has no label.
func lastYAMLBlock(report string) (block string, found bool) {
	source := []byte(report)
	document := goldmark.DefaultParser().Parse(markdown.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, _ bool) (ast.WalkStatus, error) { // The walker returns no error.
		if fenced, ok := node.(*ast.FencedCodeBlock); ok {
			content := string(fenced.Lines().Value(source))
			label := strings.ToLower(string(fenced.Language(source)))
			if label == "yaml" || label == "yml" || label == "" && strings.Contains(content, "gates:") {
				block, found = content, true
			}
		}
		return ast.WalkContinue, nil
	})
	return block, found
}
