package advice

import (
	"regexp"

	"pawl/internal/run"
)

// serverCommand matches the commands that take --server, as this package writes them. A pipe may follow.
var serverCommand = regexp.MustCompile(`^(pawl (?:answer|approve|reject|resume|rewind|stop|show|dismiss) \w+` +
	`(?: --diff| --follow| --budget USD| STEP| "\w+")*)((?: \| git apply)?)$`)

// OnServer adapts steps to a user whose run is on a server. It leaves out those that need the server's files.
func OnServer(steps []Step, server string) (adapted []Step) {
	for _, step := range steps {
		if parts := serverCommand.FindStringSubmatch(step.Command); parts != nil {
			adapted = append(adapted, Step{parts[1] + " --server " + quote(server) + parts[2], step.Purpose})
		}
	}
	return adapted
}

// Fetch returns the command that applies a run's change without its branch.
func Fetch(id run.ID) Step {
	return Step{"pawl show " + string(id) + " --diff | git apply", "apply it to your working tree"}
}
