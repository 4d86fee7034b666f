package readiness

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"pawl/internal/glob"
	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/run"
	"pawl/internal/secret"
	"pawl/internal/text"
	"pawl/internal/toolchain"
	"pawl/internal/verify"
	"pawl/internal/workspace"
)

// maxScannedBytes is the size of the largest file that is searched for secrets.
const maxScannedBytes = 512 << 10

// Declarations is what the audit needs to know about the repository's own configuration of Pawl.
type Declarations struct {
	// Protect holds the patterns of the files that no agent may change.
	Protect []string
	// Loops is the number of loops that load. A loop loads only if it has a cap.
	Loops int
	// Broken holds the names of the loops that do not load.
	Broken []string
}

var (
	ciFile = regexp.MustCompile(`^(` +
		`\.(github|gitea|forgejo)/workflows/[^/]+\.ya?ml` +
		`|\.(gitlab-ci|travis|drone|cirrus|woodpecker)\.ya?ml` +
		`|\.(circleci|buildkite|woodpecker|ci|gitlab/ci)/.+` +
		`|Jenkinsfile` +
		`|\.?(azure-pipelines|appveyor|bitbucket-pipelines)\.ya?ml)$`)
	guideFile  = regexp.MustCompile(`(?i)^(AGENTS|CLAUDE)\.md$`)
	readmeFile = regexp.MustCompile(`(?i)^readme(\.\w+)?$`)
	ownersFile = regexp.MustCompile(`^((\.github|\.gitlab|\.gitea|docs)/)?CODEOWNERS$`)
	// samplePath matches third-party code, documentation and examples.
	samplePath = toolchain.Regexp(`(^|/)(%s|docs?|examples?|fixtures)/`,
		func(t *toolchain.Toolchain) []string { return t.Dependencies.VendorDirs })

	notBlank     = regexp.MustCompile(`\S`)
	runsCommands = regexp.MustCompile(`(?m)^#!|\b(run|script|commands?|include|language):|\bsh\b|uses:.*\.ya?ml`)
)

// checkFiles returns the checks that only read the files of the verifier's base, and the undeclared agents in them.
func checkFiles(ctx context.Context, v verify.Verifier, declared Declarations) ([]Check, []UndeclaredAgent, error) {
	files, err := workspace.Files(ctx, v.Store, v.Base)
	if err != nil {
		return nil, nil, err
	}
	secrets, err := checkSecrets(ctx, v)
	if err != nil {
		return nil, nil, err
	}
	undeclared := FindUndeclaredAgents(files)
	checks := []Check{
		checkCI(files),
		checkInstructions(files),
		checkLockfiles(files),
		checkLinter(files, v.Gates),
		checkProtection(files, declared.Protect),
		checkLoops(declared, undeclared),
		secrets,
	}
	return checks, undeclared, nil
}

// findFile returns the first file whose path and content match, or "".
func findFile(files toolchain.Files, path *regexp.Regexp, matches func(content string) bool) string {
	for _, file := range files.Paths {
		if !path.MatchString(file) {
			continue
		}
		if source, _ := files.Read(file); matches(source) { // An unreadable file counts as empty.
			return file
		}
	}
	return ""
}

// checkCI looks for a CI definition that runs something. A workflow that only labels or locks issues does not count.
func checkCI(files toolchain.Files) Check {
	file := findFile(files, ciFile, toolchain.RunsTests)
	if file == "" {
		file = findFile(files, ciFile, runsCommands.MatchString)
	}
	return Check{Name: "ci", Max: 6}.award(allOrNothing(file != ""),
		cmp.Or(file, "no definition of CI that runs anything"),
		"run the gates in CI, because L3 merges only what CI has passed")
}

// checkInstructions gives all the points for instructions to agents, and half of them for a README.
func checkInstructions(files toolchain.Files) Check {
	guide := findFile(files, guideFile, notBlank.MatchString)
	readme := findFile(files, readmeFile, notBlank.MatchString)
	return Check{Name: "instructions", Max: 4}.award(max(allOrNothing(guide != ""), allOrNothing(readme != "")/2),
		cmp.Or(guide, readme, "no AGENTS.md, and no README"),
		"say in AGENTS.md how to build, test and change this project")
}

