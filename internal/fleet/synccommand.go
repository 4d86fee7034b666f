package fleet

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"pawl/internal/cli"
	"pawl/internal/config"
	"pawl/internal/home"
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

func (f *Fleet) newSyncCommand(shell cli.Shell) *cobra.Command {
	var opts syncOptions
	cmd := &cobra.Command{
		Use:   "sync [URL…]",
		Short: "Update the fleet's schedules from the loops of these repositories",
		Long: `List every repository in the fleet. A repository that you leave out loses its
schedules.`,
		Example: "  pawl-fleet sync --file repos.txt --every 5m",
	}
	shell.Define(cmd, math.MaxInt, func(ctx context.Context, session *home.Session, args []string) error {
		if opts.urls = args; opts.file != "" {
			opts.file = session.Abs(opts.file)
		}
		return f.runSync(ctx, session, shell, opts)
	})
	flags := cmd.Flags()
	flags.StringVar(&opts.file, "file", "", "also read URLs from `FILE`, one per line")
	flags.Func("every", "sync again every `DURATION`, until stopped", func(s string) (err error) {
		opts.every, err = config.ParseDuration(s)
		return err
	})
	_ = cmd.RegisterFlagCompletionFunc("file", completeFiles) // The flag exists.
	return cmd
}

func (f *Fleet) runSync(ctx context.Context, session *home.Session, shell cli.Shell, opts syncOptions) error {
	// A mistake in the list ends the command at the start, even with --every.
	if _, err := opts.repositories(); err != nil {
		return err
	}
	svc, err := service.New(ctx, session, service.Options{Log: shell.Detach()})
	if err != nil {
		return err
	}
	defer svc.Close()

	for {
		err := f.syncOnce(ctx, svc, shell, opts)
		if opts.every == 0 {
			return err
		}
		if err != nil && !errors.Is(err, cli.ErrReported) && ctx.Err() == nil {
			svc.Log.Error("the schedules could not be updated", "error", err.Error())
		}
		if !sleep(ctx, opts.every) {
			return nil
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
		if urls, err = appendURL(urls, line); err != nil {
			return nil, err
		}
	}
	if len(urls) == 0 {
		return nil, errors.New("give the URL of each repository, or a list of them with --file")
	}
	return urls, nil
}

func (f *Fleet) syncOnce(ctx context.Context, svc *service.Service, shell cli.Shell, opts syncOptions) error {
	urls, err := opts.repositories()
	if err != nil {
		return err
	}
	results, err := f.sync(ctx, svc, urls)
	if err != nil {
		return err
	}
	if results == nil {
		results = []syncResult{} // The JSON is [] rather than null.
	}
	if err := shell.Print(results, describeSync(results)); err != nil {
		return err
	}
	if slices.ContainsFunc(results, func(r syncResult) bool { return r.State == syncBroken }) {
		return cli.ErrReported
	}
	return nil
}

func describeSync(results []syncResult) (lines []cli.Line) {
	if len(results) == 0 {
		return []cli.Line{{Style: cli.Faint, Label: "idle", Text: "no loop on their default branches has a schedule"}}
	}
	for _, r := range results {
		line := cli.Line{Style: cli.Good, Label: string(r.State), Text: text.FirstLine(r.Repo+" "+r.Loop+" "+r.Error, 400)}
		switch r.State {
		case syncBroken:
			line.Style = cli.Bad
		case syncKept:
			line.Style = cli.Faint
		default:
		}
		lines = append(lines, line)
	}
	return lines
}
