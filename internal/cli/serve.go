package cli

import (
	"context"

	"github.com/spf13/cobra"

	"pawl/internal/config"
	"pawl/internal/home"
	"pawl/internal/run"
	"pawl/internal/service"
	"pawl/internal/text"
	"pawl/internal/toolchain"
	"pawl/internal/web"
)

type serveOptions struct {
	service   service.Options
	dashboard web.Options
	once      bool
}

func newServeCommand(env *environment, term *terminal) *cobra.Command {
	opts := serveOptions{service: service.Options{Parallel: 2}}
	cmd := &cobra.Command{
		Use:   "serve [DIR…]",
		Short: "Run the loops of some repositories on schedule, and serve the dashboard",
		Long: `Loops are read from each repository's default branch. Pawl also resumes runs that
were interrupted, and looks after open pull requests, as pawl tend does.

The dashboard's link is printed at the start. Set PAWL_TOKEN to choose its token.`,
		Example: `  pawl serve ~/src/shop ~/src/blog
  pawl serve --once`,
		ValidArgsFunction: completeDirectories,
		RunE: env.withSession(func(ctx context.Context, session *home.Session, dirs []string) error {
			opts.service.Dirs = dirs
			opts.service.Queue = env.fleet
			opts.dashboard.Token = toolchain.ParseEnv(env.environ)["PAWL_TOKEN"]
			return runServe(ctx, session, env.fleet, term, opts)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&opts.dashboard.Address, "listen", "127.0.0.1:7295", "serve the dashboard on `ADDR`")
	flags.StringArrayVar(&opts.dashboard.Hosts, "host", nil,
		"also accept requests for the host `NAME`, such as a reverse proxy's (repeatable)")
	flags.StringVar(&opts.dashboard.CertFile, "tls-cert", "", "serve HTTPS with the certificate in `FILE`")
	flags.StringVar(&opts.dashboard.KeyFile, "tls-key", "", "read that certificate's key from `FILE`")
	flags.Func("parallel", "allow at most `N` scheduled runs and queued goals at once (default 2)",
		parseInto(&opts.service.Parallel, config.ParseCount))
	flags.BoolVar(&opts.once, "once", false, "run what is due and exit, with no dashboard")
	flags.BoolVar(&opts.service.Throwaway, "throwaway", false,
		"assume that the ledger may be lost, as in CI, and limit each run to each period's cap "+
			"divided by the number of scheduled runs in that period")
	return cmd
}

func runServe(ctx context.Context, session *home.Session, fleet Fleet, term *terminal, opts serveOptions) error {
	if fleet == nil && len(opts.service.Dirs) == 0 {
		opts.service.Dirs = []string{"."}
	}

	term.detach()
	opts.service.Log = term.logger()
	svc, err := service.New(ctx, session, opts.service)
	if err != nil {
		return err
	}
	defer svc.Close()
	if opts.once {
		return serveOnce(ctx, svc, term)
	}

	dashboard, err := web.Listen(ctx, svc, opts.dashboard)
	if err != nil {
		return err
	}
	defer dashboard.Close()
	err = term.print(map[string]string{"url": dashboard.Link}, func() {
		term.out.labelled(good, "serving", dashboard.Link)
	})
	if fleet != nil {
		fleet.Watch(svc)
	} else {
		svc.Run()
	}
	return err
}

// serveOnce runs the loops that are due, and lists their runs.
func serveOnce(ctx context.Context, svc *service.Service, term *terminal) error {
	runs := svc.Once()
	code := combinedExitCode(runs, svc.HasBlockedLoop(ctx))
	if ctx.Err() != nil {
		code = exitInterrupted
	}
	err := term.print(runs, func() {
		if len(runs) > 0 {
			printRuns(term.out, runs)
		} else if code == exitOK {
			term.err.labelled(faint, "idle", "no loop is due: "+text.Command("list")+" says when each is")
		}
	})
	if err != nil {
		return err
	}
	return exitWith(code)
}

// combinedExitCode returns the highest exit code among the runs. If they all succeeded but another loop was unable to
// run, it returns exitUsage.
func combinedExitCode(runs []run.Run, loopBlocked bool) int {
	code := exitOK
	for _, r := range runs {
		code = max(code, exitCode(r.Outcome))
	}
	if code == exitOK && loopBlocked {
		return exitUsage
	}
	return code
}
