package modeltest

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// rules are the restrictions that a vendor documents for a family of models.
// They are independent of Pawl's price table, so that a mistake in the table fails a test.
type rules struct {
	// name is a regular expression. Unless anchored, it also matches the names that the clouds use.
	name      string
	efforts   string
	maxOutput int64
	// noAdaptive rejects adaptive thinking.
	noAdaptive bool
	// noForcedCall rejects a tool choice that forces a call.
	noForcedCall bool
	// noChatTools rejects any tool over Chat Completions.
	noChatTools bool
}

const allEfforts = "low medium high xhigh max"

// vendorRules is searched in order.
var vendorRules = []rules{
	{name: `claude-(haiku|sonnet)-4-5`, maxOutput: 64_000, noAdaptive: true},
	{name: `claude-opus-4-5`, efforts: "low medium high", maxOutput: 64_000, noAdaptive: true},
	{name: `claude-\w+-4-6`, efforts: "low medium high max", maxOutput: 128_000},
	{name: `claude-(opus|sonnet)-5[.-][5-9]`, efforts: allEfforts, maxOutput: 128_000, noForcedCall: true},
	{name: `claude-(fable|mythos)-5[.-]`, efforts: allEfforts, maxOutput: 128_000, noForcedCall: true},
	{name: `claude-`, efforts: allEfforts, maxOutput: 128_000},
	{name: `^gpt-4`, maxOutput: 32_768},
	{name: `^gpt-5\.[2-5]`, efforts: "none low medium high xhigh", maxOutput: 128_000},
	{name: `^gpt-(6-astra|6\.1-sol)`, efforts: allEfforts, maxOutput: 128_000, noChatTools: true},
	{name: `^gpt-6\.[23]`, efforts: allEfforts, maxOutput: 128_000},
	{name: `^gemini-2`, maxOutput: 65_536},
	{name: `^gemini-4-(neon|hydrogen)`, efforts: "low medium high xhigh"},
	{name: `^gemini-(4|3\.1-pro|3\.[78])`, efforts: "low medium high"},
}

// dialectEfforts are all the values that each API defines.
var dialectEfforts = [...]string{
	messages:  allEfforts,
	chat:      "none minimal " + allEfforts,
	responses: "none minimal " + allEfforts,
	gemini:    "minimal low medium high xhigh",
}

// Model returns the name of the model that the request is for.
func (r Request) Model() string {
	if r.dialect() == gemini {
		name, _, _ := strings.Cut(path.Base(r.Path), ":")
		return name
	}
	return r.Get("model").Str
}

// Effort returns the effort that the request asks for, in lower case, or "".
func (r Request) Effort() string {
	const fields = "[output_config.effort,reasoning_effort,reasoning.effort," +
		"generationConfig.thinkingConfig.thinkingLevel]|0"
	return strings.ToLower(r.Get(fields).Str)
}

func (r Request) forcesCall() bool {
	choice := r.Get("[tool_choice.type,tool_choice]|0").Str
	return choice != "" && choice != "auto" && choice != "none"
}

func rulesFor(req Request) rules {
	for _, r := range vendorRules {
		if regexp.MustCompile(r.name).MatchString(req.Model()) {
			return r
		}
	}
	return rules{efforts: dialectEfforts[req.dialect()]}
}

// checkOptions rejects the options that the vendor rejects for the request's model.
func checkOptions(req Request) error {
	switch r, effort := rulesFor(req), req.Effort(); {
	case effort != "" && !slices.Contains(strings.Fields(r.efforts), effort):
		return fmt.Errorf("this model does not support the effort %q", effort)
	case effort != "" && req.Get("generationConfig.thinkingConfig.thinkingBudget").Exists():
		return errors.New("only one of thinking budget and thinking level can be set")
	case r.maxOutput > 0 && req.MaxOutput() > r.maxOutput:
		return fmt.Errorf("the output limit %d is above this model's %d", req.MaxOutput(), r.maxOutput)
	case r.noAdaptive && req.Get("thinking.type").Str == "adaptive":
		return errors.New("adaptive thinking is not supported on this model")
	case r.noForcedCall && req.forcesCall():
		return errors.New("forced tool use is not supported on this model")
	case r.noChatTools && req.dialect() == chat && req.Get("tools").Exists():
		return errors.New("function tools are not supported for this model in /v1/chat/completions: use /v1/responses")
	case strings.HasPrefix(req.Host, "bedrock-runtime.") && req.Get("cache_control").Exists():
		return errors.New("cache_control: Extra inputs are not permitted")
	case req.dialect() == gemini && strings.Contains(req.Model(), "-preview") && !strings.HasPrefix(req.Path, "/v1beta/"):
		return errors.New("this model is not found for API version v1")
	case len(req.Get("prompt_cache_key").Str) > 64:
		return errors.New("prompt_cache_key is longer than 64 characters")
	default:
		return nil
	}
}

// checkKey rejects a key in a header that the cloud at the request's host does not accept.
func checkKey(req Request) error {
	bearer, apiKey := req.Header.Get("Authorization") != "", req.Header.Get("X-Api-Key") != ""
	switch {
	case strings.HasPrefix(req.Host, "bedrock-") && bearer && apiKey:
		return errors.New("request must not include both 'authorization' and 'x-api-key' headers")
	case strings.HasSuffix(req.Host, ".azure.com") && req.dialect() == messages && !apiKey:
		return errors.New("the x-api-key header is required")
	default:
		return nil
	}
}

// chatServer is a server that copies Chat Completions, and adds reasoning to it in its own way.
type chatServer int

const (
	// llamaCpp streams reasoning_content.
	llamaCpp chatServer = iota
	// ollama streams reasoning, as vLLM does.
	ollama
	// openRouter streams reasoning and fragments of reasoning_details.
	openRouter
	// google signs a reply's first call in extra_content.
	google
	// mistral streams thinking as parts of the content, and is strict about the order of roles.
	mistral
)

// chatServer infers the kind of server from the form of the model's name.
func (r Request) chatServer() chatServer {
	switch name := r.Model(); {
	case strings.HasPrefix(name, "gemini-"):
		return google
	case strings.HasPrefix(name, "magistral-"):
		return mistral
	case strings.Contains(name, "/"):
		return openRouter
	case strings.Contains(name, ":"):
		return ollama
	default:
		return llamaCpp
	}
}
