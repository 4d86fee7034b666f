package app

import (
	"fmt"
	"strings"
	"testing"

	"pawl/internal/config"
	"pawl/internal/meter"
	"pawl/internal/metered"
	"pawl/internal/model"
	"pawl/internal/model/modeltest"
	"pawl/internal/run"
	"pawl/internal/runner"
	"pawl/internal/testenv"
)

// configured returns an App that has every vendor's key, and a user's configuration. Nothing here opens a connection.
func configured(t *testing.T, yaml string, env ...string) (*App, config.User) {
	t.Helper()
	home := testenv.Dir(t, map[string]string{"config.yaml": yaml})
	keys := []string{"HOME=" + home, "PAWL_HOME=" + home, "ANTHROPIC_API_KEY=a", "OPENAI_API_KEY=o", "GEMINI_API_KEY=g"}
	a, err := New(home, append(keys, env...))
	testenv.Must(t, err)
	t.Cleanup(func() { a.Close() })
	user, err := config.LoadUser(home)
	testenv.Must(t, err)
	return a, user
}

func TestEveryDefaultModelIsListed(t *testing.T) {
	for _, d := range defaultModels {
		if listed := meter.Prices().Models[d.name]; listed.Context == 0 || listed.MaxOutput == 0 || listed.Efforts == nil {
			t.Errorf("%s is listed as %+v", d.name, listed)
		}
	}
}

func TestEveryListedModelTakesWhatItIsSent(t *testing.T) {
	server := modeltest.Start(modeltest.Sequence(modeltest.Say("hi")))
	defer server.Close()
	a, user := configured(t, "",
		"ANTHROPIC_BASE_URL="+server.URL, "OPENAI_BASE_URL="+server.URL+"/v1", "GOOGLE_GEMINI_BASE_URL="+server.URL)
	for name, listed := range meter.Prices().Models {
		m, err := a.model(user, name)
		testenv.Must(t, err)
		if m.Window != listed.Context || m.MaxOutput != listed.MaxOutput {
			t.Errorf("%s has a context of %d and an output limit of %d", name, m.Window, m.MaxOutput)
		}
		for _, effort := range run.Efforts() {
			_, err := m.Connect(m.Endpoint).Send(t.Context(), model.Request{
				System: "system", Turns: []model.Turn{{Text: "go"}}, Tools: []model.Tool{{Name: "read", Schema: []byte("{}")}},
				MaxOutput: m.MaxOutput, Effort: effort, MustCall: true,
			})
			if err != nil {
				t.Errorf("%s at %s: %v", name, effort, err)
			}
		}
	}
}

func TestOpenAIsOwnModelsGetResponsesAtAnyAddress(t *testing.T) {
	const models = "models: {openai/qwen: {price: {input: 0, output: 0}}, openai/gpt-9: {price: {input: 1, output: 1}}, " +
		"openai/mine: {like: openai/gpt-6-astra}}\n"
	for _, c := range []struct {
		name, yaml string
		want       *meter.Dialect
	}{
		{"openai/gpt-6-astra", "", meter.OpenAIResponses},
		{"openai/gpt-9", "", meter.OpenAIResponses},
		{"openai/mine", "", meter.OpenAIResponses},
		{"openai/qwen", "", meter.OpenAIChat},
		{"openai/gpt-5.5", "providers: {openai: {api: openai-chat}}", meter.OpenAIChat},
	} {
		a, user := configured(t, models+c.yaml, "OPENAI_BASE_URL=http://127.0.0.1:1/v1")
		if m, err := a.model(user, c.name); m.Dialect != c.want || err != nil {
			t.Errorf("%s with %q has the wrong dialect, or the error %v", c.name, c.yaml, err)
		}
	}
}

