package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"pawl/internal/home"
	"pawl/internal/query"
	"pawl/internal/run"
	"pawl/internal/text"
)

func newListCommand(env *environment, term *terminal) *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the loops, with their levels, caps, spend and runs",
		Long: `For each loop, Pawl shows its declared and effective levels, its caps, spend,
target and last run, and when it is next due. The list includes invisible loops,
which are agents that the repository runs outside Pawl.`,
		Example: "  pawl list",
		Args:    rangeArgs(0, 0),
		RunE: env.withSession(func(ctx context.Context, session *home.Session, _ []string) error {
			loops, err := query.Loops(ctx, session)
			if err != nil {
				return err
			}
			return term.print(loops, func() { printLoops(term.out, loops, session.Home.InFleet()) })
		}),
	}
}

func printLoops(s *stream, loops []query.ListedLoop, inFleet bool) {
	if len(loops) == 0 {
		s.line("No loops yet. " + text.Command("init") + " writes one to start from.")
		return
	}
	rows := make([]row, len(loops))
	for i, loop := range loops {
		rows[i] = loopRow(loop)
	}
	s.table([]string{"LOOP", "PATTERN", "LEVEL", "CAPS", "THIS MONTH", "TARGET", "LAST RUN", "NEXT DUE"}, rows)

	for _, loop := range loops {
		if loop.UndeclaredAgent != nil {
			s.labelled(caution, "note", loop.UndeclaredAgent.String())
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
	if !inFleet && slices.ContainsFunc(loops, func(loop query.ListedLoop) bool { return loop.Schedule != "" }) {
		s.labelled(faint, "note",
			"Loops run on schedule only while `pawl serve` is running, and once they are on the default branch.")
	}
}

func loopRow(loop query.ListedLoop) row {
	name := cell{text: loop.Name}
	if loop.Error != "" {
		return row{name, {text: "broken", style: bad}}
	}
	if loop.UndeclaredAgent != nil {
		return row{name, {text: "invisible", style: caution}, {text: "-"}, {text: "none"}}
	}

	level := string(loop.EffectiveLevel)
	if loop.Level != loop.EffectiveLevel {
		level += fmt.Sprintf(" (of %s)", loop.Level)
	}
	spent := loop.Spent[run.PerMonth].String()
	if loop.Unmetered {
		spent = "unmetered"
	}
	lastRun := cell{text: "never"}
	if r := loop.LastRun; r != nil {
		lastRun.text = r.Started.Local().Format(timeLayout) + " " + r.Ending.String()
		lastRun.style = outcomeStyle(r.Outcome)
	}
	return row{
		name,
		{text: string(loop.Pattern)},
		{text: level},
		{text: loopCaps(loop)},
		{text: spent},
		{text: loop.Target},
		lastRun,
		{text: nextDue(loop)},
	}
}

// loopCaps lists a loop's caps, with the spend so far for each cap that covers a period.
func loopCaps(loop query.ListedLoop) string {
	if loop.Unmetered {
		return "none in dollars"
	}
	var caps []string
	for _, c := range loop.Budget.Caps(run.ScopeLoop) {
		if c.Period == run.PerRun {
			caps = append(caps, c.String())
		} else {
			caps = append(caps, fmt.Sprintf("%s of %s a %s", loop.Spent[c.Period], c.Amount, c.Period))
		}
	}
	return strings.Join(caps, ", ")
}

func nextDue(loop query.ListedLoop) string {
	switch {
	case loop.NextRun.IsZero():
		return "-"
	case loop.LastRun == nil:
		return "now"
	default:
		return loop.NextRun.Local().Format(timeLayout)
	}
}
