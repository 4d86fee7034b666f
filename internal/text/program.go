package text

import (
	"os"
	"path/filepath"
	"strings"
)

// Program is the command that messages tell the user to type. In a fleet it is pawl-fleet, because pawl refuses to run
// there. It is pawl in any other program, such as one that uses the Go API.
var Program = func() string {
	if len(os.Args) > 0 && strings.HasPrefix(filepath.Base(os.Args[0]), "pawl-fleet") {
		return "pawl-fleet"
	}
	return "pawl"
}()

// Command returns one of Pawl's commands as a message quotes it, such as `pawl show RUN`.
func Command(arguments string) string { return "`" + Program + " " + arguments + "`" }
