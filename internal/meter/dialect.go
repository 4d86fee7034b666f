package meter

import (
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// Dialect is what the meter knows of one API: which requests have a bounded
// cost, and where a reply reports usage. It works on raw JSON, because a
// field that no SDK knows yet can still cost money.
type Dialect struct {
	// path matches the end of a request's, and may hold the model's name.
	path *regexp.Regexp
	// conversation names the field that has the messages. fields are the others that
	// a request may have, and labels those that no model reads. Anything else is refused.
	conversation   string
	fields, labels []string
	// limits are the paths of the output limit. The vendor's own server takes the first, and all others the last.
	limits []string
	// tools and blocks list the types that a request may offer, and that a message may hold.
	tools, blocks []string
	// part checks one piece of a message, and returns those that it holds.
	part func(d *Dialect, r *request, part gjson.Result) ([]gjson.Result, error)
	// regional says that an account's settings may add a tenth to every price, and tiered that they may choose a dearer tier.
	regional, tiered bool
	// observe reads one event of a stream, or a whole reply.
	observe func(t *tally, event gjson.Result)
}

var words = strings.Fields

// AnthropicMessages is the dialect of Anthropic's Messages API.
var AnthropicMessages = &Dialect{
	path:         regexp.MustCompile(`/messages$`),
	conversation: "messages",
	fields:       words("model system tools tool_choice cache_control thinking output_config context_management temperature top_p top_k stop_sequences service_tier"),
	labels:       words("max_tokens stream metadata"),
	limits:       words("max_tokens"),
	tools:        []string{"", "custom"},
	blocks:       words("text image tool_use tool_result thinking redacted_thinking"),
	part:         typedPart,
	regional:     true,
	observe:      observeAnthropic,
}

// OpenAIChat is the dialect of OpenAI's Chat Completions API, and of the servers that copy it.
var OpenAIChat = &Dialect{
	path:         regexp.MustCompile(`/chat/completions$`),
	conversation: "messages",
	fields: words("model tools tool_choice parallel_tool_calls service_tier n response_format reasoning_effort verbosity cache_control " +
		"temperature top_p seed stop presence_penalty frequency_penalty"),
	labels:  words("max_tokens max_completion_tokens stream stream_options store user metadata safety_identifier prompt_cache_key"),
	limits:  words("max_completion_tokens max_tokens"),
	tools:   words("function custom"),
	blocks:  words("text refusal"),
	part:    typedPart,
	tiered:  true,
	observe: observeChat,
}

// OpenAIResponses is the dialect of OpenAI's Responses API.
var OpenAIResponses = &Dialect{
	path:         regexp.MustCompile(`/responses$`),
	conversation: "input",
	fields:       words("model instructions tools tool_choice parallel_tool_calls service_tier reasoning text temperature top_p"),
	labels:       words("max_output_tokens stream stream_options store include user metadata client_metadata safety_identifier prompt_cache_key"),
	limits:       words("max_output_tokens"),
	tools:        words("function custom namespace"),
	blocks: words("message function_call function_call_output custom_tool_call custom_tool_call_output reasoning additional_tools " +
		"input_text output_text reasoning_text text refusal"),
	part:    typedPart,
	tiered:  true,
	observe: observeResponses,
}

// Gemini is the dialect of Google's generateContent.
var Gemini = &Dialect{
	path:         regexp.MustCompile(`/models/([\w.-]+):(?:streamGenerateContent|generateContent)$`),
	conversation: "contents",
	fields:       words("systemInstruction tools toolConfig safetySettings generationConfig"),
	labels:       words("labels"),
	limits:       words("generationConfig.maxOutputTokens"),
	part:         geminiPart,
	observe:      observeGemini,
}

// Model returns the model that a request is for. ok is false if its path is not one of the dialect's.
func (d *Dialect) Model(path string, body []byte) (name string, ok bool) {
	switch match := d.path.FindStringSubmatch(path); len(match) {
	case 0:
		return "", false
	case 1:
		return gjson.GetBytes(body, "model").Str, true
	default:
		return match[1], true
	}
}

// Messages returns those of a request.
func (d *Dialect) Messages(body []byte) []gjson.Result {
	return gjson.GetBytes(body, d.conversation).Array()
}
