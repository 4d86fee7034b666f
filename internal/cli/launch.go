package cli

import (
	"context"

	"github.com/spf13/cobra"

	"pawl/internal/app"
	"pawl/internal/config"
	"pawl/internal/run"
)

// launcher completes a command that starts a run, with the flags that all of those take.
func (in *invocation) launcher(cmd *cobra.Command, req *app.Request) *cobra.Command {
	flags := cmd.Flags()
	flags.Func("model", "use the model `PROVIDER/MODEL`", into(&req.Model, config.ParseModel))
	flags.Func("budget", "spend at most `USD` on this run", func(s string) error {
		req.Budget = new(run.Money)
		return into(req.Budget, run.ParseMoney)(s)
	})
	flags.Func("steps", "make at most `N` model calls in a round", into(&req.Limits.Steps, config.ParseCount))
	flags.Func("rounds", "work for at most `N` rounds", into(&req.Limits.Rounds, config.ParseCount))
	flags.Func("tokens", "stop once `N` tokens are used", into(&req.Limits.Tokens, config.ParseCount))
	flags.Func("time", "let the agent work for at most `DURATION`, like 30m", into(&req.Limits.Time, config.ParseDuration))

	cmd.Args = oneArgument
	cmd.RunE = in.action(func(ctx context.Context, a *app.App, args []string) error {
		req.Text = args[0]
		p := startProgress(in.err)
		result, err := a.Run(ctx, *req, p.watch)
		p.stop()
		if err != nil {
			return err
		}
		in.code = exitCode(result.Outcome)
		// An answer is all that goes to standard output, so that it can be piped.
		closing := in.out
		if in.json || result.Outcome == run.Done && !result.Level.Writes() {
			closing = in.err
		}
		err = in.print(result, func() { printReport(in.err, in.out, result) })
		printEnding(closing, result, p.spec)
		return err
	})
	return cmd
}

func into[T any](target *T, parse func(string) (T, error)) func(string) error {
	return func(s string) (err error) {
		*target, err = parse(s)
		return err
	}
}
