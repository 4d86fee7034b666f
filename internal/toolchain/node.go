package toolchain

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"pawl/internal/outline"
)

const (
	jsTemplate = "`(?:\\\\(?s:.)|[^`\\\\])*`"
	// jsClass is a character class, in which a slash does not end the regular expression.
	jsClass = `\[(?:\\.|[^\]\\\n])*\]`
	// jsRegexp includes the token before the slash, which tells a regular expression from a division.
	jsRegexp = `(?:[(=,:>&|!?]|return) ?/(?:\\.|` + jsClass + `|[^/\\\n[*])(?:\\.|` + jsClass + `|[^/\\\n[])*/`
)

const (
	pnpmWorkspaceFile = "pnpm-workspace.yaml"
	npmExecOptions    = "-p --package -c --call -w --workspace --prefix --registry --cache"
)

var nodeToolchain = Toolchain{
	Name:    "node",
	Project: ProjectRules{Markers: []string{"package.json", pnpmWorkspaceFile}, Detect: detectNode, Within: withinNode},
	Dependencies: DependencyRules{
		Manifests: []string{
			`package(-lock)?\.json`, `npm-shrinkwrap\.json`, `pnpm-(lock|workspace)\.yaml`, `yarn\.lock`,
			`\.npmrc`, `\.yarnrc(\.yml)?`,
		},
		// Husky installs its git hooks in .husky/_.
		Outputs:    []string{`node_modules`, `\.pnp\..*`, `\.yarn`, `install-state\.gz`, `\.pnpm-store`, `_`},
		VendorDirs: []string{"node_modules"},
	},
	Programs: ProgramRules{
		Tools:        []string{"node", "npm", "npx", "pnpm", "yarn", "corepack"},
		Interpreters: []string{"node", "deno", "bun", "tsx", "ts-node"},
		Launchers: []Launcher{
			{Program: "npx", Options: npmExecOptions, Provides: true},
			{Program: "npm", Subcommand: "exec", Options: npmExecOptions, Provides: true},
			{Program: "pnpm", Subcommand: "exec", Options: "-F --filter", DirOptions: "-C --dir", Provides: true},
			{Program: "yarn", Subcommand: "exec", DirOptions: "--cwd", Provides: true},
		},
	},
	Installation: InstallationRules{
		Managers:       map[string]string{"NODENV_ROOT": ".nodenv", "VOLTA_HOME": ".volta"},
		InstallMarkers: []string{"lib/node_modules", "lib/cli.js"},
		PackageDirs:    []string{"node_modules"},
	},
	Sandbox: SandboxRules{
		Env: func(Layout) Env { return Env{"npm_config_update_notifier": "false"} },
		SetupEnv: func(l Layout) Env {
			return Env{
				"npm_config_cache": filepath.Join(l.Packages, "npm"),
				"npm_config_audit": "false",
				"npm_config_fund":  "false",
			}
		},
		OfflineEnv:        Env{"npm_config_offline": "true"},
		ProxyURLVariables: []string{"YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"},
		ProxyEnv:          Env{"NODE_USE_ENV_PROXY": "1"},
	},
	Registry: RegistryRules{
		Defaults: []DefaultRegistry{
			{Hosts: []string{"registry.npmjs.org", "registry.yarnpkg.com"}, ReplacedBy: `(npm_config_)?registry\s*=`},
		},
		// npm gets the headers for a native module from the first host, and Corepack gets Yarn from the second.
		SetupHosts: []string{"nodejs.org", "repo.yarnpkg.com"},
		Variables:  []string{"npm_config_", "yarn_", "corepack_", `(NPM_TOKEN|NODE_AUTH_TOKEN|NODE_EXTRA_CA_CERTS)$`},
		Files: []SettingsFile{
			{Name: ".npmrc", Places: func(u User) []string {
				return []string{u.Env["NPM_CONFIG_USERCONFIG"], u.Env["npm_config_userconfig"], u.inHome(".npmrc")}
			}},
			{Name: ".yarnrc"},
			{Name: ".yarnrc.yml"},
			{Name: ".config/pnpm/rc", Places: func(u User) []string {
				if u.onMac && u.Env["XDG_CONFIG_HOME"] == "" {
					return []string{u.inHome("Library/Preferences/pnpm/rc")}
				}
				return []string{u.inConfig("pnpm/rc")}
			}},
		},
		RequiredSettings: func(u User) []string {
			return []string{
				"/usr/etc/npmrc", "/etc/npmrc", u.inHome(".npmrc"), u.inHome(".yarnrc"), u.inHome(".yarnrc.yml"),
			}
		},
		PublicSettings: []string{"nodedir", "integrity", "prompt"},
		HostLogins:     []string{`["']?//([^/\s]+)/`},
		ProxyVariables: []string{"NPM_CONFIG_HTTPS_PROXY"},
	},
	Tests: TestRules{
		Selectors: []string{`\s(?:-t|-g|--grep|--test-name-pattern|--testNamePattern)[ =]`},
		Cases:     []string{"**/{__tests__,__mocks__,__snapshots__}/*", "**/*.{test,spec}.*", "**/*.snap"},
		Settings: []string{
			"**/{jest,vitest,playwright,cypress,karma,ava}.{config,conf,setup,workspace}.*",
			"**/.{mocharc,nycrc,c8rc,taprc}*", "**/node_modules", "**/{.npmrc,.yarnrc,.yarnrc.yml}",
		},
		Mixed: []MixedFile{{
			Name: "package.json",
			Splice: spliceKeys(jsonFormat,
				"scripts", "workspaces", "config", "jest", "mocha", "ava", "vitest", "tap", "c8", "nyc"),
		}},
		FailureLines: []string{`^\s*[✕✖✗●×]`, `\d+ failing`},
		PassLines:    []string{`^\s*(# Subtest|[✓✔])`},
		Narrow:       narrowTestScript,
	},
	Source: SourceRules{
		Extensions: []string{".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"},
		Language: &outline.Lexer{
			Layout:   outline.Newlines,
			Comments: outline.SlashComment,
			Strings:  strings.Join([]string{outline.DoubleQuoted, outline.SingleQuoted, jsTemplate, jsRegexp}, "|"),
			Inert:    `^[ \t]*(?:import|export \*|(?:export )?(?:declare|type|interface)) [\w{*"'].*`,
			Keywords: []string{"function", "const", "await", "yield"},
		},
		Generated: []string{`\.(min|d|test-d)\.\w+$`},
		Auxiliary: []string{`\.config\.\w+$`},
	},
	Audit: AuditRules{
		Linters:          []string{"eslint", "biome", "oxlint", "xo", "tsc", "tsd", `check:type\w*`},
		SuggestedLinter:  "tsc",
		ScriptOf:         packageScript,
		ScriptFiles:      []string{`package\.json`},
		ScriptExtensions: []string{"js", "mjs", "ts"},
		PackageRunners:   []string{"npx", "bunx", "dlx"},
	},
}

