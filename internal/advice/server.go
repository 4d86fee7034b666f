package advice

import (
	"regexp"
	"slices"

	"pawl/internal/run"
	"pawl/internal/text"
)

// serverCommand matches the commands that take --server, as this package writes them for either program.
// A pipe may follow.
var serverCommand = regexp.MustCompile(`^pawl(?:-fleet)?( (?:answer|approve|reject|resume|rewind|stop|show|dismiss)` +
	` \w+(?: --diff| --follow| --budget USD| STEP| "\w+")*)((?: \| git apply)?)$`)

// OnServer adapts steps to a user whose run is on a server. It leaves out those that need the server's files.
func OnServer(steps []Step, server string) (adapted []Step) {
	for _, step := range steps {
		parts := serverCommand.FindStringSubmatch(step.Command)
		if parts == nil {
			continue
		}
		step.Command = text.Program + parts[1] + " --server " + quote(server) + parts[2]
		if !slices.Contains(adapted, step) {
			adapted = append(adapted, step)
		}
	}
	return adapted
}

// Fetch returns the command that applies a run's change without its branch.
func Fetch(id run.ID) Step {
	return Step{text.Program + " show " + string(id) + " --diff | git apply", "apply it to your working tree"}
}
