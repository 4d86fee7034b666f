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
	"pawl/internal/secret"
	"pawl/internal/text"
	"pawl/internal/toolchain"
	"pawl/internal/workspace"
)

// Declared is what the audit takes from Pawl's own declarations.
type Declared struct {
	Protect []string
	// Loops counts those that load, which they do only with a cap. Broken names the others.
	Loops  int
	Broken []string
}

var (
	ciFile       = regexp.MustCompile(`^(\.(github|gitea|forgejo)/workflows/[^/]+\.ya?ml|\.(gitlab-ci|travis|drone|cirrus|woodpecker)\.ya?ml|\.(circleci|buildkite|woodpecker|ci|gitlab/ci)/.+|Jenkinsfile|\.?(azure-pipelines|appveyor|bitbucket-pipelines)\.ya?ml)$`)
	guideFile    = regexp.MustCompile(`(?i)^(AGENTS|CLAUDE)\.md$`)
	readmeFile   = regexp.MustCompile(`(?i)^readme(\.\w+)?$`)
	ownersFile   = regexp.MustCompile(`^((\.github|\.gitlab|\.gitea|docs)/)?CODEOWNERS$`)
	lintsOrTypes = regexp.MustCompile(`\b(go vet|golangci-lint|staticcheck|eslint|biome|oxlint|xo|tsc|tsd|ruff|flake8|pylint|mypy|pyright|clippy|shellcheck|rubocop|phpstan|checkstyle|clang-tidy|lint|type-?check|check:type\w*)\b`)

	anything = regexp.MustCompile(`\S`)
	// A workflow that only labels or locks issues has neither of these.
	namesTests   = regexp.MustCompile(`\b(tests?|pytest|tox|nox|nextest)\b`)
	runsCommands = regexp.MustCompile(`(?m)^#!|\b(run|script|commands?|include|language):|\bsh\b|uses:.*\.ya?ml`)
)

// read returns the checks that go by the commit's files.
func (m *measurement) read(ctx context.Context) ([]Check, error) {
	files, err := workspace.Files(ctx, m.Store, m.Base)
	if err != nil {
		return nil, err
	}
	// An empty file says nothing.
	holding := func(name, wanted *regexp.Regexp) string {
		for _, file := range files.Paths {
			if name.MatchString(file) {
				if content, _ := files.Read(file); wanted.MatchString(content) {
					return file
				}
			}
		}
		return ""
	}
	ci := cmp.Or(holding(ciFile, namesTests), holding(ciFile, runsCommands))
	guide, readme, owners := holding(guideFile, anything), holding(readmeFile, anything), holding(ownersFile, anything)
	protects := slices.ContainsFunc(files.Paths, func(file string) bool { return glob.Match(m.Declared.Protect, file) })
	protection := cmp.Or(owners, "no CODEOWNERS") + ", and no path that `protect` covers"
	if protects {
		protection = cmp.Or(owners, "no CODEOWNERS") + ", and `protect` covers " + text.List(m.Declared.Protect)
	}
	secrets, err := m.secrets(ctx)
	m.audit.Invisible = FindInvisible(files)
	return []Check{
		Check{Name: "ci", Max: 6}.award(share(ci != ""), cmp.Or(ci, "no definition of CI that runs anything"), "run the gates in CI, as L3 merges only what that has passed"),
		Check{Name: "instructions", Max: 4}.award(max(share(guide != ""), share(readme != "")/2), cmp.Or(guide, readme, "no AGENTS.md, and no README"), "say in AGENTS.md how to build, test and change this project"),
		lockfiles(files),
		m.linter(files),
		Check{Name: "protection", Max: 4}.award((share(owners != "")+share(protects))/2, protection, "name owners in CODEOWNERS, and what no agent may change under `protect` in .pawl/config.yaml"),
		m.loops(),
		secrets,
	}, err
}

func lockfiles(files toolchain.Files) Check {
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
	return Check{Name: "lockfiles", Max: 4}.award(share(unlocked == nil), evidence, "commit a lockfile that is up to date; `pawl run deps` says what is wrong with each")
}

// linter also looks into the script of package.json that a gate runs.
func (m *measurement) linter(files toolchain.Files) Check {
	check := Check{Name: "linter", Max: 4}
	manifest, _ := files.Read("package.json") // Without one, there is no script.
	for _, gate := range m.Gates {
		command := gate.Run
		if words := strings.Fields(command); len(words) > 1 && slices.Contains([]string{"npm", "pnpm", "yarn"}, words[0]) {
			command += " " + regexp.MustCompile(`"`+regexp.QuoteMeta(words[len(words)-1])+`"\s*:.*`).FindString(manifest)
		}
		if tool := lintsOrTypes.FindString(command); tool != "" {
			return check.award(1, fmt.Sprintf("the gate %s runs %s", gate.Name, tool), "")
		}
	}
	return check.award(0, "no gate lints or checks types", "add one to `gates`, such as go vet, tsc, ruff or cargo clippy")
}

func (m *measurement) loops() Check {
	var faults []string
	for _, loop := range m.audit.Invisible {
		faults = append(faults, loop.String())
	}
	for _, name := range m.Declared.Broken {
		faults = append(faults, "the loop "+name+" does not load")
	}
	return Check{Name: "loops", Max: 4}.award(share(faults == nil), cmp.Or(strings.Join(faults, "\n"), text.Count(m.Declared.Loops, "loop")+" declared with a cap, and no other agent is started"),
		"declare each as a loop with a cap, and have CI call `pawl run`; `pawl check` says what is wrong with one")
}

// secrets passes over tests and docs, whose keys are mostly made up. It never shows a value.
func (m *measurement) secrets(ctx context.Context) (Check, error) {
	var found []string
	isTest := m.TestFiles()
	err := m.Store.Each(ctx, m.Base, func(file, content string) error {
		if len(content) > maxSource || isTest(file) || samples.MatchString(file) {
			return nil
		}
		findings, err := secret.Find(ctx, file, content)
		for _, finding := range findings {
			found = append(found, fmt.Sprintf("%s (%s)", file, finding.Rule))
		}
		return err
	})
	return Check{Name: "secrets", Max: 4}.award(share(found == nil), cmp.Or(text.List(slices.Compact(found)), "none is committed"), "revoke each, and take it out: an agent reads all that is committed"), err
}

var samples = regexp.MustCompile(`(^|/)(vendor|node_modules|docs?|examples?|fixtures)/`)
