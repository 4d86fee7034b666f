package toolchain

import (
	"regexp"

	"pawl/internal/outline"
)

// This file holds what belongs to no single language, and the languages that are only partly supported. Pawl does not
// detect a project in those languages, but a setup and gates that the user declares for one will work.

// makefiles are in the order in which make looks for them.
var makefiles = []string{"GNUmakefile", "makefile", "Makefile"}

// makeToolchain covers make and similar task runners.
var makeToolchain = Toolchain{
	Name: "make",
	// A Makefile beside a language's own tests usually runs those tests again, with tools that may be missing.
	Project: ProjectRules{Markers: []string{"Makefile"}, Detect: detectMake, Fallback: true},
	Programs: ProgramRules{
		Tools:          []string{"make"},
		Interpreters:   []string{"make"},
		DefaultScripts: map[string][]string{"make": makefiles},
	},
	Tests: TestRules{
		Scripts:    []string{"**/{Makefile,makefile,GNUmakefile,justfile,Justfile,Taskfile.yml}", "**/*.mk"},
		NotStarted: []string{`make.*: \*\*\* (.*Error 12[67]|No targets specified and no makefile)`},
	},
	Audit: AuditRules{ScriptFiles: []string{`[Mm]akefile`, `[Jj]ustfile`, `Taskfile\.ya?ml`, `[^/]*\.mk`}},
}

func detectMake(dir Directory) (Recipe, error) {
	for _, name := range makefiles {
		if !dir.Has(name) {
			continue
		}
		makefile, err := dir.Read(name)
		if err != nil {
			return Recipe{}, err
		}
		for _, target := range []string{"test", "check"} {
			rule := regexp.MustCompile(`(?m)^(\S+ +)*` + target + `( +\S+)* *::?($|[^=])`)
			if rule.MatchString(makefile) {
				return Recipe{Test: "make " + target}, nil
			}
		}
		break
	}
	return Recipe{}, nil
}

// The files in which git and other tools find a credential for any host.
const (
	netrcFile          = ".netrc"
	gitConfigFile      = ".gitconfig"
	gitCredentialsFile = ".git-credentials"
)

