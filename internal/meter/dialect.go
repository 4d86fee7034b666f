package meter

import (
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// Dialect describes one API to the meter: which requests have a bounded cost, and where a reply reports its usage.
// The meter works on raw JSON, because a field that no SDK knows yet can still cost money.
type Dialect struct {
	// path matches the end of a request's path. It may capture the model's name.
	path *regexp.Regexp
	// conversation is the field that holds the messages.
	conversation string
	// fields lists the other fields that the model may read. They count as input.
	fields []string
	// unbilledFields lists the fields that the model does not read. A request with any field not listed is refused.
	unbilledFields []string
	// limits are the paths of the output limit. The vendor's server accepts the first, and all other servers the last.
	limits []string
	// tools lists the types of tools that a request may offer. It is nil if tools have no type.
	tools []string
	// blocks lists the types of parts that a message may contain.
	blocks []string
	// checkPart checks a message or one part of a message, and returns the parts that it contains.
	checkPart func(d *Dialect, r *request, part gjson.Result) ([]gjson.Result, error)
	// regional means that an account's settings may add a tenth to every price.
	regional bool
	// tiered means that an account's settings may choose a more expensive service tier.
	tiered bool
	// observe updates a tally from one event of a stream, or from a reply that is not streamed.
	observe func(t *tally, event gjson.Result)
}

// AnthropicMessages is the dialect of Anthropic's Messages API.
var AnthropicMessages = &Dialect{
	path:         regexp.MustCompile(`/messages$`),
	conversation: "messages",
	fields: strings.Fields("model system tools tool_choice cache_control thinking output_config context_management " +
		"temperature top_p top_k stop_sequences service_tier"),
	unbilledFields: strings.Fields("max_tokens stream metadata"),
	limits:         []string{"max_tokens"},
	tools:          []string{"", "custom"},
	blocks:         strings.Fields("text image tool_use tool_result thinking redacted_thinking"),
	checkPart:      checkTypedPart,
	regional:       true,
	observe:        observeAnthropic,
}

// OpenAIChat is the dialect of OpenAI's Chat Completions API, and of the servers that copy it.
var OpenAIChat = &Dialect{
	path:         regexp.MustCompile(`/chat/completions$`),
	conversation: "messages",
	fields: strings.Fields("model tools tool_choice parallel_tool_calls service_tier n response_format " +
		"reasoning_effort verbosity cache_control temperature top_p seed stop presence_penalty frequency_penalty"),
	unbilledFields: strings.Fields("max_tokens max_completion_tokens stream stream_options store user metadata " +
		"safety_identifier prompt_cache_key"),
	limits:    []string{"max_completion_tokens", "max_tokens"},
	tools:     []string{"function", "custom"},
	blocks:    []string{"text", "refusal"},
	checkPart: checkTypedPart,
	tiered:    true,
	observe:   observeChat,
}

// OpenAIResponses is the dialect of OpenAI's Responses API.
var OpenAIResponses = &Dialect{
	path:         regexp.MustCompile(`/responses$`),
	conversation: "input",
	fields: strings.Fields("model instructions tools tool_choice parallel_tool_calls service_tier reasoning text " +
		"temperature top_p"),
	unbilledFields: strings.Fields("max_output_tokens stream stream_options store include user metadata " +
		"client_metadata safety_identifier prompt_cache_key"),
	limits: []string{"max_output_tokens"},
	tools:  []string{"function", "custom", "namespace"},
	blocks: strings.Fields("message function_call function_call_output custom_tool_call custom_tool_call_output " +
		"reasoning additional_tools input_text output_text reasoning_text text refusal"),
	checkPart: checkTypedPart,
	tiered:    true,
	observe:   observeResponses,
}

// Gemini is the dialect of Google's generateContent API.
var Gemini = &Dialect{
	path:           regexp.MustCompile(`/models/([\w.-]+):(?:streamGenerateContent|generateContent)$`),
	conversation:   "contents",
	fields:         strings.Fields("systemInstruction tools toolConfig safetySettings generationConfig"),
	unbilledFields: []string{"labels"},
	limits:         []string{"generationConfig.maxOutputTokens"},
	checkPart:      checkGeminiPart,
	observe:        observeGemini,
}

// Model returns the model that a request is for. ok is false if the path does not belong to the dialect.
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

// Messages returns the messages of a request.
func (d *Dialect) Messages(body []byte) []gjson.Result {
	return gjson.GetBytes(body, d.conversation).Array()
}
