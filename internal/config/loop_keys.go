package config

import (
	"errors"
	"slices"

	"pawl/internal/run"
)

const aboutStrategy = "How the work is organized. `direct` gives the agent one repair. `ralph` starts fresh rounds " +
	"until the gates pass. `plan` has a supervisor split the work into tasks, and checks each task."

// table returns the keys of a loop file. The value of `with` is saved in options, to be read once the pattern is known.
func (l *Loop) table(options *patternOptions) table {
	return tableOf(slices.Concat([]key{
		{
			name:  "level",
			value: one(&l.Level, enum(run.L1, run.L2, run.L3)),
			about: "The most that the loop may do. `L1` reports, `L2` proposes a change, and `L3` merges it. " +
				"The loop runs at a lower level until it has earned this one.",
			required: true,
		},
		{
			name:     "budget",
			value:    budget(&l.Budget, requiredRunCap),
			about:    "The loop's spend caps. A cap of zero allows no spend.",
			required: true,
			example:  "{run: $3, week: $5}",
		},
		{
			name:  "pattern",
			value: one(&l.Pattern, enum(Patterns()...)),
			about: "The kind of loop, which decides how it finds work and reports on it. " +
				"Only `prompt` requires a prompt and accepts a `precheck`.",
			byDefault: "`prompt`",
		},
		{
			name:      "with",
			value:     options,
			about:     "The pattern's settings. The patterns `prompt` and `ci` have none.",
			byDefault: "none",
			example:   "{label: pawl}",
		},
		{
			name:  "schedule",
			value: scalar{name: "string", newSchema: scheduleSchema, set: l.Schedule.parse},
			about: "When `pawl serve` runs the loop: `hourly`, `nightly` or `daily` (at midnight), `weekly` (as " +
				"Monday begins), an interval such as `every 30m`, or five cron fields in quotes.",
			byDefault: "never",
			example:   `"0 6 * * MON"`,
		},
		{
			name:      "timezone",
			value:     scalar{name: "string", newSchema: timeZoneSchema, set: l.Schedule.parseZone},
			about:     "The time zone of the schedule.",
			byDefault: "`UTC`",
			example:   "Europe/Berlin",
		},
		{
			name:  "precheck",
			value: one(&l.Precheck, commandType),
			about: "A command that looks for work. The agent receives its output. " +
				"If it prints nothing, the run is skipped and costs nothing.",
			byDefault: "there is always work",
			example:   "grep -rn FIXME src",
		},
		{
			name:      "report",
			value:     one(&l.Report, enum(run.ReportToStdout, run.ReportToIssue)),
			about:     "Where the report goes. With `issue`, Pawl also keeps it up to date in one issue on the forge.",
			byDefault: "`stdout`",
		},
		{
			name:      "max_open",
			value:     count(&l.MaxOpen),
			about:     "How many of the loop's pull requests may wait for a review. At this limit, new work is skipped.",
			byDefault: "3",
		},
		{
			name:      "notify",
			value:     nonNilList(&l.Notify, webhookNameType),
			about:     "Which of your webhooks to notify. `[]` selects none.",
			byDefault: "the repository's `notify`",
			example:   "[team]",
		},
		{
			name:      "gates",
			value:     gates(&l.Gates),
			about:     "Gates that replace the repository's. In a list, the name of a repository gate stands for that gate.",
			byDefault: "the repository's `gates`",
			example:   "[test, make lint]",
		},
		limitsKey(&l.Limits, "20", "`30m`"),
		{
			name:      "strategy",
			value:     one(&l.Strategy, enum(run.Direct, run.Ralph, run.Plan)),
			about:     aboutStrategy,
			byDefault: "`direct`",
		},
	}, l.sharedKeys(), l.Tries.keys(true))).forbidding(
		"only your own configuration may set this, like `agents: {claude: {metered: false}}`", "metered")
}

// specTable returns the keys of a spec.
func (l *Loop) specTable() table {
	return tableOf(slices.Concat([]key{
		{
			name:      "budget",
			value:     budget(&l.Budget, "$5"),
			about:     "The goal's spend caps. A cap of zero allows no spend.",
			byDefault: "`{run: $5}`",
		},
		{
			name:      "gates",
			value:     gates(&l.Gates),
			about:     "Commands that must exit 0, in addition to the repository's gates.",
			byDefault: "none",
			example:   "[go test ./limit/]",
		},
		limitsKey(&l.Limits, "200, or 20 with `plan`", "`2h`"),
		{
			name:      "strategy",
			value:     one(&l.Strategy, enum(Strategies()...)),
			about:     aboutStrategy + " `epic` makes each `##` section a feature, with a plan and a branch of its own.",
			byDefault: "`direct`, or `plan` for a spec with a checklist",
		},
	}, l.sharedKeys(), l.Tries.keys(true)))
}

