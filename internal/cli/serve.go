package cli

import (
	"context"
	"errors"
	"log/slog"

	"github.com/spf13/cobra"

	"pawl/internal/config"
	"pawl/internal/home"
	"pawl/internal/service"
	"pawl/internal/toolchain"
	"pawl/internal/web"
)

func (in *invocation) serveCommand() *cobra.Command {
	var (
		options = service.Options{Parallel: 2}
		site    web.Options
		once    bool
	)
	cmd := &cobra.Command{
		Use:   "serve [DIR…]",
		Short: "Run the loops of some repositories at their times, and serve the dashboard",
		Long: "Loops are read from each repository's default branch. It also resumes runs that were broken off, and tends\n" +
			"pull requests that wait for CI. The dashboard's link is printed at the start; PAWL_TOKEN sets its token.",
		Example:           "  pawl serve ~/src/shop ~/src/blog\n  pawl serve --once",
		ValidArgsFunction: folders,
		RunE: in.action(func(ctx context.Context, session *home.Session, dirs []string) error {
			in.detach()
			if options.Dirs, options.Log = dirs, in.logger(); in.fleet != nil {
				options.Queue = in.fleet
				if once || options.Throwaway || len(dirs) > 0 {
					return errors.New("in a fleet, serve is only the dashboard of the repositories that `sync` was given: Temporal has the schedule")
				}
			} else if len(dirs) == 0 {
				options.Dirs = []string{"."}
			}
			svc, err := service.New(ctx, session, options)
			if err != nil {
				return err
			}
			defer svc.Close()
			if once {
				return in.serveOnce(ctx, svc)
			}
			site.Token = toolchain.ParseEnv(in.environ)["PAWL_TOKEN"]
			dashboard, err := web.Listen(ctx, svc, site)
			if err != nil {
				return err
			}
			defer dashboard.Close()
			err = in.print(map[string]string{"url": dashboard.Link}, func() { in.out.labelled(good, "serving", dashboard.Link) })
			svc.Run()
			return err
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&site.Address, "listen", "127.0.0.1:7295", "serve the dashboard on `ADDR`")
	flags.StringArrayVar(&site.Hosts, "host", nil, "also answer to the host `NAME`, as behind a reverse proxy (repeatable)")
	flags.Func("parallel", "have at most `N` scheduled runs at once (default 2)", into(&options.Parallel, config.ParseCount))
	if in.fleet != nil {
		cmd.Use, cmd.Short, cmd.Long, cmd.Example = "serve", "Serve the fleet's dashboard", "", ""
		defer func() {
			for _, name := range []string{"once", "throwaway", "parallel"} {
				flags.Lookup(name).Hidden = true
			}
		}()
	}
	flags.BoolVar(&once, "once", false, "run what is due and exit, with no dashboard")
	flags.BoolVar(&options.Throwaway, "throwaway", false, "the ledger may be lost, as in CI: give each run only its slot's share of each period's cap")
	return cmd
}

// serveOnce exits with the highest code of its runs, and otherwise as for a mistake if a loop could not run.
func (in *invocation) serveOnce(ctx context.Context, svc *service.Service) error {
	runs := svc.Once()
	for _, r := range runs {
		in.code = max(in.code, exitCode(r.Outcome))
	}
	if in.code == exitOK && svc.Repos.HasBlockedLoop() {
		in.code = exitUsage
	}
	if ctx.Err() != nil {
		in.code = exitInterrupted
	}
	return in.print(runs, func() {
		if len(runs) > 0 {
			printRuns(in.out, runs)
		} else if in.code == exitOK {
			in.err.labelled(faint, "idle", "no loop is due: `pawl list` says when each is")
		}
	})
}

// logger quotes what a terminal would obey, in either form.
func (in *invocation) logger() *slog.Logger {
	if in.json {
		return slog.New(slog.NewJSONHandler(in.err.w, nil))
	}
	return slog.New(slog.NewTextHandler(in.err.w, nil))
}