func TestRegionalEndpointsCostMore(t *testing.T) {
	const opus, sol = "anthropic/claude-opus-5-6", "openai/gpt-6.2-sol"
	for _, c := range []struct {
		host, id, like string
		percent        run.Money
	}{
		{"api.openai.com", "m", sol, 100},
		{"EU.api.openai.com:443", "m", sol, 110},
		{"bedrock-runtime.us-east-1.amazonaws.com", "global.anthropic.m", opus, 100},
		{"bedrock-runtime.us-east-1.amazonaws.com", "us.anthropic.m", opus, 110},
		{"bedrock-runtime.us-gov-west-1.amazonaws.com", "anthropic.m", opus, 120},
		{"bedrock-mantle.us-east-1.api.aws", "anthropic.m", opus, 110},
		{"mine.services.ai.azure.com", "m", opus, 110},
		{"mine.openai.azure.com", "m", sol, 120},
		{"proxy.example", "m", sol, 100},
	} {
		const yaml = "providers: {p: {api: anthropic, base_url: 'https://%s'}}\nmodels: {p/%s: {like: %s}}"
		a, user := configured(t, fmt.Sprintf(yaml, c.host, c.id, c.like))
		m, err := a.model(user, "p/"+c.id)
		testenv.Must(t, err)
		for _, prompt := range []int64{100_000, 500_000} {
			want := meter.Prices().Models[c.like].Price.Worst(prompt, 1000) * c.percent / 100
			if got := m.Price.Worst(prompt, 1000); got != want {
				t.Errorf("%s at %s: a prompt of %d tokens costs %s, want %s", c.id, c.host, prompt, got, want)
			}
		}
	}
}

func TestAModelWithoutAPriceIsRefused(t *testing.T) {
	for _, c := range []struct{ name, env, want string }{
		{"anthropic/claude-opus-9", "A=", "{input: USD, output: USD, cache_read: USD}"},
		{"anthropic/claude-opus-5.6", "A=", `Did you mean "anthropic/claude-opus-5-6"?`},
		{"openai/typo", "A=", `like "openai/gpt-6.2-sole", which is not in the price table`},
		{"ollama/glm:cloud", "A=", "has no price"},
		{"ollama/gpt-oss:120b-cloud", "A=", "has no price"},
		{"ollama/glm", "OLLAMA_HOST=https://ollama.com", "has no price"},
	} {
		a, user := configured(t, "models: {openai/typo: {like: openai/gpt-6.2-sole}}", c.env)
		if _, err := a.model(user, c.name); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
	}
}

func TestOllamaIsAskedForItsContext(t *testing.T) {
	server := modeltest.Start(nil)
	defer server.Close()
	server.SetOllamaWindow(40_000)
	const models = "models: {ollama/less: {context: 8000}, ollama/more: {context: 90000}}"
	measured := func(name string) (runner.Job, error) {
		a, user := configured(t, models, "OLLAMA_HOST="+server.URL)
		m, err := a.model(user, name)
		testenv.Must(t, err)
		job := runner.Job{Spec: run.Spec{Model: name}, Model: m.Model, Models: map[string]metered.Model{name: m.Model}}
		err = a.measureOllama(t.Context(), user, &job)
		return job, err
	}
	for name, want := range map[string]int64{
		"ollama/m": 40_000, "ollama/m:8b": 40_000, "ollama/less": 8000, "ollama/more": 40_000,
	} {
		job, err := measured(name)
		if job.Model.Window != want || job.Models[name].Window != want || job.Model.MaxOutput != want/4 || err != nil {
			t.Errorf("%s has a context of %d, want %d; error %v", name, job.Model.Window, want, err)
		}
	}
	_, err := measured("ollama/" + modeltest.OllamaCloudCopy)
	if err == nil || !strings.Contains(err.Error(), "has no price") {
		t.Errorf("a copy of a cloud model gave %v", err)
	}
	server.Close()
	job, err := measured("ollama/m")
	if job.Model.Window != 4096 || !strings.Contains(job.Spec.Billing, "assuming") || err != nil {
		t.Errorf("with Ollama down, the context is %d (%s); error %v", job.Model.Window, job.Spec.Billing, err)
	}
}