// packageJSON is the part of a package.json that detection reads.
type packageJSON struct {
	PackageManager  string
	Scripts         struct{ Test, Preinstall, Install, Postinstall, Prepare, Prepublish string }
	Dependencies    json.RawMessage
	DevDependencies json.RawMessage
	Workspaces      json.RawMessage
}

// buildsNothing matches the install scripts that only set up git hooks or check the package manager.
var buildsNothing = regexp.MustCompile(`^(|husky( install)?|simple-git-hooks|lefthook install|npx only-allow \w+)$`)

// buildsOnInstall reports whether installing the package runs a script that may build it.
func (p packageJSON) buildsOnInstall() bool {
	s := p.Scripts
	scripts := []string{s.Preinstall, s.Install, s.Postinstall, s.Prepare, s.Prepublish}
	return slices.ContainsFunc(scripts, func(script string) bool { return !buildsNothing.MatchString(script) })
}

// hasTests reports whether the package has a test script, other than the one that `npm init` writes.
func (p packageJSON) hasTests() bool {
	return p.Scripts.Test != "" && !strings.Contains(p.Scripts.Test, "no test specified")
}

func readPackageJSON(files Files) (packageJSON, error) {
	var manifest packageJSON
	if !files.Has("package.json") {
		return manifest, nil // The root of a pnpm workspace needs no manifest.
	}
	source, err := files.Read("package.json")
	if err != nil {
		return manifest, err
	}
	if err := json.Unmarshal([]byte(source), &manifest); err != nil {
		return manifest, fmt.Errorf("package.json: %w", err)
	}
	return manifest, nil
}

func detectNode(dir Directory) (Recipe, error) {
	if !dir.Has("package.json", pnpmWorkspaceFile) {
		return Recipe{}, nil
	}
	manifest, err := readPackageJSON(dir.Files)
	if err != nil {
		return Recipe{}, err
	}
	recipe := packageManagerRecipe(dir.Files, manifest.PackageManager)
	recipe.Builds = manifest.buildsOnInstall()
	hasDependencies := manifest.Dependencies != nil || manifest.DevDependencies != nil || manifest.Workspaces != nil
	if !recipe.Builds && !hasDependencies && !dir.Has(pnpmWorkspaceFile) {
		recipe.Setup = ""
	}
	if !manifest.hasTests() {
		recipe.Test = ""
	}
	return recipe, nil
}

// withinNode covers the members of a workspace whose root has a test script. If the root has none, each member runs
// its own script, with the root's package manager and setup.
func withinNode(parent, dir Directory) (Recipe, bool, error) {
	root, _ := readPackageJSON(parent.Files) // detectNode has reported a broken manifest.
	if !listsMember(root.memberGlobs(parent.Files), dir.pathFrom(parent)) {
		return Recipe{}, false, nil
	}
	if root.hasTests() {
		return Recipe{}, true, nil
	}
	member, err := readPackageJSON(dir.Files)
	if err != nil || !member.hasTests() {
		return Recipe{}, true, err
	}
	return Recipe{Test: packageManagerRecipe(parent.Files, root.PackageManager).Test}, true, nil
}

