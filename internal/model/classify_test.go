package model_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"pawl/internal/model"
	"pawl/internal/model/modeltest"
	"pawl/internal/run"
)

// kindOf returns the kind of a call's error and the delay that it asks for. A refusal counts as Blocked,
// and a broken call as Unparsed.
func kindOf(t *testing.T, reply run.Reply, err error) (model.ErrorKind, time.Duration) {
	t.Helper()
	if err == nil && reply.Stop == run.StopRefusal {
		return model.Blocked, 0
	}
	if err == nil && reply.Stop == run.StopBrokenCall {
		return model.Unparsed, 0
	}
	modelErr, ok := errors.AsType[*model.Error](err)
	if !ok || modelErr.Kind == model.Blocked || modelErr.Kind == model.Unparsed {
		t.Errorf("got %+v, %v; want a model error or a refusal", reply, err)
		return -1, 0
	}
	return modelErr.Kind, modelErr.RetryAfter
}

func TestAnErrorMeansTheSameWhereverItIsReported(t *testing.T) {
	forEachAdapter(t, func(t *testing.T, a adapter, server *modeltest.Server) {
		for failure, want := range map[modeltest.Error]model.ErrorKind{
			modeltest.Overloaded:  model.Transient,
			modeltest.RateLimited: model.Transient,
			modeltest.NoCredit:    model.OutOfQuota,
			modeltest.TooLong:     model.BadRequest,
			modeltest.Policy:      model.Blocked,
		} {
			for _, at := range []modeltest.Point{modeltest.AsStatus, modeltest.BeforeOutput, modeltest.AfterOutput} {
				server.Play(modeltest.Sequence(modeltest.Reply{Text: "half", Error: failure, ErrorAt: at}))
				reply, err := a.connect(server.URL, "key").Send(t.Context(), request())
				got, wait := kindOf(t, reply, err)
				if got != want {
					t.Errorf("%s at %q has the kind %d, want %d: %v", failure, at, got, want, err)
				}
				if failure == modeltest.RateLimited && at == modeltest.AsStatus && wait != time.Second {
					t.Errorf("a rate limit asks for %s, want 1s", wait)
				}
			}
		}
	})
}

func TestProviderSpecificErrors(t *testing.T) {
	const daily = `{"error":{"code":429,"details":[{"violations":[{"quotaId":"TokensPerMinute"},` +
		`{"quotaId":"GenerateRequestsPerDayPerProjectPerModel"}]},{"retryDelay":"%s"}]}}`
	failed := func(code, message string) string {
		const event = `data: {"type":"response.failed","response":{"error":{"code":%q,"message":%q}}}`
		return fmt.Sprintf(event+"\n\n", code, message)
	}
	message := func(text string) string { return fmt.Sprintf(`{"error":{"message":%q}}`, text) }
	server := modeltest.Start(nil)
	defer server.Close()
	for _, c := range []struct {
		dialect string
		status  int
		body    string
		want    model.ErrorKind
		wait    time.Duration
	}{
		{"gemini", 429, fmt.Sprintf(daily, "34s"), model.OutOfQuota, 0},
		{"gemini", 429, fmt.Sprintf(daily, "7200s"), model.OutOfQuota, 2 * time.Hour},
		{"gemini", 429, message("Quota exceeded. Please retry in 34.5s."), model.Transient, 34500 * time.Millisecond},
		{"gemini", 429, message("Your project has exceeded its monthly spending cap."), model.OutOfQuota, 0},
		{"gemini", 400, `{"error":{"details":[{"reason":"API_KEY_INVALID"}]}}`, model.Unauthorized, 0},
		{"gemini", 403, `{"error":{"details":[{},{"reason":"BILLING_DISABLED"}]}}`, model.OutOfQuota, 0},
		{"anthropic", 400, message("You have reached your specified workspace API usage limits."), model.OutOfQuota, 0},
		{"anthropic", 200, "event: error\ndata: {\"error\":{\"type\":\"authentication_error\"}}\n\n", model.Unauthorized, 0},
		{"responses", 200, failed("slow_down", "Try again in 1m30s."), model.Transient, 90 * time.Second},
		{"responses", 200, failed("brand_new", ""), model.Transient, 0},
		{"responses", 200, failed("context_length_exceeded", ""), model.BadRequest, 0},
		{"responses", 200, failed("project_spend_limit_exceeded", ""), model.OutOfQuota, 0},
		{"responses", 200, failed("data_residency_mismatch", ""), model.Permanent, 0},
		{"responses", 200, failed("invalid_prompt", ""), model.Blocked, 0},
		{"responses", 200, "data: {\"type\":\"error\",\"code\":\"bio_policy\"}\n\n", model.Blocked, 0},
		{"openai", 429, "[" + fmt.Sprintf(daily, "1s") + "]", model.OutOfQuota, 0},
		{"openai", 429, message("Please retry after 6 seconds."), model.Transient, 6 * time.Second},
		{"openai", 429, `{"error":{"code":"rate_limit_exceeded","message":"Request too large for m"}}`, model.BadRequest, 0},
		{"openai", 400, `{"error":{"code":"content_filter"}}`, model.Blocked, 0},
		{"openai", 200, "data: " + message("Failed to parse input at pos 9: {") + "\n\n", model.Unparsed, 0},
		{"openai", 500, message("error parsing tool call: raw='{'"), model.Unparsed, 0},
		{"openai", 403, message("Key limit exceeded"), model.OutOfQuota, 0},
		{"openai", 500, message("Context size has been exceeded."), model.BadRequest, 0},
		{"openai", 200, "data: {\"object\":\"error\",\"code\":400}\n\n", model.BadRequest, 0},
		{"openai", 200, "data: {\"choices\":[{\"error\":{\"code\":402}}]}\n\n", model.OutOfQuota, 0},
	} {
		server.Play(modeltest.Sequence(modeltest.Reply{Status: c.status, Body: c.body}))
		reply, err := adapters[c.dialect].connect(server.URL, "key").Send(t.Context(), request())
		if got, wait := kindOf(t, reply, err); got != c.want || wait != c.wait {
			t.Errorf("%s %d %s: got kind %d after %s, want %d after %s", c.dialect, c.status, c.body, got, wait, c.want, c.wait)
		}
	}
}

func TestThinkingCountsAgainstTheOutputLimit(t *testing.T) {
	forEachAdapter(t, func(t *testing.T, a adapter, server *modeltest.Server) {
		for tokens, want := range map[int64]run.StopReason{50: run.StopEndTurn, 100: run.StopMaxTokens} {
			server.Play(modeltest.Sequence(modeltest.Reply{Text: "done", ThinkFor: tokens}))
			if reply, err := a.connect(server.URL, "key").Send(t.Context(), request()); reply.Stop != want || err != nil {
				t.Errorf("thinking for %d of 100 tokens gave %+v, %v; want %s", tokens, reply, err, want)
			}
		}
	})
}
