package external

import (
	"cmp"
	"fmt"

	"github.com/tidwall/gjson"

	"pawl/internal/meter"
)

// Adapter describes how to run one program without a terminal. Every program reads its prompt from standard input,
// and runs with its own sandbox, its hosted tools and its auxiliary model calls turned off.
type Adapter struct {
	// Dialect is the API that the program calls.
	Dialect *meter.Dialect
	// Login lists the files that hold the program's own login, relative to the home directory.
	Login []string
	// Hosts lists the hosts that the program needs when it uses its own login.
	Hosts []string

	// script is the shell command that starts the program. It gets the variables from [gatewayEnv], unless the program
	// uses its own login.
	script string
	env    []string
	// files returns the files to put into the program's home directory.
	files func(metered bool) map[string]string
	// parse updates the result from one JSON value of the program's output.
	parse func(r *result, event gjson.Result)
}

// gatewayEnv returns the environment variables that commonly tell a program where to find its model.
func gatewayEnv(url, token, model string) []string {
	return []string{
		"PAWL_GATEWAY=" + url, "PAWL_MODEL=" + model,
		"ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_API_KEY=" + token,
		"OPENAI_BASE_URL=" + url + "/v1", "OPENAI_API_BASE=" + url + "/v1", "OPENAI_API_KEY=" + token,
		"GOOGLE_GEMINI_BASE_URL=" + url, "GEMINI_API_KEY=" + token, "GOOGLE_GENERATIVE_AI_API_KEY=" + token,
	}
}

// Adapters holds the programs that Pawl knows, by name.
var Adapters = map[string]Adapter{
	"claude": {
		Dialect: meter.AnthropicMessages,
		Login:   []string{".claude/.credentials.json"},
		Hosts:   []string{"api.anthropic.com", "claude.ai", "platform.claude.com", "console.anthropic.com"},
		script: `tools=Bash,Read,Edit,Write,Glob,Grep
[ -z "$PAWL_MODEL" ] || export ANTHROPIC_DEFAULT_HAIKU_MODEL="$PAWL_MODEL" ANTHROPIC_SMALL_FAST_MODEL="$PAWL_MODEL"
exec claude -p ${PAWL_MODEL:+--model "$PAWL_MODEL"} ${PAWL_EFFORT:+--effort "$PAWL_EFFORT"} ` +
			`--output-format json --setting-sources user --strict-mcp-config ` +
			`--permission-mode acceptEdits --tools $tools --allowedTools $tools`,
		env: []string{
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1",
			"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1", "ENABLE_TOOL_SEARCH=false",
		},
		parse: parseClaude,
	},
	"codex": {
		Dialect: meter.OpenAIResponses,
		Login:   []string{".codex/auth.json"},
		Hosts:   []string{"chatgpt.com", "auth.openai.com", "api.openai.com"},
		script: `exec codex exec --json --sandbox danger-full-access --skip-git-repo-check --ephemeral ` +
			`${PAWL_MODEL:+-m "$PAWL_MODEL"} ${PAWL_EFFORT:+-c model_reasoning_effort="$PAWL_EFFORT"} ` +
			`${PAWL_GATEWAY:+-c model_provider=gateway -c model_providers.gateway.base_url="$PAWL_GATEWAY/v1"} -`,
		files: codexFiles,
		parse: parseCodex,
	},
	"gemini": {
		Dialect: meter.Gemini,
		Login:   []string{".gemini/oauth_creds.json"},
		Hosts:   []string{"cloudcode-pa.googleapis.com", "oauth2.googleapis.com", "www.googleapis.com"},
		script:  `exec gemini ${PAWL_MODEL:+-m "$PAWL_MODEL"} --yolo --skip-trust -o json`,
		env:     []string{"GEMINI_SANDBOX=false"},
		files:   geminiFiles,
		parse:   parseGemini,
	},
}

func parseClaude(r *result, event gjson.Result) {
	if event.Get("type").Str != "result" {
		return
	}
	r.final = true
	r.denials = int(event.Get("permission_denials.#").Int())
	r.status = int(event.Get("api_error_status").Int())
	message, subtype := event.Get("result").Str, event.Get("subtype").Str
	// The subtype can be "success" even for an error.
	if event.Get("is_error").Bool() || subtype != "success" {
		r.failure = cmp.Or(message, event.Get("terminal_reason").Str, subtype, "an error")
	} else {
		r.report = message
	}
}

func codexFiles(bool) map[string]string {
	return map[string]string{".codex/config.toml": `check_for_update_on_startup = false
web_search = "disabled"
project_doc_max_bytes = 0
allow_login_shell = false
analytics.enabled = false
feedback.enabled = false
features = { plugins = false, apps = false, multi_agent = false, image_generation = false, view_image = false, ` +
		`sleep_tool = false, unbounded_connection_retries = false, daemon_auto_start = false }
model_providers.gateway = { name = "gateway", env_key = "OPENAI_API_KEY", wire_api = "responses" }
`}
}

func parseCodex(r *result, event gjson.Result) {
	switch event.Get("type").Str {
	case "item.completed":
		if event.Get("item.type").Str == "agent_message" {
			r.report = event.Get("item.text").Str
		}
	case "turn.completed":
		r.final = true
	case "turn.failed":
		r.final = true
		r.failure = cmp.Or(event.Get("error.message").Str, "an error")
		_, _ = fmt.Sscanf(r.failure, "unexpected status %d", &r.status) // Codex reports the status only in the message.
	}
}

func geminiFiles(metered bool) map[string]string {
	auth := "oauth-personal"
	if metered {
		auth = "gemini-api-key"
	}
	return map[string]string{".gemini/settings.json": fmt.Sprintf(`{
"security": {"auth": {"selectedType": %q}},
"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
"privacy": {"usageStatisticsEnabled": false}, "telemetry": {"enabled": false},
"model": {"disableLoopDetection": true, "skipNextSpeakerCheck": true},
"experimental": {"enableAgents": false},
"tools": {"disableLLMCorrection": true, "exclude": ["google_web_search", "web_fetch", "invoke_agent", `+
		`"enter_plan_mode"]}
}`, auth)}
}

func parseGemini(r *result, event gjson.Result) {
	if failure := event.Get("error"); failure.Exists() {
		r.final = true
		r.failure = cmp.Or(failure.Get("message").Str, "an error")
		r.status = int(failure.Get("code").Int())
	} else if response := event.Get("response"); response.Exists() {
		r.final = true
		r.report = response.Str
	}
}
