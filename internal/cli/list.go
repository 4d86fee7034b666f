package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"pawl/internal/home"
	"pawl/internal/query"
	"pawl/internal/run"
	"pawl/internal/text"
)

func (in *invocation) listCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the loops, with their levels, caps, spend and runs",
		Args:  arguments(0, 0),
		RunE: in.action(func(ctx context.Context, session *home.Session, _ []string) error {
			loops, err := query.Loops(ctx, session)
			if err != nil {
				return err
			}
			return in.print(loops, func() { printLoops(in.out, loops) })
		}),
	}
}

func printLoops(s *screen, loops []query.ListedLoop) {
	if len(loops) == 0 {
		s.line("No loops yet. `pawl init` writes one to start from.")
		return
	}
	var rows [][]string
	scheduled := false
	for _, loop := range loops {
		rows, scheduled = append(rows, loopRow(s, loop)), scheduled || loop.Schedule != ""
	}
	s.table([]string{"LOOP", "PATTERN", "LEVEL", "CAPS", "THIS MONTH", "TARGET", "LAST RUN", "NEXT DUE"}, rows)
	for _, loop := range loops {
		if loop.Invisible != nil {
			s.labelled(caution, "note", loop.Invisible.String())
		}
		if loop.Error != "" {
			s.labelled(bad, "broken", loop.Error)
		}
		if loop.Paused != "" {
			s.labelled(caution, "paused", loop.Name+": "+loop.Paused)
		}
		if loop.Lowered != "" {
			s.labelled(caution, "note", loop.Name+": "+loop.Lowered)
		}
	}
	if scheduled {
		s.labelled(faint, "note", "Loops run at their times while `pawl serve` does, once they are on the default branch.")
	}
}

func loopRow(s *screen, loop query.ListedLoop) []string {
	name := text.FirstLine(loop.Name, 40)
	if loop.Error != "" {
		return []string{name, s.paint(bad, "broken")}
	}
	if loop.Invisible != nil {
		return []string{name, s.paint(caution, "invisible"), "-", "none"}
	}
	level, last, next := string(loop.EffectiveLevel), "never", "-"
	if loop.Level != loop.EffectiveLevel {
		level += fmt.Sprintf(" (of %s)", loop.Level)
	}
	var caps []string
	for _, c := range loop.Budget.Caps(run.ScopeLoop) {
		if c.Period == run.PerRun {
			caps = append(caps, c.String())
		} else {
			caps = append(caps, fmt.Sprintf("%s of %s a %s", loop.Spent[c.Period], c.Amount, c.Period))
		}
	}
	if r := loop.LastRun; r != nil {
		last = r.Started.Local().Format(minute) + " " + s.paint(outcomeStyle(r.Outcome), r.Ending.String())
	}
	if !loop.NextRun.IsZero() {
		next = loop.NextRun.Local().Format(minute)
	}
	if !loop.NextRun.IsZero() && loop.LastRun == nil {
		next = "now"
	}
	spent := loop.Spent[run.PerMonth].String()
	if loop.Unmetered {
		caps, spent = []string{"none in dollars"}, "unmetered"
	}
	return []string{name, string(loop.Pattern), level, strings.Join(caps, ", "), spent, loop.Target, last, next}
}
