package cli

import (
	"context"
	"log/slog"

	"charm.land/lipgloss/v2"
	"github.com/spf13/cobra"

	"pawl/internal/app"
	"pawl/internal/home"
	"pawl/internal/service"
)

// Fleet is what pawl-fleet adds to pawl.
type Fleet interface {
	home.Fleet
	app.Queue
	// Extend adds the fleet's commands and flags to the tree of commands.
	Extend(root *cobra.Command, shell Shell)
	// Enter prepares a command's session.
	Enter(cmd *cobra.Command, session *home.Session) error
	// Watch keeps the dashboard of a service current, until the service stops.
	Watch(s *service.Service)
	// Probe tests the connection to the queue, and describes it.
	Probe(ctx context.Context) (string, error)
}

// ErrReported ends a command that has printed what is wrong with its input.
var ErrReported error = exitStatusError(exitUsage)

// Shell gives the commands of a [Fleet] their sessions and their output.
type Shell struct {
	env  *environment
	term *terminal
}

// Define sets a command's action, and the most arguments that it takes.
func (s Shell) Define(cmd *cobra.Command, maxArgs int, action func(context.Context, *home.Session, []string) error) {
	cmd.Args, cmd.RunE = rangeArgs(0, maxArgs), s.env.withSession(action)
}

// Detach makes a long-running command independent of its terminal, and returns its logger.
func (s Shell) Detach() *slog.Logger {
	s.term.detach()
	return s.term.logger()
}

// Line is a labelled line of a result.
type Line struct {
	Style       lipgloss.Style
	Label, Text string
}

// The styles of a [Line].
var (
	Good    = good
	Faint   = faint
	Caution = caution
	Bad     = bad
)

// Print prints a result: as JSON if the user asked for that, and otherwise as lines.
func (s Shell) Print(result any, lines []Line) error {
	return s.term.print(result, func() {
		for _, line := range lines {
			s.term.out.labelled(line.Style, line.Label, line.Text)
		}
	})
}
