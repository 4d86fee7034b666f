package diagnosis

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"pawl/internal/text"
)

// Facts are what is known about a failed command and its sandbox.
type Facts struct {
	// Repo is the path of the user's repository, by which the user's configuration names it.
	Repo string
	// Setup is true for setup, and false for a gate.
	Setup bool
	// OpenNetwork is true if the command has the machine's network.
	OpenNetwork bool
	// Sidecars is true if any sidecar is declared.
	Sidecars bool
	// Root is true if the user is root.
	Root bool
	// Variables are the names of the variables that the user's configuration passes in.
	Variables []string
	// Locate says where the user has a path that the command did not find. It returns the path to put in the
	// configuration.
	Locate func(path string) (Place, string)
}

// Place is where the user has a file that a command in the sandbox does not have.
type Place int

// The places.
const (
	// Nowhere means that the user has no such file either, or that the command does have it.
	Nowhere Place = iota
	// Ignored is in the user's repository, where git ignores the file.
	Ignored
	// Hidden is outside the repository.
	Hidden
	// Home is the user's home directory, where the command has looked in its own.
	Home
)

// maxAdvice limits the advice for one command. The first causes usually explain the rest.
const maxAdvice = 4

// Advice returns what to do about each symptom that the facts bear out. Each item is a sentence about "it",
// the command.
func Advice(symptoms []Symptom, facts Facts) []string {
	var advice []string
	for _, s := range symptoms {
		if line := facts.advise(s); line != "" && !slices.Contains(advice, line) {
			advice = append(advice, line)
		}
	}
	return advice[:min(len(advice), maxAdvice)]
}

func (f Facts) advise(s Symptom) string {
	switch s.Cause {
	case RefusedPort:
		return f.refusedPort(s.Subject)
	case NoNetwork:
		return f.noNetwork(s.Subject)
	case MissingDownload:
		if !f.Setup {
			return "it needs a package that setup has not downloaded, and the gates have no network. " +
				"Download the package in `setup`, in " + repoConfig
		}
	case MissingBuild:
		if !f.Setup {
			return fmt.Sprintf("it imports %s, which a build probably makes. Under `gates` in %s, "+
				"start its command with the build, as in:\nnpm run build && npm test", s.Subject, repoConfig)
		}
	case MissingPath:
		return f.missingPath(s.Subject)
	case ReadOnlyPath:
		return fmt.Sprintf("it writes to %s, which is read-only in the sandbox. "+
			"Have it write to the checkout, $HOME or $TMPDIR instead", cmp.Or(s.Subject, "a path"))
	case MissingProgram:
		return fmt.Sprintf("it needs the program %s, which is not found in the sandbox. Install the program in `setup`, "+
			"or on this machine. If it is already on your PATH, `expose` its directory in your own configuration", s.Subject)
	case MissingVariable:
		return f.missingVariable(s.Subject)
	case TimeLimit:
		if !f.Setup {
			return fmt.Sprintf("it was stopped after %s. If it needs longer, raise the gate's `timeout` in %s. "+
				"If it waits for input or watches files, make it run once", s.Subject, repoConfig)
		}
	case RefusesRoot:
		if f.Root {
			return "it runs a program that refuses to run as root. Run Pawl as another user"
		}
	case NeedsPrivileges:
		return "it needs privileges that no command in the sandbox has, even as root. " +
			"Leave those tests out of the gate, or run Pawl as a user for whom they are skipped"
	}
	return ""
}

const repoConfig = ".pawl/config.yaml"

// services names the servers that usually listen on a port.
var services = map[string]string{
	"3306": "MySQL", "5432": "PostgreSQL", "5672": "RabbitMQ", "6379": "Redis", "9092": "Kafka",
	"9200": "Elasticsearch", "11211": "Memcached", "27017": "MongoDB",
}

// firstEphemeralPort starts the ports that Linux gives to a test which asks for any free one.
// A test that is refused there has failed to start its own server.
const firstEphemeralPort = "32768"

const anySidecar = "sidecars: {NAME: {run: COMMAND THAT SERVES, ready: COMMAND THAT PASSES ONCE IT DOES}}"

