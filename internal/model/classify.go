package model

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"pawl/internal/text"
)

// ResponseError returns the error for a response with an error status, or nil for any other response. It reads the
// body itself, because compatible servers format their errors in ways that the SDKs do not expect.
func ResponseError(resp *http.Response) *Error {
	if resp == nil || resp.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	body, _ := io.ReadAll(resp.Body) // Without the body, the status is enough.
	return ParseError(resp, string(body))
}

// ParseError classifies a provider's error in any dialect, whether it came as the response or inside a stream.
// body is the error object, with or without its "error" wrapper.
func ParseError(resp *http.Response, body string) *Error {
	e := parseAPIError(resp.StatusCode, body)
	message := text.FirstLine(e.message, 400)
	if resp.StatusCode == http.StatusNotFound && resp.Request != nil {
		message += " (for " + resp.Request.URL.Path + ": check the provider's base_url, and the model's name)"
	}
	err := &Error{
		RetryAfter: max(headerDelay(resp.Header), e.delay()),
		Cause:      fmt.Errorf("the provider answered %s: %s", resp.Status, message),
	}
	if resp.StatusCode == http.StatusOK {
		err.Cause = fmt.Errorf("the provider aborted its reply: %s", message)
	}
	err.Kind, err.code = e.classify()
	err.Busy = err.Kind == Transient && slices.Contains(busyStatuses, e.status)
	if e.dailyQuota() && err.RetryAfter < time.Hour {
		// Gemini suggests waiting for the next minute even when the daily quota is exhausted.
		err.RetryAfter = 0
	}
	return err
}

// busyStatuses are the statuses of an overload or a rate limit.
// Anthropic uses 529, and 200 stands for an error inside a stream.
var busyStatuses = []int{http.StatusOK, http.StatusTooManyRequests, http.StatusServiceUnavailable, 529}

// apiError is an error as a provider reports it.
type apiError struct {
	// status is the HTTP status. For an error inside a stream, it is the status that the error stands for, or 200.
	status  int
	message string
	detail  gjson.Result
}

func parseAPIError(status int, body string) apiError {
	detail := gjson.Parse(body)
	if detail.IsArray() {
		detail = detail.Get("0") // Google's endpoints may wrap the error in a list.
	}
	if inner := detail.Get("error"); inner.Exists() {
		detail = inner
	}
	e := apiError{status: status, message: cmp.Or(detail.Get("message").Str, detail.Str, body), detail: detail}
	if status != http.StatusOK {
		return e
	}
	if code := int(detail.Get("code").Int()); code >= 400 && code < 600 {
		e.status = code
	} else {
		e.status = cmp.Or(typeStatus[detail.Get("type").Str], typeStatus[detail.Get("code").Str], status)
	}
	return e
}

// typeStatus holds the HTTP status of each error type that is not transient. Inside a stream, only the type is sent.
var typeStatus = map[string]int{
	"invalid_request_error":   http.StatusBadRequest,
	"authentication_error":    http.StatusUnauthorized,
	"invalid_api_key":         http.StatusUnauthorized,
	"permission_error":        http.StatusForbidden,
	"not_found_error":         http.StatusNotFound,
	"model_not_found":         http.StatusNotFound,
	"request_too_large":       http.StatusRequestEntityTooLarge,
	"data_residency_mismatch": http.StatusMisdirectedRequest,
}

