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

type syncOptions struct {
	urls []string
	// file lists more URLs. It is read again before each sync.
	file string
	// every is the time between syncs, or 0 to sync once.
	every time.Duration
}

func newSyncCommand(env *environment, term *terminal) *cobra.Command {
	var opts syncOptions
	cmd := &cobra.Command{
		Use:   "sync [URL…]",
		Short: "Update the fleet's schedules from the loops of these repositories",
		Long: `List every repository in the fleet. A repository that you leave out loses its
schedules.`,
		Example: "  pawl-fleet sync --file repos.txt --every 5m",
		RunE: env.withSession(func(ctx context.Context, session *home.Session, args []string) error {
			opts.urls = args
			if opts.file != "" && !filepath.IsAbs(opts.file) {
				opts.file = filepath.Join(env.dir, opts.file)
			}
			return runSync(ctx, session, env.fleet, term, opts)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&opts.file, "file", "", "also read URLs from `FILE`, one per line")
	flags.Func("every", "sync again every `DURATION`, until stopped", parseInto(&opts.every, config.ParseDuration))
	completeFlag(cmd, "file", completeFiles)
	return cmd
}

func runSync(ctx context.Context, session *home.Session, fleet Fleet, term *terminal, opts syncOptions) error {
	// A mistake in the list ends the command at the start, even with --every.
	if _, err := opts.repositories(); err != nil {
		return err
	}
	term.detach()
	svc, err := service.New(ctx, session, service.Options{Log: term.logger()})
	if err != nil {
		return err
	}
	defer svc.Close()

	for {
		err := syncOnce(ctx, svc, fleet, term, opts)
		if opts.every == 0 {
			return err
		}
		_, printed := errors.AsType[exitStatusError](err)
		if err != nil && !printed && ctx.Err() == nil {
			svc.Log.Error("the schedules could not be updated", "error", err.Error())
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(opts.every):
		}
	}
}

// repositories returns the URLs from the arguments and the file, without blank lines and comments.
func (o syncOptions) repositories() ([]string, error) {
	lines := o.urls
	if o.file != "" {
		data, readErr := os.ReadFile(o.file)
		list, decodeErr := text.Decode(data)
		if err := errors.Join(readErr, decodeErr); err != nil {
			return nil, fmt.Errorf("reading the list of repositories: %w", err)
		}
		lines = slices.Concat(lines, strings.Split(list, "\n"))
	}
	var urls []string
	for _, line := range lines {
		line = strings.TrimSpace(line)
		if line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		var err error
		if urls, err = queue.AppendURL(urls, line); err != nil {
			return nil, err
		}
	}
	if len(urls) == 0 {
		return nil, errors.New("give the URL of each repository, or a list of them with --file")
	}
	return urls, nil
}

func syncOnce(ctx context.Context, svc *service.Service, fleet Fleet, term *terminal, opts syncOptions) error {
	urls, err := opts.repositories()
	if err != nil {
		return err
	}
	results, err := fleet.Sync(ctx, svc, urls)
	if err != nil {
		return err
	}
	if results == nil {
		results = []queue.SyncResult{} // The JSON is [] rather than null.
	}
	if err := term.print(results, func() { printSyncResults(term.out, results) }); err != nil {
		return err
	}
	if slices.ContainsFunc(results, func(r queue.SyncResult) bool { return r.State == queue.SyncBroken }) {
		return exitWith(exitUsage)
	}
	return nil
}

func printSyncResults(s *stream, results []queue.SyncResult) {
	if len(results) == 0 {
		s.line("No loop on their default branches has a schedule.")
	}
	for _, r := range results {
		line := text.FirstLine(r.Repo+" "+r.Loop+" "+r.Error, 400)
		switch r.State {
		case queue.SyncBroken:
			s.labelled(bad, string(r.State), line)
		case queue.SyncKept:
			s.labelled(faint, string(r.State), line)
		default:
			s.labelled(good, string(r.State), line)
		}
	}
}