func (f Facts) refusedPort(port string) string {
	if f.Setup || len(port) == len(firstEphemeralPort) && port >= firstEphemeralPort {
		return ""
	}
	what := "a service"
	if port != "" {
		what = cmp.Or(services[port], what) + " on port " + port
	}
	switch {
	case f.Sidecars:
		return fmt.Sprintf("it connects to %s, and no sidecar listens there. Check the ports of `sidecars` in %s",
			what, repoConfig)
	case port == "6379":
		return fmt.Sprintf("it connects to %s, which does not run in the sandbox. Add this to %s:\n"+
			`sidecars: {redis: {run: "redis-server --dir $TMPDIR", ready: redis-cli ping}}`, what, repoConfig)
	case services[port] == "":
		return fmt.Sprintf("it connects to %s, and nothing listens there. If the tests start that server, "+
			"they may not wait for it. Otherwise add this to %s:\n%s", what, repoConfig, anySidecar)
	default:
		return fmt.Sprintf("it connects to %s, which does not run in the sandbox. Add this to %s:\n%s",
			what, repoConfig, anySidecar)
	}
}

// isReserved reports whether a name never resolves. Tests use such names on purpose.
func isReserved(host string) bool {
	return slices.Contains([]string{".invalid", ".test", ".example"}, path.Ext(host))
}

func (f Facts) noNetwork(host string) string {
	what, entry := cmp.Or(host, "the network"), cmp.Or(host, "HOST")
	switch {
	case isReserved(host), host == "localhost":
		return ""
	case f.OpenNetwork:
		return fmt.Sprintf("it cannot reach %s, although the sandbox allows that. Check this machine's network", what)
	case f.Setup:
		return fmt.Sprintf("it cannot reach %s. %s", what, f.grant("setup_network", entry))
	case host != "" && !strings.Contains(host, "."):
		return fmt.Sprintf("it looks for the host %s, which is probably a service in a container. "+
			"Declare the service under `sidecars` in %s, and have the tests connect to localhost", host, repoConfig)
	default:
		return fmt.Sprintf("it cannot reach %s from the sandbox. If the agent may reach that too, add this to %s:\n"+
			"network: [%s]", what, repoConfig, entry)
	}
}

func (f Facts) missingPath(name string) string {
	switch place, found := f.Locate(name); place {
	case Ignored:
		return fmt.Sprintf("it needs %s, which git ignores, so no checkout has it. `setup` can make the file. %s",
			found, f.grant("carry", found))
	case Hidden:
		return fmt.Sprintf("it needs %s, which the sandbox hides. %s", found, f.grant("expose", found))
	case Home:
		return fmt.Sprintf("it needs %s, and the sandbox has a home directory of its own. Have `setup` make the file",
			found)
	case Nowhere:
	}
	return ""
}

func (f Facts) missingVariable(name string) string {
	if slices.Contains(f.Variables, name) {
		return ""
	}
	what := "an environment variable"
	if name != "" {
		what = "the variable " + name
	}
	return fmt.Sprintf("it needs %s, and the sandbox does not get your environment. The command can set it. %s",
		what, f.grant("env", cmp.Or(name, "NAME")))
}

// grant tells the user how to give the repository something that only the user's own configuration can give.
// The repository's commands have asked for it, so the user is reminded of who gets it.
func (f Facts) grant(key, value string) string {
	return fmt.Sprintf("If you trust the repository and the agent with it, add this to your own configuration:\n"+
		"repos: {%q: {%s: [%s]}}", f.Repo, key, value)
}

// WithoutCI returns a gate's command as it runs without the variable CI.
func WithoutCI(command string) string { return "unset CI; " + command }

// CIAdvice says what to do about a gate that does better without the variable CI.
// stillFailing is the number of tests that fail either way.
func CIAdvice(command string, stillFailing int) string {
	what := "it passes"
	if stillFailing > 0 {
		what = "it fails only " + text.Count(stillFailing, "test")
	}
	return fmt.Sprintf("%s without CI=true, which Pawl sets. Under `gates` in %s, make this its command:\n%s",
		what, repoConfig, WithoutCI(command))
}

// CIWords are the texts that a line which reads the variable CI contains. [ReadsCI] decides about such a line.
func CIWords() []string { return []string{"CI", "ci-info", "is-ci", "is_ci"} }

var readsCI = anyOf(
	`\benv\.CI\b`, `(?i:env|environ)\w*(?:\.get|::var\w*|!)?[(\[]\s*['"]CI['"]`, `['"]CI['"] in os\.environ`,
	`\$[{(]?CI\b`, `\bisCI\b`, `['"](?:ci-info|is-ci)['"]`, `\bis_ci\b`,
)

// ReadsCI reports whether a line of source reads the variable CI.
func ReadsCI(line string) bool { return readsCI().MatchString(line) }