// memberGlobs returns the globs for the members of the package's workspace. A list that is malformed counts as empty,
// and the package manager reports it.
func (p packageJSON) memberGlobs(files Files) []string {
	var workspace struct {
		Packages []string `json:"packages" yaml:"packages"`
	}
	switch {
	case files.Has(pnpmWorkspaceFile):
		_ = yaml.Unmarshal([]byte(files.text(pnpmWorkspaceFile)), &workspace)
	case json.Unmarshal(p.Workspaces, &workspace.Packages) != nil:
		_ = json.Unmarshal(p.Workspaces, &workspace)
	}
	return workspace.Packages
}

// packageManagerRecipe chooses among npm, pnpm and Yarn by the lockfile and by the declared NAME@VERSION, if any.
func packageManagerRecipe(files Files, declared string) Recipe {
	manager, version, _ := strings.Cut(declared, "@")
	pnpm := Recipe{
		Setup:   "pnpm install --frozen-lockfile",
		Refresh: "pnpm install --no-frozen-lockfile",
		Test:    "pnpm test",
	}
	yarn := Recipe{Setup: "yarn install --frozen-lockfile", Refresh: "yarn install", Test: "yarn test"}
	if files.Has(".yarnrc.yml") || manager == "yarn" && !strings.HasPrefix(version, "1.") {
		yarn = Recipe{Setup: "yarn install --immutable", Refresh: "yarn install --no-immutable", Test: "yarn test"}
	}
	switch {
	case files.Has("pnpm-lock.yaml") && cmp.Or(manager, "pnpm") == "pnpm":
		return pnpm
	case files.Has("yarn.lock") && cmp.Or(manager, "yarn") == "yarn":
		return yarn
	case manager == "pnpm", manager == "" && files.Has(pnpmWorkspaceFile) && !files.Has("package-lock.json"):
		return Recipe{Setup: pnpm.Refresh, Test: pnpm.Test}
	case manager == "yarn":
		return Recipe{Setup: yarn.Refresh, Test: yarn.Test}
	case files.Has("package-lock.json", "npm-shrinkwrap.json"):
		return Recipe{Setup: "npm ci", Refresh: "npm install", Test: "npm test"}
	default:
		return Recipe{Setup: "npm install --no-package-lock", Test: "npm test"}
	}
}

// packageScript returns the line of package.json that defines the script which a command runs.
func packageScript(command string, files Files) string {
	words := strings.Fields(command)
	if len(words) < 2 || !slices.Contains([]string{"npm", "pnpm", "yarn"}, words[0]) {
		return ""
	}
	manifest, _ := files.Read("package.json") // Without a manifest, there is no script.
	return regexp.MustCompile(`"` + regexp.QuoteMeta(words[len(words)-1]) + `"\s*:.*`).FindString(manifest)
}

var (
	// nodeTestRunner matches a plain command of a test runner that takes files.
	nodeTestRunner = compileOnce(`^(?:vitest|jest|mocha|ava|node --test)(?: run)?(?: --[\w=.-]+)*$`)
	// lintStep matches a step of a script that builds nothing.
	lintStep = compileOnce(`lint|prettier|--noEmit|\b(?:xo|biome|standard|typecheck)\b`)
)

// narrowTestScript passes files to the script `test`. The usual test runners then run only those.
func narrowTestScript(command string, tests Selection) string {
	separator, ok := map[string]string{"npm test": " -- ", "pnpm test": " ", "yarn test": " "}[command]
	if !ok || len(tests.Files) == 0 {
		return ""
	}
	files := "./" + strings.Join(tests.Files, " ./")
	if runner := runnerAfterLinters(tests); runner != "" {
		return `PATH="$PWD/node_modules/.bin:$PATH" ` + runner + " " + files
	}
	return command + separator + files
}

// runnerAfterLinters returns the last command of a script such as `eslint . && vitest run`, or "" for any other script.
// The linters often take longer than the tests.
func runnerAfterLinters(tests Selection) string {
	if tests.Read == nil {
		return ""
	}
	manifest, _ := tests.Read("package.json") // A manifest that cannot be read has no scripts.
	steps := strings.Split(gjson.Get(manifest, "scripts.test").Str, " && ")
	linters, last := steps[:len(steps)-1], steps[len(steps)-1]
	isOther := func(step string) bool { return !lintStep().MatchString(step) }
	if len(linters) == 0 || slices.ContainsFunc(linters, isOther) || !nodeTestRunner().MatchString(last) {
		return ""
	}
	return last
}
