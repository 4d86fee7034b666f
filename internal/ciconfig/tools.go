package ciconfig

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A tool is a program that makes a check when its command matches a pattern.
type tool struct {
	kind Kind
	// name is what a gate for the tool is called. If it is empty, the gate is named after the program.
	name string
	// command matches the start of the command, up to the end of a word.
	command string
}

// checkOnly matches the arguments with which a formatter only reports.
const checkOnly = `( \S+)* (--check(-only|-formatted)?|--diff|--dry-run|--verify-no-changes|--list-different|-c|-l|-d)`

var tools = []tool{
	{Test, "test", `(go|cargo|dotnet|swift|mix|deno|bun|dart|flutter|meson|bazel|bazelisk|sbt|stack|cabal|hatch) test`},
	{Test, "test", `pytest|py\.test|unittest|nose2|trial|(\S*/)?(manage\.py|django|django-admin|setup\.py) test`},
	{Test, "test", `\S*(run_?tests?|tests?)\.py`},
	{Test, "test", `jest|vitest|mocha|ava|tap|tape|uvu|borp|jasmine|node( \S+)* --test|playwright test`},
	{Test, "test", `gotestsum|ginkgo|cargo (nextest run|llvm-cov|tarpaulin|hack( \S+)* test)|ctest|bats|prove`},
	{Test, "test", `rspec|(rake|rails) (test|spec)|phpunit|pest|zig build test|ninja( \S+)* test`},
	{Test, "test", `cmake --build( \S+)* (--target|-t) (test|check)`},
	{Test, "test", `mvnw?( \S+)* (test|verify|package|install)|gradlew?( \S+)* (\S*:)?(test|check|build)`},
	{Types, "", `mypy|pyright|basedpyright|pytype|(ty|pyre|pyrefly) check|tsc|vue-tsc|tsd|svelte-check|phpstan|psalm`},
	{Types, "check", `(cargo|deno|flow) check|cargo hack( \S+)* check`},
	{Lint, "vet", `go vet`},
	{Lint, "clippy", `cargo( hack( \S+)*)? clippy`},
	{Lint, "format", `(gofmt|gofumpt|goimports|shfmt|black|isort|prettier|rustfmt|clang-format)` + checkOnly},
	{Lint, "format", `((cargo|deno|terraform|zig) fmt|(ruff|mix|dotnet|dart) format)` + checkOnly + `|dprint check`},
	{Lint, "pre-commit", `pre-commit run`},
	{Lint, "", `golangci-lint run|staticcheck|revive|golint|errcheck|gosec|ruff( check| \.\S*)|flake8|pylint|pyflakes`},
	{Lint, "", `pycodestyle|pydocstyle|bandit|codespell|typos|eslint|oxlint|xo|standard|stylelint|knip|publint`},
	{Lint, "", `biome (check|ci|lint)|markdownlint(-cli2)?|shellcheck|yamllint|actionlint|hadolint|clang-tidy|cppcheck`},
	{Lint, "", `rubocop|standardrb|phpcs|swiftlint|ktlint`},
	{Lint, "lint", `deno lint|mix credo|(dart|flutter) analyze|mvnw?( \S+)* (spotless|checkstyle|pmd|spotbugs):check`},
	{Lint, "lint", `gradlew?( \S+)* (spotlessCheck|ktlintCheck|detekt|checkstyleMain|lint)`},
}

var toolPatterns = sync.OnceValue(func() []*regexp.Regexp {
	patterns := make([]*regexp.Regexp, len(tools))
	for i, t := range tools {
		patterns[i] = regexp.MustCompile(`^(` + t.command + `)( |$)`)
	}
	return patterns
})