// codeKinds holds the error codes that decide an error's kind regardless of the status.
var codeKinds = map[string]ErrorKind{
	"rate_limit_exceeded":  Transient,
	"slow_down":            Transient,
	"server_is_overloaded": Transient,

	"context_length_exceeded":   BadRequest,
	"exceed_context_size_error": BadRequest,

	"API_KEY_INVALID": Unauthorized,

	"insufficient_quota":                OutOfQuota,
	"credit_balance_exhausted":          OutOfQuota,
	"project_spend_limit_exceeded":      OutOfQuota,
	"organization_spend_limit_exceeded": OutOfQuota,
	"organization_usage_limit_exceeded": OutOfQuota,
	"billing_hard_limit_reached":        OutOfQuota,
	"billing_not_active":                OutOfQuota,
	"usage_limit_reached":               OutOfQuota,
	"billing_error":                     OutOfQuota,
	"enforced_spend_limit_reached":      OutOfQuota,
	"contract_spend_limit_reached":      OutOfQuota,
	"budget_exceeded":                   OutOfQuota,
	"BILLING_DISABLED":                  OutOfQuota,

	"invalid_prompt":                Blocked,
	"cyber_policy":                  Blocked,
	"bio_policy":                    Blocked,
	"misalignment_policy_violation": Blocked,
	"content_policy_violation":      Blocked,
	"content_filter":                Blocked,
}

// These errors have no code of their own, so they can only be recognized by their messages.
var (
	noCredit = regexp.MustCompile(`(?i)credit balance is too low|reached your specified (workspace )?API usage limits|` +
		`prepayment credits are depleted|exceeded its (monthly )?spend(ing)? cap|^key limit exceeded`)
	// The last alternative is OpenAI's rate limit for a request that is larger than a whole minute's allowance.
	tooLong = regexp.MustCompile(`(?i)prompt is too long|maximum context length|exceeds the (available )?context|` +
		`context size has been exceeded|input token count.* exceeds the maximum|^request too large for`)
	filtered = regexp.MustCompile(`(?i)^output blocked by content filtering policy|requires moderation.*input was flagged`)
	// These are the words of llama.cpp and of Ollama.
	unparsed = regexp.MustCompile(`^Failed to parse input at pos \d+|^error parsing tool call`)
	tryAgain = regexp.MustCompile(`(?i)(?:try again in|retry in|retry after) ((?:[\d.]+(?:ms|h|m|s))+\b|[\d.]+ second)`)
)

// classify returns the kind of the error and, if a code decided the kind, that code.
func (e apiError) classify() (ErrorKind, string) {
	switch {
	case unparsed.MatchString(e.message): // This comes first, because the message quotes the model.
		return Unparsed, "unreadable tool call"
	case e.status == http.StatusPaymentRequired, e.dailyQuota(), noCredit.MatchString(e.message):
		return OutOfQuota, ""
	case tooLong.MatchString(e.message):
		return BadRequest, ""
	case filtered.MatchString(e.message):
		return Blocked, "content_filter"
	}
	for _, code := range e.detail.Get("[code,details.error_code,details.#.reason,type].@flatten").Array() {
		if kind, ok := codeKinds[code.Str]; ok {
			return kind, code.Str
		}
	}
	switch e.status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return Unauthorized, ""
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge:
		return BadRequest, ""
	case http.StatusOK, http.StatusRequestTimeout, http.StatusConflict, http.StatusTooManyRequests:
		return Transient, ""
	}
	if e.status >= http.StatusInternalServerError {
		return Transient, ""
	}
	return Permanent, ""
}

// dailyQuota reports whether Google lists a daily limit among the limits that were exceeded.
func (e apiError) dailyQuota() bool {
	limits := e.detail.Get("[details.#.violations.#.quotaId,details.#.metadata.quota_limit]").Raw
	return strings.Contains(limits, "PerDay") || strings.Contains(limits, "Daily")
}

// delay returns the wait that the body asks for. Gemini sends no Retry-After header, and an error inside a stream
// cannot have one.
func (e apiError) delay() time.Duration {
	wait := e.detail.Get("details.#.retryDelay|0").Str
	if match := tryAgain.FindStringSubmatch(e.message); wait == "" && match != nil {
		wait = strings.Replace(strings.ToLower(match[1]), " second", "s", 1)
	}
	delay, _ := time.ParseDuration(wait) // A malformed delay counts as no delay.
	return max(0, delay)
}

// headerDelay returns the wait that the Retry-After header asks for.
func headerDelay(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, math.MaxInt32) * float64(time.Second))
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(0, time.Until(at))
	}
	return 0
}
