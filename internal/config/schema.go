package config

import (
	"bytes"
	"encoding/json"

	"github.com/google/jsonschema-go/jsonschema"

	"pawl/internal/run"
	"pawl/internal/sandbox"
)

// Kind is a kind of declaration.
type Kind string

// The kinds of declaration.
const (
	KindUser Kind = "user"
	KindRepo Kind = "repo"
	KindLoop Kind = "loop"
)

// Kinds lists the kinds of declaration.
func Kinds() []Kind { return []Kind{KindUser, KindRepo, KindLoop} }

// ParseKind checks the name of a kind of declaration.
func ParseKind(s string) (Kind, error) { return oneOf(Kinds()...)(s) }

// Schema returns the JSON Schema of a kind of declaration. It is for editors: the readers
// decide what loads, and a test holds the two against each other.
func Schema(kind Kind) ([]byte, error) {
	s := map[Kind]func() *jsonschema.Schema{KindUser: userSchema, KindRepo: repoSchema, KindLoop: loopSchema}[kind]()
	s.Schema = "http://json-schema.org/draft-07/schema#" // The newest that YAML editors all know.
	compact, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = json.Indent(&out, compact, "", "  ")
	return append(out.Bytes(), '\n'), err
}

func userSchema() *jsonschema.Schema {
	registries := key("registries", "Further hosts that setup may reach with your credentials for them.", aList(aHost))
	setupNetwork := key("setup_network", "What setup may reach beyond the package registries, on a change or with credentials.",
		either(aWord("all"), aList(func() *jsonschema.Schema { return either(aWord("packages"), aHost()) })))
	allowPrivate := key("allow_private", "Hosts with private addresses that a repository may name.", aList(aHost))
	s := aTable(
		key("model", "The model to use where no flag, loop or repository names one.", aModel()),
		key("effort", "How hard the model thinks, where no flag, loop or repository says. high by default.", anEffort()),
		key("providers", "Servers of models, by name. anthropic, openai, gemini and ollama are built in.", aMap("", aTable(
			key("api", "The dialect that it speaks.", aWord(Anthropic, OpenAIChat, OpenAIResponses, Gemini)),
			key("base_url", "Its address, as that vendor's SDK takes it: only OpenAI's ends in /v1.", aURL()),
			key("key_env", "The environment variable that holds its key. Leave it out if there is no key.", aVariable()),
			key("timeout", "The longest that one call may take. 1h by default.", aDuration()),
			key("idle_timeout", "The longest that a call may send nothing but pings. 10m by default.", aDuration()),
			key("retry_for", "How long calls are retried while it is overloaded or unreachable. 10m by default.", aDuration()),
			key("cache", "How long Claude keeps a prompt in its cache. 5m by default.", aWord(CacheMinutes, CacheHour)),
		))),
		key("models", "Prices and sizes, by PROVIDER/MODEL.", aMap(modelForm, aTable(
			key("like", "A listed model whose price and limits this one takes.", aText()),
			key("price", "US dollars per million tokens. A model without a price is refused.", requiring(aTable(
				key("input", "For input that is not cached.", anAmount()),
				key("output", "For output.", anAmount()),
				key("cache_read", "For input that is read from the cache. By default as for input.", anAmount()),
				key("cache_write", "For input that is written to the cache. By default a quarter more than for input.", anAmount()),
			), "input", "output")),
			key("context", "The tokens that its context holds.", aCount()),
			key("max_output", "The most tokens of one reply.", aCount()),
		))),
		key("forges", "Servers of repositories, by the host of `origin`, with its port if it has one. github.com and gitlab.com need no entry.", aMap(forgeHostForm, aTable(
			key("kind", "The API that it has.", aWord(GitHub, GitLab, Gitea, Forgejo)),
			key("url", "Its address, where `origin` does not tell.", aURL()),
			key("token_env", "The environment variable that holds its token.", aVariable()),
		))),
		key("mcp", "MCP servers that need a credential, by name. Any loop may name them.", aMap("", withExactlyOne(aTable(
			key("command", "What starts it, outside the sandbox.", aProgram()),
			key("url", "Its address, in place of a command.", aURL()),
			key("tools", "The only tools that a loop may allow.", aList(aText)),
			key("env", "The environment variables that its command gets.", aList(aVariable)),
			key("token_env", "The environment variable that holds its bearer token.", aVariable()),
		), "command", "url"))),
		key("agents", "Outside agents, by name.", aMap(nameForm, withoutBoth(aTable(
			key("cli", "The program, for one that Pawl knows.", aWord("claude", "codex", "gemini")),
			key("command", "What starts it, for any other.", aProgram()),
			key("idle_timeout", "The longest that it may be silent. 30m by default.", aDuration()),
			key("metered", "With false it runs on its own login, under no cap in dollars.", aSwitch()),
			key("runs_per_day", "The most runs of an unmetered agent in a day. 5 by default.", aCount()),
			key("login", "The files in your home folder that hold an unmetered agent's login.", aList(func() *jsonschema.Schema { return aString(`^~/.`) })),
			key("env", "The environment variables that an unmetered agent gets.", aList(aVariable)),
			key("hosts", "Further hosts that an unmetered agent may reach.", aList(aHost)),
		), "cli", "command"))),
		key("notify", "Webhooks that are told of runs, by name.", aMap("", aTable(
			key("kind", "The form of message that it takes. json by default.", aWord(Slack, Ntfy, Telegram, PlainJSON)),
			key("url", "Its address.", aURL()),
			key("url_env", "The environment variable that holds its address, in place of `url`.", aVariable()),
			key("token_env", "The environment variable that holds its bearer token, or for Telegram the bot's.", aVariable()),
			key("chat", "Telegram's id of the chat.", aText()),
		))),
		key("sandbox", "What confines commands. auto takes the strongest that works here.", aWord(sandbox.Modes()...)),
		key("budget", "Caps on the runs of all repositories together.", aBudget()),
		key("retention", "How long an ended run keeps its events and checkpoints. 30d by default.", anAge()),
		key("database", "The address of a fleet's ledger on PostgreSQL. Only pawl-fleet can use it.", aText()),
		registries, setupNetwork, allowPrivate,
		key("repos", "What one repository may have from this machine, by its path.", aMap(absoluteForm, aTable(
			key("carry", "Ignored files that are copied into every checkout, and never delivered.", aList(aFilledText)),
			key("env", "The environment variables that its commands get.", aList(aVariable)),
			key("expose", "Further paths that its commands may read.", aList(func() *jsonschema.Schema { return aString(absoluteForm) })),
			key("sandbox", "What confines its commands.", aWord(sandbox.Modes()...)),
			registries, setupNetwork, allowPrivate,
		))),
	)
	s.Title, s.Description = "Pawl: a user's configuration", "config.yaml in Pawl's configuration folder. Only it may name endpoints, keys, prices and the sandbox."
	return s
}

