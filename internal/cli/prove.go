package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"pawl/internal/config"
	"pawl/internal/diagnosis"
	"pawl/internal/home"
	"pawl/internal/job"
	"pawl/internal/measure"
	"pawl/internal/proof"
	"pawl/internal/run"
	"pawl/internal/text"
)

// maxGateOutput limits what is shown of a failing gate's output.
const maxGateOutput = 2000

var errMarkdownAndJSON = errors.New("give --markdown or --json, and not both")

type proveOptions struct {
	request  measure.ProofRequest
	markdown bool
	least    run.ProofVerdict
}

func newProveCommand(env *environment, term *terminal) *cobra.Command {
	opts := proveOptions{least: run.Unproven}
	cmd := &cobra.Command{
		Use:   "prove [BASE..HEAD]",
		Short: "Show whether the tests prove a change, whoever made it",
		Long: `Pawl runs the change's tests without its source, to see whether they fail. It
then seeds faults in the changed lines, to see whether the tests notice. No model
is called, and no configuration is needed.

Without a range, the change is the current branch since it left the main branch,
or else the last commit. Uncommitted changes are not part of it.`,
		Example: `  pawl prove
  pawl prove origin/main..fix-total --min covered --markdown`,
		Args: rangeArgs(0, 1),
		RunE: env.withSession(func(ctx context.Context, session *home.Session, args []string) error {
			opts.request.Revisions = optionalArg(args)
			return runProve(ctx, session, term, opts)
		}),
	}
	flags := cmd.Flags()
	addGateFlag(cmd, &opts.request.Gates)
	flags.Func("time", "let the proof take at most `DURATION`, in place of proof_time",
		parseInto(&opts.request.Time, config.ParseDuration))
	flags.BoolVar(&opts.markdown, "markdown", false, "print the result as Markdown")
	flags.Func("min", "exit 1 if the verdict is below `VERDICT`: unproven, covered or proven",
		parseInto(&opts.least, config.ParseProofVerdict))
	completeFlag(cmd, "min", completeWords(func() []run.ProofVerdict {
		return []run.ProofVerdict{run.Covered, run.Proven}
	}))
	return cmd
}

func addProofFlag(cmd *cobra.Command, overrides *job.Overrides) {
	cmd.Flags().Func("proof", "set what follows from the proof to `MODE`: report, require or off",
		parseInto(&overrides.Proof, config.ParseProofMode))
	completeFlag(cmd, "proof", completeWords(run.ProofModes))
}

func runProve(ctx context.Context, session *home.Session, term *terminal, opts proveOptions) error {
	if opts.markdown && term.json {
		return errMarkdownAndJSON
	}
	term.detach()
	opts.request.Progress = func(doing string) { term.err.labelled(faint, "prove", doing) }
	report, err := measure.Prove(ctx, session, opts.request)
	if err != nil {
		return err
	}
	err = term.print(report, func() {
		if opts.markdown {
			term.out.line(text.StripControl(proofMarkdown(report)))
			return
		}
		printProof(term.out, report.Proof)
		for _, gate := range report.Gates {
			if !gate.Passed {
				output := text.TruncateMiddle(gate.Output, maxGateOutput)
				term.out.labelled(bad, "gate", gate.Name+" "+gate.Summary()+diagnosis.Counts(gate)+"\n"+output)
			}
		}
	})
	if err == nil && !report.Verdict.Meets(opts.least) {
		term.err.labelled(bad, "failed", fmt.Sprintf("the verdict is %s, and --min is %s", report.Verdict, opts.least))
		return exitWith(exitFailed)
	}
	return err
}

// printProof prints the verdict in one sentence, and then the evidence.
func printProof(s *stream, p run.Proof) {
	style := good
	switch p.Verdict {
	case run.Unproven:
		style = caution
	case run.NotNeeded:
		style = faint
	default:
	}
	s.labelled(style, "proof", strings.TrimSpace(p.Headline()+"\n"+proof.Evidence(p)))
}

func proofMarkdown(report measure.ProofReport) string {
	title := fmt.Sprintf("## Proof of %s..%s", report.Base.Short(), report.Head.Short())
	parts := []string{title, proof.Markdown(report.Proof)}
	for _, gate := range report.Gates {
		if !gate.Passed {
			parts = append(parts, "The gate "+text.CodeSpan(gate.Name)+" "+gate.Summary()+":",
				text.CodeBlock(text.TruncateMiddle(gate.Output, maxGateOutput)))
		}
	}
	return strings.Join(parts, "\n\n")
}
