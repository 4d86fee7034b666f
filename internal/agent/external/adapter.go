package external

import (
	"cmp"
	"fmt"

	"github.com/tidwall/gjson"

	"pawl/internal/meter"
)

// Adapter is how one program runs headless. Each takes its prompt on standard input, and has its own
// sandbox, its hosted tools and its side calls switched off.
type Adapter struct {
	// Dialect is the one that it speaks.
	Dialect *meter.Dialect
	// Login are the files, under the home folder, that hold its own login, and Hosts what it needs with that.
	Login, Hosts []string

	// script is a shell command. It has the variables of [usual], or none of them on its own login.
	script string
	env    []string
	// files go into its home folder.
	files func(metered bool) map[string]string
	// read takes account of one JSON value of its output.
	read func(r *reading, event gjson.Result)
}

// usual are the variables by which programs find a model.
func usual(url, token, model string) []string {
	return []string{
		"PAWL_GATEWAY=" + url, "PAWL_MODEL=" + model,
		"ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_API_KEY=" + token,
		"OPENAI_BASE_URL=" + url + "/v1", "OPENAI_API_BASE=" + url + "/v1", "OPENAI_API_KEY=" + token,
		"GOOGLE_GEMINI_BASE_URL=" + url, "GEMINI_API_KEY=" + token, "GOOGLE_GENERATIVE_AI_API_KEY=" + token,
	}
}

// Adapters are the programs that Pawl knows, by name.
var Adapters = map[string]Adapter{
	"claude": {
		Dialect: meter.AnthropicMessages,
		Login:   []string{".claude/.credentials.json"}, Hosts: []string{"api.anthropic.com", "claude.ai", "platform.claude.com", "console.anthropic.com"},
		script: `tools=Bash,Read,Edit,Write,Glob,Grep
[ -z "$PAWL_MODEL" ] || export ANTHROPIC_DEFAULT_HAIKU_MODEL="$PAWL_MODEL" ANTHROPIC_SMALL_FAST_MODEL="$PAWL_MODEL"
exec claude -p ${PAWL_MODEL:+--model "$PAWL_MODEL"} ${PAWL_EFFORT:+--effort "$PAWL_EFFORT"} ` +
			`--output-format json --setting-sources user --strict-mcp-config ` +
			`--permission-mode acceptEdits --tools $tools --allowedTools $tools`,
		env: []string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1", "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1", "ENABLE_TOOL_SEARCH=false"},
		read: func(r *reading, event gjson.Result) {
			if event.Get("type").Str != "result" {
				return
			}
			r.final, r.denials, r.status = true, int(event.Get("permission_denials.#").Int()), int(event.Get("api_error_status").Int())
			// It can say "success" of an error.
			if said, kind := event.Get("result").Str, event.Get("subtype").Str; event.Get("is_error").Bool() || kind != "success" {
				r.failure = cmp.Or(said, event.Get("terminal_reason").Str, kind, "an error")
			} else {
				r.report = said
			}
		},
	},
	"codex": {
		Dialect: meter.OpenAIResponses,
		Login:   []string{".codex/auth.json"}, Hosts: []string{"chatgpt.com", "auth.openai.com", "api.openai.com"},
		script: `exec codex exec --json --sandbox danger-full-access --skip-git-repo-check --ephemeral ${PAWL_MODEL:+-m "$PAWL_MODEL"} ` +
			`${PAWL_EFFORT:+-c model_reasoning_effort="$PAWL_EFFORT"} ` +
			`${PAWL_GATEWAY:+-c model_provider=gateway -c model_providers.gateway.base_url="$PAWL_GATEWAY/v1"} -`,
		files: func(bool) map[string]string {
			return map[string]string{".codex/config.toml": `check_for_update_on_startup = false
web_search = "disabled"
project_doc_max_bytes = 0
allow_login_shell = false
analytics.enabled = false
feedback.enabled = false
features = { plugins = false, apps = false, multi_agent = false, image_generation = false, view_image = false, sleep_tool = false, unbounded_connection_retries = false, daemon_auto_start = false }
model_providers.gateway = { name = "gateway", env_key = "OPENAI_API_KEY", wire_api = "responses" }
`}
		},
		read: func(r *reading, event gjson.Result) {
			switch event.Get("type").Str {
			case "item.completed":
				if event.Get("item.type").Str == "agent_message" {
					r.report = event.Get("item.text").Str
				}
			case "turn.completed":
				r.final = true
			case "turn.failed":
				r.final, r.failure = true, cmp.Or(event.Get("error.message").Str, "an error")
				_, _ = fmt.Sscanf(r.failure, "unexpected status %d", &r.status) // It gives a status in no other way.
			}
		},
	},
	"gemini": {
		Dialect: meter.Gemini,
		Login:   []string{".gemini/oauth_creds.json"}, Hosts: []string{"cloudcode-pa.googleapis.com", "oauth2.googleapis.com", "www.googleapis.com"},
		script: `exec gemini ${PAWL_MODEL:+-m "$PAWL_MODEL"} --yolo --skip-trust -o json`,
		env:    []string{"GEMINI_SANDBOX=false"},
		files: func(metered bool) map[string]string {
			return map[string]string{".gemini/settings.json": fmt.Sprintf(`{
"security": {"auth": {"selectedType": %q}},
"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
"privacy": {"usageStatisticsEnabled": false}, "telemetry": {"enabled": false},
"model": {"disableLoopDetection": true, "skipNextSpeakerCheck": true},
"experimental": {"enableAgents": false},
"tools": {"disableLLMCorrection": true, "exclude": ["google_web_search", "web_fetch", "invoke_agent", "enter_plan_mode"]}
}`, map[bool]string{true: "gemini-api-key", false: "oauth-personal"}[metered])}
		},
		read: func(r *reading, event gjson.Result) {
			if failed := event.Get("error"); failed.Exists() {
				r.final, r.failure, r.status = true, cmp.Or(failed.Get("message").Str, "an error"), int(failed.Get("code").Int())
			} else if said := event.Get("response"); said.Exists() {
				r.final, r.report = true, said.Str
			}
		},
	},
}
