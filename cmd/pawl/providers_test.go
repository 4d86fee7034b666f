package main

import (
	"regexp"
	"strings"
	"testing"

	"pawl/internal/model/modeltest"
	"pawl/internal/run"
)

// providerExample is what a provider's configuration in the manual must lead to.
type providerExample struct {
	// endpoint is the host and path that the requests go to.
	endpoint string
	// keyHeader is the header that carries the key.
	keyHeader string
	// cost is the cost in dollars of 1,000 input tokens and 1,000 output tokens.
	cost float64
}

func TestManualProvidersWork(t *testing.T) {
	t.Parallel()
	// The keys are headings in the manual.
	examples := map[string]providerExample{
		"OpenRouter":      {"openrouter.ai/api/v1/chat/completions", "Authorization", 0.024},
		"Amazon Bedrock":  {"bedrock-runtime.us-east-1.amazonaws.com/anthropic/v1/messages", "X-Api-Key", 0.024},
		"Azure OpenAI":    {"my-resource.openai.azure.com/openai/v1/responses", "Authorization", 0.0144},
		"Claude on Azure": {"my-resource.services.ai.azure.com/anthropic/v1/messages", "X-Api-Key", 0.0264},
	}
	for _, b := range readPage(t, "docs/guides/choosing-a-model.md").blocks {
		want, ok := examples[b.heading]
		if !ok {
			continue
		}
		delete(examples, b.heading)
		t.Run(b.heading, func(t *testing.T) {
			t.Parallel()
			checkProviderConfig(t, b.text, want)
		})
	}
	if len(examples) > 0 {
		t.Errorf("the manual has no example for %v", examples)
	}
}

// checkProviderConfig asks a question with a configuration from the manual. The scripted model acts as the run's
// HTTP proxy, so it receives each request with the provider's real host name, and nothing leaves the machine.
func checkProviderConfig(t *testing.T, config string, want providerExample) {
	const key = "sk-cloud-0123456789"
	step := modeltest.Shell("echo hi")
	step.Thinking = "hm"
	step.Usage = &run.Tokens{Input: 400, Output: 400}
	answer := modeltest.Reply{Text: "Hi.", Usage: &run.Tokens{Input: 600, Output: 600}}
	u := newUser(t, modeltest.Sequence(step, answer), "")
	u.writeHomeFile(t, "config.yaml", strings.ReplaceAll(config, "https://", "http://"))
	keyEnv := regexp.MustCompile(`key_env: (\w+)`).FindStringSubmatch(config)[1]
	u.env = []string{keyEnv + "=" + key, "HTTP_PROXY=" + u.server.URL, "NO_PROXY=", "no_proxy="}

	result := u.pawl(t, "ask", "Why")
	if result.Get("report").Str != "Hi." || result.Get("cost_usd").Float() != want.cost {
		t.Fatal(result)
	}
	requests := u.server.Requests()
	first, second := requests[0], requests[1]
	hasKey := strings.HasSuffix(first.Header.Get(want.keyHeader), key)
	if first.Host+first.Path != want.endpoint || !hasKey || first.Effort() != "high" {
		t.Errorf("the request went to %s%s at the effort %q, with the headers %v",
			first.Host, first.Path, first.Effort(), first.Header)
	}
	if strings.HasSuffix(want.endpoint, "/messages") && !second.Get("messages.2.content.0.cache_control").Exists() {
		t.Errorf("the conversation is not marked for the cache: %s", second.Get("messages"))
	}
}