func repoSchema() *jsonschema.Schema {
	s := aTable(
		key("setup", `Installs dependencies. A list runs in order, and "" is none. Detected by default.`, aList(aText)),
		key("gates", "Commands that must exit 0 before a change is delivered. Detected by default.", someGates()),
		key("protect", "What no agent may change, on top of .pawl/ and CI definitions.", aList(aGlob)),
		key("tests", "Files that decide a gate, on top of the usual test files.", aList(aGlob)),
		key("budget", "Caps on all runs in this repository together.", aBudget()),
		key("model", "The model to use where no flag or loop names one.", aModel()),
		key("effort", "How hard the model thinks, where no flag or loop says.", anEffort()),
		key("network", "What the agent, the gates and prechecks may reach. none by default.", aNetwork()),
		key("sidecars", "Servers that run beside the agent and the gates, by name.", someSidecars()),
		key("notify", "Which of the user's webhooks are told. All by default.", aList(aWebhookName)),
		key("base", "The branch that loops start from. By default the remote's default branch.", unsigned(aTextLike(branchForm))),
	)
	s.Title, s.Description = "Pawl: a repository's configuration", ".pawl/config.yaml in a repository."
	return s
}

func loopSchema() *jsonschema.Schema {
	s := requiring(aTable(
		key("pattern", "The kind of loop, which supplies the scan and the shape of the report. prompt by default.", aWord(Patterns()...)),
		key("level", "L1 reports, L2 proposes a change, L3 merges it, each once it is earned.", aWord(run.L1, run.L2, run.L3)),
		key("budget", "The loop's caps.", requiring(aBudget(), string(run.PerRun))),
		key("schedule", "When `pawl serve` runs it: five cron fields, hourly, nightly, weekly, or like `every 30m`.", aString(`\S`)),
		key("timezone", "The schedule's time zone, like Europe/Berlin. UTC by default.", aString("")),
		key("precheck", "A command whose output is the work. No output means no work and no cost. Only for the pattern prompt.", aCommand()),
		key("with", "The pattern's own settings.", aMap("", &jsonschema.Schema{})),
		key("report", "With issue, the report is also kept in one issue on the forge.", aWord(run.ReportToStdout, run.ReportToIssue)),
		key("max_open", "The most pull requests that may wait for a review. 3 by default.", aCount()),
		key("notify", "Which of the user's webhooks are told. By default as for the repository.", aList(aWebhookName)),
		key("limits", "Where a run halts, whatever it has spent.", aTable(
			key("steps", "Model calls in a round. 20 by default.", aCount()),
			key("rounds", "Fresh model contexts. 3 by default; 20 with ralph, 1 with plan.", aCount()),
			key("tokens", "Tokens of every class. No limit by default.", aCount()),
			key("time", "The agent's working time, without setup and gates. 30m by default.", aDuration()),
		)),
		key("strategy", "direct has one repair, ralph fresh rounds until the gates pass, plan a supervisor and checked tasks.", aWord(Strategies()...)),
		key("model", "The model. By default the repository's, else the user's.", aModel()),
		key("effort", "How hard the model thinks. By default the repository's, else the user's, else high.", anEffort()),
		key("agent", "Who does the work: claude, codex, gemini, one that the user defines, or pawl, the built-in one.", either(aString(nameForm), requiring(aTable(
			key("command", "What starts an agent of the loop's own.", aProgram()),
			key("idle_timeout", "The longest that it may be silent. 30m by default.", aDuration()),
		), "command"))),
		key("gates", "Gates in place of the repository's. A gate's name stands for that gate.", someGates()),
		key("evals", "Yes/no questions that a judge answers about the result.", someEvals()),
		key("paths", "What the agent may change. Everything by default.", aFilledList(aGlob)),
		key("edit_tests", "With true, a change that passes only with its own edits to the tests is accepted, and never merged.", aSwitch()),
		key("network", "What the agent, the gates and the precheck may reach. By default as for the repository.", aNetwork()),
		key("subagents", "Agents to delegate to, by name. researcher and implementer are built in.", someSubagents()),
		key("skills", "The skills that the agent may load. All by default.", aList(aText)),
		key("mcp", "MCP servers, by name. For one that the user defines, list only its tools.", someServers()),
		key("sidecars", "Servers that run beside the agent and the gates, in place of the repository's.", someSidecars()),
	), "level", "budget")
	for _, p := range Patterns() {
		is := &jsonschema.Schema{Properties: map[string]*jsonschema.Schema{"pattern": aWord(p)}}
		if p != run.PatternPrompt {
			is.Required = []string{"pattern"}
		}
		with := key("with", "The settings of the pattern "+string(p)+".", withSchema(p))
		s.AllOf = append(s.AllOf, &jsonschema.Schema{If: is, Then: &jsonschema.Schema{Properties: map[string]*jsonschema.Schema{"with": with.schema}}})
	}
	s.Title, s.Description = "Pawl: a loop's front matter", "The settings between the two lines of --- in .pawl/loops/NAME.md."
	return s
}