// The patterns for other commands. Each matches a command without its launchers.
var (
	// checksNothing matches the arguments with which a tool changes files, waits, or skips its check.
	checksNothing = lazyRegexp(` (--(version|help|fix|write|watch|no-run|collect-only|init|showConfig|exit-zero)|` +
		`-D ?(skipTests|maven\.test\.skip)(=true)?|-x test|-(fuzz|bench)(=\S*)?|--update-snapshots?|` +
		`--snapshot-update)( |$)|` +
		`^(gofmt|gofumpt|goimports|shfmt|prettier)( \S+)* -w|^playwright install|^cargo llvm-cov (report|clean)`)
	delivers = lazyRegexp(`^((npm|pnpm|yarn|cargo|poetry|uv|hatch|flit|changeset|lerna|jsr)( \S+)* publish|` +
		`twine upload|(docker|git|gem|helm) push|mvnw?( \S+)* (deploy|release:\S+)|gradlew?( \S+)* publish\S*|` +
		`goreleaser|semantic-release|codecov\S*|coveralls|goveralls|gh|glab|aws|gcloud|az|kubectl|scp|rsync|ssh|` +
		`vercel|netlify|wrangler|terraform apply)( |$)`)
	installs = lazyRegexp(`^((pip3?|pipx|uv( pip| tool| python)?|poetry|pdm|pipenv|conda|mamba|micromamba|npm|pnpm|` +
		`yarn|bun|go|cargo|bundle|gem|composer|mise|asdf|playwright|pre-commit|rustup( \w+)?)( -\S+)* ` +
		`(install(-ci)?(-test)?|clean-install|i|ci|cit|add|sync|get|fetch|download|uninstall|install-hooks|mod download)` +
		`( |$)|composer( -\S+)* update( |$)|` +
		`(apt|apt-get|apk|dnf|yum|brew|corepack|rustup|nvm)( |$)|yarn( -\S+)*$)`)
	builds = lazyRegexp(`^(cmake|meson (setup|compile|build\S*)|ninja|\S*/(configure|autogen\.sh)|autoreconf|` +
		`make( -\S+| \d+| \$…| all| build| \w+=\S*)*$|(npm|pnpm|yarn|bun)( -\S+)*( run)? build$)( |$)`)
	// needsBuild matches the checks that do not build what they check.
	needsBuild = lazyRegexp(`^(ctest|meson|ninja|cmake|make|clang-tidy|npm|pnpm|yarn|bun|npx|\./)`)
	// changesNothing matches the commands on which no later check depends.
	changesNothing = lazyRegexp(`^(echo|printf|ls|cat|pwd|set|env|printenv|which|true|:|sleep|date|uname|nproc|df|` +
		`source|\.|trap|exit|git|grep|test|\[|tee|head|tail|sed -n|chmod|mkdir|venv|virtualenv|uv (venv|lock)|\w+ config|` +
		`go (version|env|build|list|mod (verify|tidy))|cargo (build|test|doc|tree|update --workspace --locked)|coverage|` +
		`pip3? (list|freeze|check)|pg_isready|redis-cli|mysqladmin|(docker|docker-compose)|systemctl|service|` +
		`poetry env|mvnw?|gradlew?|\S+ (--version|-version|-v|-V|version))( |$)`)
	needsNetwork = lazyRegexp(`^(curl|wget|go run( -\S+)* \S+@\S+|(npm|pnpm|yarn|cargo) (audit|deny)|govulncheck|` +
		`pip-audit|tox|nox|cargo( \S+)* --(manifest-path|target)|gradlew?( \S+)* --(scan|refresh-dependencies))( |$)`)

	// launcher matches a prefix that only starts another command.
	launcher = lazyRegexp(`^(((uv|poetry|pdm|pipenv|rye|pipx) run|uvx|uv tool run)` +
		`( (--(with|group|extra|python|only-group|from|project|package|directory|spec)|-p) \S+| -\S+)*|` +
		`(npx|bunx|(npm|pnpm|yarn) (exec|dlx))( -\S+)*|bundle exec|mise (exec|x)( \S+)*? --|go tool|` +
		`(python[\d.]*|coverage run)( -[WX] \S+| -[a-ln-zA-Z-]\S*)*( -m)?|(env|cross-env|c8|nyc)( -u \S+| -\S+)*|` +
		`sudo( -u \S+| -\S+)*|xvfb-run( -\S+)*|time|exec|timeout( -\S+)* \d\S*|\w+=\S*) `)
	nodeLauncher = lazyRegexp(`^(npx|bunx|npm|pnpm|yarn)$`)
	// pythonRunner matches the launchers that only put the project's virtual environment on PATH. The sandbox does that
	// too, and they would try to reach the network.
	pythonRunner = lazyRegexp(`(^|= *\S* |&& |\$\(|\n)((uv|poetry|pdm|pipenv|rye|pipx) run|uvx|uv tool run)` +
		`( (--(with|group|extra|python|only-group|from|spec)|-p) \S+| --(locked|frozen|no-\S+|all-\S+|dev|isolated|` +
		`(with|group|extra|python|only-group)=\S+)| --)* ([^-])`)
	// cosmetic matches the arguments that only change how a check reports.
	cosmetic = lazyRegexp(`^(-v+|-q|-r[aAfEsxX]+|--(verbose|quiet|silent|colou?r\S*|tb=\S+|show-diff-on-failure|cov\S*|` +
		`junit-?xml\S*|durations\S*|batch-mode|no-transfer-progress|output-on-failure|locked)|-cover\S*|-B|-ntp|--)$`)
)

