package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"pawl/internal/config"
	"pawl/internal/home"
	"pawl/internal/queue"
	"pawl/internal/service"
	"pawl/internal/text"
)

// Fleet is what pawl-fleet adds to pawl.
type Fleet interface {
	home.Database
	queue.Queue
	Sync(ctx context.Context, s *service.Service, addresses []string) ([]queue.SyncResult, error)
	Work(ctx context.Context, s *service.Service, parallel, perRepo int) error
}

func (in *invocation) syncCommand() *cobra.Command {
	var (
		file  string
		every time.Duration
	)
	cmd := &cobra.Command{
		Use:     "sync [URL…]",
		Short:   "Make the fleet's schedules those of these repositories' loops",
		Long:    "The list is the whole fleet: a repository that it leaves out loses its schedules.",
		Example: "  pawl-fleet sync --file repos.txt --every 5m",
		RunE: in.action(func(ctx context.Context, session *home.Session, args []string) error {
			if _, err := in.addresses(args, file); err != nil {
				return err
			}
			in.detach()
			svc, err := service.New(ctx, session, service.Options{Log: in.logger()})
			if err != nil {
				return err
			}
			defer svc.Close()
			for {
				addresses, err := in.addresses(args, file)
				if err == nil {
					err = in.sync(ctx, svc, addresses)
				}
				if every == 0 {
					return err
				} else if in.code = exitOK; err != nil && ctx.Err() == nil {
					svc.Log.Error("the schedules are not in step", "error", err.Error())
				}
				select {
				case <-ctx.Done():
					return nil
				case <-time.After(every):
				}
			}
		}),
	}
	cmd.Flags().StringVar(&file, "file", "", "also read addresses from `FILE`, one to a line")
	cmd.Flags().Func("every", "do so again after each `DURATION`, until stopped", into(&every, config.ParseDuration))
	completeFlag(cmd, "file", files)
	return cmd
}

func (in *invocation) addresses(given []string, file string) (all []string, err error) {
	if file != "" {
		if !filepath.IsAbs(file) {
			file = filepath.Join(in.dir, file)
		}
		data, err := os.ReadFile(file)
		list, decodeErr := text.Decode(data)
		if err := errors.Join(err, decodeErr); err != nil {
			return nil, fmt.Errorf("reading the list of repositories: %w", err)
		}
		given = slices.Concat(given, strings.Split(list, "\n"))
	}
	for _, line := range given {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		} else if all, err = queue.AppendURL(all, line); err != nil {
			return nil, err
		}
	}
	if len(all) == 0 {
		return nil, errors.New("give the address of each repository, or a list of them with --file")
	}
	return all, nil
}

func (in *invocation) sync(ctx context.Context, svc *service.Service, addresses []string) error {
	done, err := in.fleet.Sync(ctx, svc, addresses)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(done, func(s queue.SyncResult) bool { return s.State == queue.SyncBroken }) {
		in.code = exitUsage
	}
	return in.print(append([]queue.SyncResult{}, done...), func() {
		for _, s := range done {
			switch line := text.FirstLine(s.Repo+" "+s.Loop+" "+s.Error, 400); s.State {
			case queue.SyncBroken:
				in.out.labelled(bad, string(s.State), line)
			case queue.SyncKept:
				in.out.labelled(faint, string(s.State), line)
			default:
				in.out.labelled(good, string(s.State), line)
			}
		}
		if len(done) == 0 {
			in.out.line("No loop on their default branches has a schedule.")
		}
	})
}

func (in *invocation) workerCommand() *cobra.Command {
	options, perRepo := service.Options{Parallel: 2}, 2
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Take the fleet's runs from Temporal, until stopped",
		Args:  arguments(0, 0),
		RunE: in.action(func(ctx context.Context, session *home.Session, _ []string) error {
			in.detach()
			options.Log = in.logger()
			svc, err := service.New(ctx, session, options)
			if err != nil {
				return err
			}
			defer svc.Close()
			return in.fleet.Work(ctx, svc, options.Parallel, perRepo)
		}),
	}
	cmd.Flags().Func("parallel", "have at most `N` runs at once on this worker (default 2)", into(&options.Parallel, config.ParseCount))
	cmd.Flags().Func("per-repo", "have at most `N` runs of one repository at once in the fleet (default 2)", into(&perRepo, config.ParseCount))
	return cmd
}

func (in *invocation) importCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "import [FILE]",
		Short:             "Copy an SQLite ledger, by default this machine's, into the fleet's empty one",
		Args:              arguments(0, 1),
		ValidArgsFunction: first(files),
		RunE: in.action(func(ctx context.Context, session *home.Session, args []string) error {
			runs, err := session.ImportLedger(ctx, strings.Join(args, ""))
			if err != nil {
				return err
			}
			return in.print(map[string]int{"runs": runs}, func() { in.out.labelled(good, "copied", text.Count(runs, "run")) })
		}),
	}
}