func withSchema(p run.Pattern) *jsonschema.Schema {
	switch p {
	case run.PatternIssues:
		return aTable(
			key("label", "The label of the issues to take. pawl by default.", aTextLike(labelForm)),
			key("max_open", "The most pull requests that may wait for a review. 3 by default.", aCount()),
		)
	case run.PatternTodos:
		return aTable(key("exclude", "Files to pass over.", aList(aGlob)))
	case run.PatternDeps:
		aPackage := func() *jsonschema.Schema { return unsigned(aTextLike(packageForm)) }
		sets := &jsonschema.Schema{Type: "array", ItemsArray: []*jsonschema.Schema{anArray(aPackage())}, AdditionalItems: aList(aPackage)}
		return aTable(
			key("min_age", "Advise no release that is younger, like 7d.", anAge()),
			key("together", "Packages that move only as one, or a list of such lists.", either(aList(aPackage), sets)),
			key("ignore", "Packages, versions like typescript@6, or advisories to pass over.", aList(aPackage)),
			key("exclude", "Lockfiles and manifests to pass over.", aList(aGlob)),
			key("osv", "The URL of an OSV API, or a folder of OSV records. By default OSV's own API.", aFilledText()),
		)
	default:
		return aTable()
	}
}

func aBudget() *jsonschema.Schema {
	var caps []property
	for _, period := range run.Periods() {
		span := "a calendar " + string(period) + ", in UTC"
		if period == run.PerRun {
			span = "one run"
		}
		caps = append(caps, key(string(period), "The most US dollars for "+span+". Zero allows no spend.", anAmount()))
	}
	return requiring(aTable(caps...))
}

