package toolchain

const (
	preCommitConfig = ".pre-commit-config.yaml"
	// preCommitHome holds a copy of pre-commit, if neither the machine nor the project provides one.
	preCommitHome = "~/.local/share/pre-commit"
)

// preCommitToolchain lets pre-commit be a gate. It keeps its hooks in ~/.cache, which stays as setup has left it.
var preCommitToolchain = Toolchain{
	Name: "pre-commit",
	Programs: ProgramRules{
		Tools:          []string{"pre-commit"},
		FromSetup:      []string{"pre-commit"},
		DefaultScripts: map[string][]string{"pre-commit": {preCommitConfig}},
		Setups: []ProgramSetup{{
			Program: "pre-commit",
			File:    preCommitConfig,
			Setup: "(command -v pre-commit >/dev/null || (python3 -m venv " + preCommitHome +
				" && " + preCommitHome + "/bin/pip install pre-commit" +
				" && mkdir -p ~/.local/bin && ln -sf " + preCommitHome + "/bin/pre-commit ~/.local/bin/))" +
				" && pre-commit install-hooks",
		}},
	},
	Tests: TestRules{
		Scripts:      []string{"**/" + preCommitConfig},
		FailureLines: []string{`\.{3}Failed$`},
		PassLines:    []string{`\.{3}(Passed|\(no files to check\)Skipped)$`},
	},
}