// withoutPythonRunner removes launchers such as `uv run` from a script.
func withoutPythonRunner(script string) string {
	pattern := pythonRunner()
	return pattern.ReplaceAllStringFunc(script, func(match string) string {
		groups := pattern.FindStringSubmatch(match)
		return groups[1] + groups[len(groups)-1]
	})
}

// flat returns words as one line in which each word is still one word.
func flat(words []string) string {
	result := make([]string, len(words))
	for i, word := range words {
		result[i] = strings.ReplaceAll(word, " ", "·")
	}
	return strings.Join(result, " ")
}

var localProgram = lazyRegexp(`(^|/)(node_modules/\.bin|\.?venv/bin|vendor/bin|bin)/[^/]+$|(^|/)(mvnw|gradlew)$`)

// unwrap splits a command into the programs that launch it, and the command itself.
func unwrap(words []string) (launchers, command []string) {
	for len(words) > 1 {
		prefix := launcher().FindString(flat(words))
		if prefix == "" {
			break
		}
		launchers = append(launchers, words[0])
		words = words[strings.Count(prefix, " "):]
	}
	words = slices.Clone(words)
	if len(words) > 0 && localProgram().MatchString(words[0]) && !strings.HasSuffix(words[0], ".sh") {
		launchers = append(launchers, words[0])
		words[0] = path.Base(words[0])
	}
	if len(words) > 2 && words[0] == "cargo" && strings.HasPrefix(words[1], "+") {
		words = slices.Delete(words, 1, 2)
	}
	return launchers, words
}

// toolOf returns the tool that a command without launchers runs.
func toolOf(words []string) (tool, bool) {
	line := flat(words)
	i := slices.IndexFunc(toolPatterns(), func(p *regexp.Regexp) bool { return p.MatchString(line) })
	if i < 0 || checksNothing().MatchString(line) {
		return tool{}, false
	}
	t := tools[i]
	if t.name == "" {
		t.name = words[0]
	}
	return t, true
}

var (
	deliveryName = lazyRegexp(`(?i)^((pre|post)?[-_ :]?(deploy|publish|release|upload)|pages|docker[-_](push|build))`)
	// otherName matches the names of tasks that are not meant to decide whether a change is good.
	otherName = lazyRegexp(`(?i)(^|[^a-z])(deploy|publish|release|upload|install|setup|fix|watch|update|bench\w*|` +
		`fuzz|clean|serve|start|bump|debug|ui|docs?)([^a-z]|$)|^(build|dev|compile|gen|generate|codegen)([^a-z]|$)`)
	typesName = lazyRegexp(`(?i)(^|[^a-z])(type-?checks?|types?|typing|mypy|pyright|tsc)([^a-z]|$)`)
	lintName  = lazyRegexp(`(?i)lint|(^|[^a-z])(vet|clippy|style|flake8|(fmt|format)[-_:]?check|` +
		`check[-_:]?(fmt|format))([^a-z]|$)`)
	testName = lazyRegexp(`(?i)(^|[^a-z])((unit|py|run)?tests?|specs?)([^a-z]|$)`)
)

// isDeliveryName reports whether the name of a job or a stage says that it ships the project.
func isDeliveryName(name string) bool { return deliveryName().MatchString(name) }

// kindOfName returns the kind of check that the name of a task promises, or "".
func kindOfName(name string) Kind {
	switch {
	case typesName().MatchString(name):
		return Types
	case lintName().MatchString(name):
		return Lint
	case testName().MatchString(name):
		return Test
	default:
		return ""
	}
}

// pythonTools are the tools that pip installs under the name of their program.
var pythonTools = strings.Fields(`pytest coverage nose2 mypy pyright basedpyright pytype ty pyrefly black isort ruff
	flake8 pylint pyflakes pycodestyle pydocstyle bandit codespell yamllint tox nox`)
