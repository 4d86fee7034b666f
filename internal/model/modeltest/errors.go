package modeltest

import (
	"fmt"
	"net/http"
)

// Error is a failure that every vendor has, but that each reports in a different way.
type Error string

// The errors that a [Reply] can report.
const (
	Overloaded Error = "overloaded"
	// RateLimited asks for a wait of one second, wherever the vendor has a way to say so.
	RateLimited Error = "rate_limited"
	NoCredit    Error = "no_credit"
	// TooLong means that the prompt does not fit the context window.
	TooLong Error = "too_long"
	// Policy means that the vendor's usage policy blocks the request.
	Policy Error = "policy"
)

// Point is where in a response an error is reported.
type Point string

// The points at which an error can be reported. A request that is not streamed always gets an HTTP status.
const (
	// AsStatus answers with an HTTP error status.
	AsStatus Point = ""
	// BeforeOutput starts a stream with status 200, and sends the error before any thinking, text or call.
	BeforeOutput Point = "before_output"
	// AfterOutput sends the reply's thinking, text and calls, and then the error in place of the stop reason.
	AfterOutput Point = "after_output"
)

// vendorError is an error's HTTP status and the object under "error" in its body.
type vendorError struct {
	status int
	detail object
}

func anthropicError(status int, kind, message string) vendorError {
	return vendorError{status, object{"type": kind, "message": message}}
}

func openAIError(status int, kind, code, message string) vendorError {
	return vendorError{status, object{"type": kind, "code": code, "message": message, "param": nil}}
}

func googleError(status int, name, message string, details ...object) vendorError {
	e := vendorError{status, object{"code": status, "status": name, "message": message}}
	if details != nil {
		e.detail["details"] = details
	}
	return e
}

const invalidRequest = "invalid_request_error"

var openAIErrors = map[Error]vendorError{
	Overloaded:  openAIError(503, "service_unavailable_error", "server_is_overloaded", "Our servers are overloaded."),
	RateLimited: openAIError(429, "tokens", "rate_limit_exceeded", "Rate limit reached. Please try again in 1s."),
	NoCredit:    openAIError(429, "insufficient_quota", "credit_balance_exhausted", "You exceeded your current quota."),
	TooLong:     openAIError(400, invalidRequest, "context_length_exceeded", "Your input is too long for this model."),
	Policy:      openAIError(400, invalidRequest, "cyber_policy", "This request was flagged for cybersecurity risk."),
}

var vendorErrors = [...]map[Error]vendorError{
	messages: {
		Overloaded:  anthropicError(529, "overloaded_error", "Overloaded"),
		RateLimited: anthropicError(429, "rate_limit_error", "This request would exceed your rate limit."),
		NoCredit:    anthropicError(400, invalidRequest, "Your credit balance is too low to access the Anthropic API."),
		TooLong:     anthropicError(400, invalidRequest, "prompt is too long: 1000001 tokens > 1000000 maximum"),
		Policy:      anthropicError(400, invalidRequest, "Output blocked by content filtering policy"),
	},
	chat:      openAIErrors,
	responses: openAIErrors,
	gemini: {
		Overloaded: googleError(503, "UNAVAILABLE", "The model is overloaded. Please try again later."),
		RateLimited: googleError(429, "RESOURCE_EXHAUSTED", "You exceeded your current quota, please check your plan.",
			object{
				"@type":      "type.googleapis.com/google.rpc.QuotaFailure",
				"violations": []object{{"quotaId": "GenerateRequestsPerMinutePerProjectPerModel"}},
			},
			object{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "1s"}),
		NoCredit: googleError(429, "RESOURCE_EXHAUSTED", "Your prepayment credits are depleted."),
		TooLong: googleError(400, "INVALID_ARGUMENT",
			"The input token count (1048577) exceeds the maximum number of tokens allowed (1048576)."),
	},
}

// withError returns the reply that reports r.Error in the request's dialect.
func (r Reply) withError(req Request) Reply {
	d := req.dialect()
	if d == gemini && r.Error == Policy {
		return Reply{Stop: "PROHIBITED_CONTENT"} // Gemini reports a block only as a stop reason.
	}
	e, ok := vendorErrors[d][r.Error]
	if !ok || r.ErrorAt != AsStatus && r.ErrorAt != BeforeOutput && r.ErrorAt != AfterOutput {
		panic(fmt.Sprintf("modeltest: unknown error %q at %q", r.Error, r.ErrorAt))
	}
	if r.ErrorAt != AsStatus && req.Streamed {
		return r
	}
	answer := e.reply(d)
	if r.Error == RateLimited && d != gemini {
		answer.Header["Retry-After"] = "1"
	}
	return answer
}

func (e vendorError) body(d dialect) string {
	if d == messages {
		return marshal(object{"type": "error", "error": e.detail})
	}
	return marshal(object{"error": e.detail})
}

func (e vendorError) reply(d dialect) Reply {
	return Reply{Status: e.status, Body: e.body(d), Header: map[string]string{"Content-Type": "application/json"}}
}

// badRequest returns the reply to a request that the vendor would refuse.
func badRequest(d dialect, why error) Reply {
	if d == gemini {
		return googleError(http.StatusBadRequest, "INVALID_ARGUMENT", why.Error()).reply(d)
	}
	return anthropicError(http.StatusBadRequest, invalidRequest, why.Error()).reply(d) // OpenAI's has the same fields.
}

// sendErrorAt sends the reply's error if it is scripted for this point in the stream, and reports whether it did.
func (s stream) sendErrorAt(point Point) bool {
	if s.reply.Error == "" || s.reply.ErrorAt != point {
		return false
	}
	d := s.req.dialect()
	switch e := vendorErrors[d][s.reply.Error]; d {
	case messages:
		fmt.Fprintf(s.w, "event: error\ndata: %s\n\n", e.body(d))
	case responses:
		failed := object{
			"id": "resp", "object": "response", "status": "failed", "output": []object{}, "usage": nil,
			"error": object{"code": e.detail["code"], "message": e.detail["message"]},
		}
		fmt.Fprintf(s.w, "event: error\ndata: %s\n\n", marshal(object{"type": "error", "error": e.detail}))
		event := object{"type": "response.failed", "response": failed}
		fmt.Fprintf(s.w, "event: response.failed\ndata: %s\n\n", marshal(event))
	case chat:
		fmt.Fprintf(s.w, "data: %s\n\n", e.body(d))
	case gemini:
		fmt.Fprintf(s.w, "data: %s\r\n\r\n", e.body(d))
	}
	return true
}
