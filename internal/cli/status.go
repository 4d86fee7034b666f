package cli

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"pawl/internal/advice"
	"pawl/internal/app"
	"pawl/internal/home"
	"pawl/internal/inbox"
	"pawl/internal/query"
	"pawl/internal/run"
	"pawl/internal/text"
)

// maxNeedLines is how many lines of a question or an error the status shows.
const maxNeedLines = 4

type statusOptions struct {
	since   time.Time
	refresh bool
}

func newStatusCommand(env *environment, term *terminal) *cobra.Command {
	opts := statusOptions{since: time.Now().Add(-query.StatusAge)}
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Sum up what needs you, what was delivered and what it cost",
		Long: `The summary covers every repository, and works in any directory. Each thing that
needs you comes with the commands that deal with it, whatever --since says.`,
		Example: `  pawl status
  pawl status --since 3d --refresh`,
		Args: rangeArgs(0, 0),
		RunE: env.withSession(func(ctx context.Context, session *home.Session, _ []string) error {
			return runStatus(ctx, session.Home, term, opts)
		}),
	}
	flags := cmd.Flags()
	flags.Func("since", "cover the time since `WHEN`: a day like 2026-01-31, or an age like 3d or 12h (default 24h)",
		parseInto(&opts.since, parseSince))
	flags.BoolVar(&opts.refresh, "refresh", false, "first ask the forges for the status of the pull requests")
	addServerFlag(cmd, env, term, func(ctx context.Context, s server, _ []string) error {
		return s.status(ctx, opts)
	}, "since")
	return cmd
}

func runStatus(ctx context.Context, h *home.Home, term *terminal, opts statusOptions) error {
	if err := app.RefreshAllProposals(ctx, h, opts.refresh); err != nil && opts.refresh {
		term.err.labelled(caution, "note", "some changes may no longer be open: "+err.Error())
	}
	status, err := query.ReadStatus(ctx, newAdvisor(h), opts.since)
	if err != nil {
		return err
	}
	return term.print(status, func() { printStatus(term.out, status, slices.Clone) })
}

// printStatus prints a status. adapt is applied to the commands that it adds to those of the needs.
func printStatus(s *stream, status query.Status, adapt func([]advice.Step) []advice.Step) {
	if status.Paused != "" {
		s.labelled(caution, "paused", status.Paused)
		printNextSteps(s, adapt([]advice.Step{advice.UnpauseAll()}))
		s.line("")
	}
	switch len(status.Needs) {
	case 0:
		s.line(s.paint(bold, "Nothing needs you."))
	case 1:
		s.line(s.paint(bold, "1 thing needs you:"))
	default:
		s.line(s.paint(bold, fmt.Sprint(len(status.Needs), " things need you:")))
	}
	for _, need := range status.Needs {
		s.line("")
		printNeed(s, need, adapt)
	}

	since := "since " + status.Since.Local().Format(timeLayout)
	printRunList(s, "Running:", status.Running)
	printRunList(s, "Delivered "+since+":", status.Delivered())
	s.line("")
	if len(status.Runs) == 0 {
		s.line("Nothing has run " + since + ".")
		return
	}
	s.line(s.paint(bold, "Spent "+status.Spend()+" "+since) + ", in " + countOutcomes(status.Runs) + ".")
}

func printNeed(s *stream, need inbox.Need, adapt func([]advice.Step) []advice.Step) {
	title := text.FirstLine(need.Title, 80)
	if need.Repo != "" {
		title = path.Base(need.Repo) + ", " + title
	}
	if need.Reason != "" {
		title = fmt.Sprintf("(%s) %s", need.Reason, title)
	}
	lines := strings.Split(strings.TrimSpace(need.Text), "\n")
	next := need.Next
	if len(lines) > maxNeedLines {
		lines = append(lines[:maxNeedLines-1], "…")
		if need.Run != "" {
			show := advice.Step{Command: text.Program + " show " + string(need.Run), Purpose: "read all of that"}
			next = append(adapt([]advice.Step{show}), next...)
		}
	}
	for i, line := range lines {
		lines[i] = text.FirstLine(line, 200)
	}
	lines = slices.DeleteFunc(slices.Concat([]string{title}, lines, []string{need.URL}), func(line string) bool {
		return line == ""
	})
	style := outcomeStyle(run.Outcome(need.Kind))
	switch need.Kind {
	case inbox.Review, inbox.Paused:
		style = caution
	case inbox.Broken:
		style = outcomeStyle(run.Errored)
	}
	s.labelled(style, string(need.Kind), strings.Join(lines, "\n"))
	if need.Run != "" {
		next = append(next, adapt([]advice.Step{advice.Dismiss(need.Run)})...)
	} else if need.Dismiss != nil {
		next = append(next, *need.Dismiss)
	}
	printNextSteps(s, next)
}

// printRunList prints runs under a heading, each with where its result is.
func printRunList(s *stream, heading string, runs []run.Run) {
	if len(runs) == 0 {
		return
	}
	s.line("\n" + s.paint(bold, heading))
	rows := make([]row, len(runs))
	for i, r := range runs {
		result := cmp.Or(r.URL, r.Branch, r.File, r.WorkURL)
		if r.ProposalStatus.IsSettled() {
			result += " (" + string(r.ProposalStatus) + ")"
		} else if r.Ending == run.Queued {
			result = string(r.Reason)
		}
		what := path.Base(r.Repo) + ", " + text.FirstLine(r.Label(), 60)
		rows[i] = row{{text: string(r.ID)}, {text: shortSpend(r), style: faint}, {text: what}, {text: result}}
	}
	s.table(nil, rows)
}

// countOutcomes returns a text such as "3 runs: 2 done, 1 failed". A run that only has child runs does not count.
func countOutcomes(runs []run.Run) string {
	counts, total := map[run.Outcome]int{}, 0
	for _, r := range runs {
		if !r.OnlyChildren {
			counts[r.Outcome]++
			total++
		}
	}
	var parts []string
	for _, outcome := range run.Outcomes() {
		if counts[outcome] > 0 {
			parts = append(parts, fmt.Sprint(counts[outcome], " ", outcome))
		}
	}
	return strings.TrimSuffix(text.Count(total, "run")+": "+strings.Join(parts, ", "), ": ")
}
