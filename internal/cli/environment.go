package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"pawl/internal/app"
	"pawl/internal/home"
)

// An environment describes where a command runs, and opens the command's session on demand.
type environment struct {
	// environ holds the environment variables, in the form of [os.Environ].
	environ []string
	// dir is the value of --directory.
	dir string
	// fleet is nil except in pawl-fleet.
	fleet Fleet
}

// A sessionFunc does the work of a command that needs a session.
type sessionFunc func(ctx context.Context, session *home.Session, args []string) error

// withSession adapts f to [cobra.Command.RunE]. It opens a session for f, and redacts secrets from f's error.
func (e *environment) withSession(f sessionFunc) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		session, err := home.NewSession(e.dir, e.environ, e.fleet)
		if err != nil {
			return err
		}
		defer session.Close()

		if e.fleet != nil {
			if err := e.fleet.Enter(cmd, session); err != nil {
				return session.RedactError(err)
			}
		}
		err = f(cmd.Context(), session, args)
		if status, ok := errors.AsType[exitStatusError](err); ok {
			return status
		}
		return session.RedactError(err)
	}
}

// newApp returns the app that starts and continues a command's runs.
func (e *environment) newApp(session *home.Session) *app.App {
	return &app.App{Session: session, Queue: e.fleet}
}