// commonToolchain covers the shell, git, the C compiler, and the conventions that many languages share.
var commonToolchain = Toolchain{
	Name: "common",
	Programs: ProgramRules{
		Tools:        []string{"git", "cc"},
		Interpreters: []string{`\.`, "source", "(ba|da|z|k)?sh", "bats"},
		Launchers: []Launcher{
			{Program: "env", Options: "-u --unset -S --split-string -a --argv0 -P", DirOptions: "-C --chdir"},
			{Program: "exec", Options: "-a"},
			{Program: "time", Options: "-f --format -o --output"},
			{Program: "timeout", Options: "-k --kill-after -s --signal", Operands: 1},
			{Program: "nice", Options: "-n --adjustment"},
			{Program: "ionice", Options: "-c --class -n --classdata"},
			{Program: "taskset", Operands: 1},
			{Program: "nohup"},
			{Program: "setsid"},
			{Program: "stdbuf", Options: "-i --input -o --output -e --error"},
			{
				Program: "xargs",
				Options: "-a --arg-file -d --delimiter -E -I -L -n --max-args -P --max-procs -s --max-chars",
			},
		},
	},
	Installation: InstallationRules{
		Variables:      []string{"LANG", "LC_ALL", "TZ", "USER", "LOGNAME", "CC", "CXX"},
		Managers:       map[string]string{"ASDF_DATA_DIR": ".asdf", "MISE_DATA_DIR": ".local/share/mise"},
		InstallMarkers: []string{"libexec"},
	},
	Sandbox: SandboxRules{
		// Nobody is there to answer a prompt or to close a pager.
		Env: func(Layout) Env {
			return Env{
				"CI":                  "true",
				"PAGER":               "cat",
				"EDITOR":              "true",
				"GIT_PAGER":           "cat",
				"GIT_EDITOR":          "true",
				"GIT_TERMINAL_PROMPT": "0",
				"GIT_CONFIG_NOSYSTEM": "1",
			}
		},
		ProxyURLVariables: []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"},
		ProxyEnv: Env{
			"NO_PROXY":  "localhost,127.0.0.1,::1",
			"no_proxy":  "localhost,127.0.0.1,::1",
			"ALL_PROXY": "",
			"all_proxy": "",
		},
	},
	Registry: RegistryRules{
		Variables: []string{`(https?|all|no)_proxy$`, `(SSL_CERT_(FILE|DIR)|CURL_CA_BUNDLE|GIT_SSL_CAINFO)$`},
		Files: []SettingsFile{
			{Name: netrcFile, Places: func(u User) []string { return []string{u.Env["NETRC"], u.inHome(netrcFile)} }},
			{Name: gitConfigFile},
			{Name: gitCredentialsFile},
		},
		PublicSettings: []string{
			"registry", "index", "url", "proxy", "cert", "ca_?(file|info|bundle)", "insecure", "timeout",
			`^\s*default\b`,
		},
	},
	Tests: TestRules{
		Cases: []string{"**/{test,tests,Tests,spec}/*", "**/*_{test,spec}.*", "**/{test,tests}.*", "**/*.bats"},
		// Attributes can change the bytes with which a test is checked out.
		Settings: []string{"**/.gitattributes"},
		FailureLines: []string{
			`\bFAIL`, `^\s*not ok\b`, `(^|\s|[a-z])(Error|Exception)\b.*:`, `\bERROR\b`, `\berror( \w+)?:`,
			`^\S+:\d+:\d+: `, `\b[Aa]ssertion\b`,
		},
		PassLines: []string{`^\s*(ok|PASS)\b`, `: warning`},
	},
	Source: SourceRules{
		Extensions: []string{".sh", ".bash"},
		Language:   outline.Shell{},
		IsScript:   true,
		Generated:  []string{`\.pb\.\w+$`},
		// Below the root, example may be a part of a package's name, as in com/example.
		Auxiliary: []string{`^(dist|build|docs?|example|bench(es|marks?)?|fuzz)/`, `(^|/)(examples|(__)?fixtures(__)?)/`},
	},
	Audit: AuditRules{
		Linters:     []string{"shellcheck", "clang-tidy", "lint", "type-?check"},
		TestRunners: []string{"tests?"},
		ScriptFiles: []string{`[^/]*\.(sh|bash|zsh|ps1|cron|service)`, "crontab", `action\.ya?ml`},
	},
}

// otherToolchains is the partial support for Ruby, PHP, Elixir and the rest.
var otherToolchains = Toolchain{
	Name: "other",
	Dependencies: DependencyRules{
		Manifests: []string{`Gemfile(\.lock)?`, `composer\.(json|lock)`, `mix\.(exs|lock)`},
	},
	Programs: ProgramRules{Tools: []string{"ruby"}, Interpreters: []string{"ruby", "perl", "php", "lua"}},
	Installation: InstallationRules{
		Managers:       map[string]string{"RBENV_ROOT": ".rbenv"},
		InstallMarkers: []string{"lib/ruby"},
	},
	Registry: RegistryRules{
		SetupHosts: []string{
			"rubygems.org", "index.rubygems.org", "repo.packagist.org", "repo.hex.pm", "builds.hex.pm",
		},
	},
	Tests: TestRules{Cases: []string{"**/*{Test,Tests}.cs"}},
	Source: SourceRules{
		Extensions: []string{
			".cs", ".swift", ".m", ".rb", ".php", ".pl", ".lua", ".ex", ".exs", ".erl", ".hs", ".ml", ".dart", ".zig",
			".r", ".jl", ".sql", ".tf", ".vue", ".svelte",
		},
	},
	Audit: AuditRules{Linters: []string{"rubocop", "phpstan"}},
}