func checkLockfiles(files toolchain.Files) Check {
	projects, unread := lockfile.ReadAll(files, []string{"**/{doc,docs,example,examples,test,tests}"})
	var locked, unlocked []string
	for _, p := range projects {
		locked = append(locked, p.File)
	}
	for _, u := range unread {
		unlocked = append(unlocked, u.File)
	}
	evidence := cmp.Or(text.List(locked), "there is no dependency to lock")
	if unlocked != nil {
		evidence = "not locked, or not readable: " + text.List(unlocked)
	}
	return Check{Name: "lockfiles", Max: 4}.award(allOrNothing(unlocked == nil), evidence,
		"commit a lockfile that is up to date; "+text.Command("run deps")+" says what is wrong with each")
}

// checkLinter looks for a linter or a type checker in each gate's command, and in the script that the command runs.
func checkLinter(files toolchain.Files, gates []run.Gate) Check {
	check := Check{Name: "linter", Max: 4}
	for _, gate := range gates {
		commands := []string{gate.Run}
		for _, t := range toolchain.All() {
			if t.Audit.ScriptOf != nil {
				commands = append(commands, t.Audit.ScriptOf(gate.Run, files.In(gate.Dir)))
			}
		}
		if tool := toolchain.Linter(strings.Join(commands, " ")); tool != "" {
			return check.award(1, fmt.Sprintf("the gate %s runs %s", gate.Name, tool), "")
		}
	}
	var examples []string
	for _, t := range toolchain.All() {
		if t.Audit.SuggestedLinter != "" {
			examples = append(examples, t.Audit.SuggestedLinter)
		}
	}
	last := len(examples) - 1
	fix := "add one to `gates`, such as " + strings.Join(examples[:last], ", ") + " or " + examples[last]
	return check.award(0, "no gate lints or checks types", fix)
}

// checkProtection gives half the points for code owners, and half for a `protect` that covers some file.
func checkProtection(files toolchain.Files, protect []string) Check {
	owners := findFile(files, ownersFile, notBlank.MatchString)
	protectsFile := slices.ContainsFunc(files.Paths, func(file string) bool { return glob.Match(protect, file) })
	coverage := "no path that `protect` covers"
	if protectsFile {
		coverage = "`protect` covers " + text.List(protect)
	}
	return Check{Name: "protection", Max: 4}.award((allOrNothing(owners != "")+allOrNothing(protectsFile))/2,
		cmp.Or(owners, "no CODEOWNERS")+", and "+coverage,
		"name owners in CODEOWNERS, and what no agent may change under `protect` in .pawl/config.yaml")
}

// checkLoops passes if every agent that the repository starts is a loop with a cap.
func checkLoops(declared Declarations, undeclared []UndeclaredAgent) Check {
	var problems []string
	for _, agent := range undeclared {
		problems = append(problems, agent.String())
	}
	for _, name := range declared.Broken {
		problems = append(problems, "the loop "+name+" does not load")
	}
	evidence := strings.Join(problems, "\n")
	if problems == nil {
		evidence = text.Count(declared.Loops, "loop") + " declared with a cap, and no other agent is started"
	}
	return Check{Name: "loops", Max: 4}.award(allOrNothing(problems == nil), evidence,
		"declare each as a loop with a cap, and have CI call "+text.Command("run")+"; "+
			text.Command("check")+" says what is wrong with one")
}

// checkSecrets skips tests and documentation, whose keys are mostly made up. It never shows a secret's value.
func checkSecrets(ctx context.Context, v verify.Verifier) (Check, error) {
	isTest := verify.TestFiles(v.Gates, v.Tests)
	var found []string
	err := v.Store.Search(v.Base).EachFile(ctx, func(file, content string) error {
		if len(content) > maxScannedBytes || isTest(file) || samplePath().MatchString(file) {
			return nil
		}
		findings, err := secret.Find(ctx, file, content)
		for _, finding := range findings {
			found = append(found, fmt.Sprintf("%s (%s)", file, finding.Rule))
		}
		return err
	})
	if err != nil {
		return Check{}, err
	}
	return Check{Name: "secrets", Max: 4}.award(allOrNothing(found == nil),
		cmp.Or(text.List(slices.Compact(found)), "none is committed"),
		"revoke each, and take it out: an agent reads all that is committed"), nil
}