// sharedKeys returns the keys that mean the same in a loop and in a spec.
func (l *Loop) sharedKeys() []key {
	paths := then(constrained{list(&l.Paths, globType), notEmpty}, func() error {
		if len(l.Paths) == 0 {
			return errors.New("an empty list would allow no change: list what may change, or remove the key")
		}
		return nil
	})
	var allowRed bool
	return []key{
		{
			name:      "evals",
			value:     evals(&l.Evals),
			about:     "Up to 20 yes/no questions that a judge answers about the result, once the gates pass.",
			byDefault: "none",
			example:   `["Does it change only what the task asks for?"]`,
		},
		{
			name:      "paths",
			value:     paths,
			about:     "The files that the agent may change. Any other change is a violation.",
			byDefault: "all files",
			example:   "[src/**, docs]",
		},
		{
			name:  "edit_tests",
			value: one(&l.EditTests, boolType),
			about: "With `true`, Pawl accepts a change that passes only with its own edits to the tests. " +
				"It never merges such a change.",
			byDefault: "`false`",
		},
		{
			name:      "allow_red",
			value:     before(func() { l.AllowRed = &allowRed }, one(&allowRed, boolType)),
			about:     aboutAllowRed,
			byDefault: "the repository's `allow_red`",
		},
		proofKey(&l.Proof, "the repository's `proof`"),
		proofTimeKey(&l.ProofTime, "the repository's `proof_time`"),
		{
			name:      "commit",
			value:     commitStyle(&l.Commit),
			about:     "How delivered commits are written.",
			byDefault: "the repository's `commit`",
			example:   `{prefix: "fix: "}`,
		},
		pullRequestKey(&l.PullRequest, "the repository's `pull_request`"),
		{
			name:      "model",
			value:     one(&l.Model, modelType),
			about:     "The model to use, unless `--model` chooses one.",
			byDefault: "the repository's `model`, or else yours",
			example:   "anthropic/claude-haiku-5-5",
		},
		{
			name:      "effort",
			value:     one(&l.Effort, effortType),
			about:     "How hard the model thinks, unless `--effort` chooses an effort.",
			byDefault: "the repository's `effort`, or else yours",
		},
		{
			name:  "agent",
			value: loopAgent(&l.Agent),
			about: "The agent that does the work: `claude`, `codex`, `gemini`, a name from `agents` in your " +
				"configuration, a mapping with a `command`, or `pawl` for the built-in agent.",
			byDefault: "`pawl`",
			example:   "claude",
		},
		{
			name:  "network",
			value: network{target: &l.Network},
			about: "What the agent, the gates and any precheck may reach. In a list, `packages` stands for the " +
				"registries that your package managers are configured to use.",
			byDefault: "the repository's `network`",
			example:   "[packages, api.example.com]",
		},
		{
			name:  "subagents",
			value: subagents(&l.Subagents),
			about: "Agents that the main agent can delegate to. The built-in `researcher` and `implementer` are " +
				"available as soon as any subagent is declared.",
			byDefault: "none",
			example:   "{researcher: {model: anthropic/claude-haiku-5-5}}",
		},
		{
			name:      "skills",
			value:     nonNilList(&l.Skills, stringType),
			about:     "The skills that the agent may load. A listed skill that does not load is an error.",
			byDefault: "all skills that let a model invoke them",
			example:   "[release-notes]",
		},
		{
			name:  "mcp",
			value: byName(namePattern, func(name string) value { return loopMCPServer(&l.MCP, name) }),
			about: "MCP servers whose tools the agent may call. " +
				"For a server that is defined elsewhere, list only tools.",
			byDefault: "none",
			example:   "{tracker: [search_issues]}",
		},
		{
			name:      "sidecars",
			value:     sidecars(&l.Sidecars),
			about:     "Servers that run in the sandbox with the agent's commands and the gates, instead of the repository's.",
			byDefault: "the repository's `sidecars`, or none for a read-only run",
		},
	}
}

// limitsKey returns the key `limits`, which is documented with the given defaults.
func limitsKey(target *run.Limits, defaultSteps, defaultTime string) key {
	limits := tableOf([]key{
		{
			name:      "steps",
			value:     count(&target.Steps),
			about:     "The maximum number of model calls in one round.",
			byDefault: defaultSteps,
		},
		{
			name:      "rounds",
			value:     count(&target.Rounds),
			about:     "The maximum number of rounds. Each round starts with a fresh model context.",
			byDefault: "3, or 20 with `ralph`, or 1 with `plan`",
		},
		{
			name:      "tokens",
			value:     count(&target.Tokens),
			about:     "The maximum number of input and output tokens, cached or not.",
			byDefault: "no limit",
		},
		{
			name:      "time",
			value:     one(&target.Time, durationType),
			about:     "The agent's maximum working time. Setup and gates do not count.",
			byDefault: defaultTime,
		},
	})
	return key{
		name:      "limits",
		value:     limits,
		about:     "Limits that halt a run, whatever it has spent.",
		byDefault: "see the keys under `limits`",
		example:   "{steps: 40, time: 1h}",
	}
}