func someGates() *jsonschema.Schema {
	return either(requiring(aMap("", either(aCommand(), requiring(aTable(
		key("run", "The command.", aCommand()),
		key("timeout", "The longest that it may take. 30m by default.", aDuration()),
	), "run")))), aList(aCommand))
}

func someEvals() *jsonschema.Schema {
	s := aList(func() *jsonschema.Schema {
		return either(aFilledText(), requiring(aTable(
			key("question", "A question whose answer must be yes.", aFilledText()),
			key("name", "Its name, and that of its cases' folder under .pawl/evals. By default it is made from the question.", anEvalName()),
			key("model", "The judge. By default the run's model.", aModel()),
			key("advisory", "With true, a no is reported and stops nothing.", aSwitch()),
		), "question"))
	})
	s.AnyOf[len(s.AnyOf)-1].MaxItems = new(maxEvals)
	return s
}

func someSubagents() *jsonschema.Schema {
	return either(requiring(aMap(nameForm, aTable(
		key("instructions", "What it is for, and how it is to work. Only the built-in ones need none.", aFilledText()),
		key("model", "Its model. By default the run's.", aModel()),
		key("effort", "How hard its model thinks. By default as for the run.", anEffort()),
		key("tools", "The tools that it has, of its parent's.", aList(func() *jsonschema.Schema { return aString("") })),
		key("steps", "Its model calls.", aCount()),
		key("tokens", "Its tokens of every class.", aCount()),
		key("budget", "Its cap for one task, inside the run's.", either(anAmount(), requiring(aTable(key("run", "The most US dollars for one task.", anAmount()))))),
		key("gates", "Commands that must exit 0 after its change.", someGates()),
		key("evals", "Yes/no questions that a judge answers about its result.", someEvals()),
	))), aList(func() *jsonschema.Schema { return aWord(builtInSubagents()...) }))
}

func someServers() *jsonschema.Schema {
	tools := func() *jsonschema.Schema {
		return aFilledList(func() *jsonschema.Schema { return aTextLike(toolForm) })
	}
	return aMap(nameForm, either(tools(), withoutBoth(requiring(aTable(
		key("command", "What starts it, in the agent's sandbox.", aProgram()),
		key("url", "Its address, in place of a command. It gets no credential.", aURL()),
		key("tools", "Each tool that the agent may call.", tools()),
	), "tools"), "command", "url")))
}

func someSidecars() *jsonschema.Schema {
	return aMap("", requiring(aTable(
		key("run", "What starts it.", aProgram()),
		key("ready", "A command that exits 0 once it serves.", aProgram()),
		key("timeout", "The longest that it may take to get ready. 1m by default.", aDuration()),
		key("env", "Environment variables for it, and for every command.", aMap(variableForm, aText())),
	), "run", "ready"))
}

func anEffort() *jsonschema.Schema { return aWord(run.Efforts()...) }

func aNetwork() *jsonschema.Schema {
	return either(aWord("none", "all"), aList(func() *jsonschema.Schema { return either(aWord("packages"), aHost()) }))
}
