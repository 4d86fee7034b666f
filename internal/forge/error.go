package forge

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"pawl/internal/text"
)

// StatusError is an error response from a forge.
type StatusError struct {
	Status  int
	Message string
	// Until is when the rate limit ends, if a rate limit caused the error.
	Until time.Time
	// Permissions are those that the request needs, if the forge names them.
	Permissions string
}

// AllowActionsPulls says how to let the token of GitHub Actions open pull requests, which by default it may not.
const AllowActionsPulls = `turn on "Allow GitHub Actions to create and approve pull requests" ` +
	"under Settings > Actions > General, in the repository and in its organization"

func newStatusError(response *http.Response) *StatusError {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 1<<16)) // The status is enough if the body cannot be read.
	parts := gjson.GetManyBytes(body, "message", "error", "errors.0.message")
	e := &StatusError{
		Status:  response.StatusCode,
		Message: text.FirstLine(parts[0].String()+" "+parts[1].String()+" "+parts[2].String(), 300),
		Until:   rateLimitEnd(response.StatusCode, response.Header, time.Now()),
	}
	if e.Status == http.StatusForbidden {
		e.Permissions = text.FirstLine(response.Header.Get("X-Accepted-GitHub-Permissions"), 200)
		// GitHub's secondary limits may show only in the message. Its advice is then to wait for a minute.
		if e.Until.IsZero() && strings.Contains(strings.ToLower(e.Message), "rate limit") {
			e.Until = time.Now().Add(time.Minute)
		}
	}
	return e
}

// rateLimitEnd returns when a rate limit ends, or the zero time if the response is not about a rate limit.
func rateLimitEnd(status int, header http.Header, now time.Time) time.Time {
	tooMany := status == http.StatusTooManyRequests
	wait, err := strconv.Atoi(header.Get("Retry-After"))
	if err == nil && (tooMany || status == http.StatusForbidden) {
		return now.Add(time.Duration(wait) * time.Second)
	}
	reset, err := strconv.ParseInt(cmp.Or(header.Get("X-RateLimit-Reset"), header.Get("RateLimit-Reset")), 10, 64)
	if err == nil && (tooMany || header.Get("X-RateLimit-Remaining") == "0") {
		return time.Unix(reset, 0)
	}
	if tooMany {
		return now.Add(time.Minute)
	}
	return time.Time{}
}

func (e *StatusError) Error() string {
	message := fmt.Sprintf("%d %s", e.Status, cmp.Or(e.Message, http.StatusText(e.Status)))
	switch {
	case !e.Until.IsZero():
		return message + ": the rate limit ends at " + e.Until.UTC().Format(time.RFC3339)
	case strings.Contains(e.Message, "GitHub Actions is not permitted to create"):
		return message + ": " + AllowActionsPulls
	case e.Permissions != "" && strings.Contains(e.Message, "not accessible"):
		return message + ": give the token the permission " + e.Permissions
	case e.Status == http.StatusUnauthorized, e.Status == http.StatusForbidden, e.Status == http.StatusNotFound:
		return message + ": check that the token is valid, may read users, " +
			"and may write this repository's code, issues and pull requests"
	default:
		return message
	}
}

// HasStatus reports whether err is an error response with the given status. It reports false for a rate limit,
// whatever its status.
func HasStatus(err error, status int) bool {
	response, ok := errors.AsType[*StatusError](err)
	return ok && response.Status == status && response.Until.IsZero()
}

// IsNotFound reports whether err means that the requested resource does not exist.
func IsNotFound(err error) bool {
	return HasStatus(err, http.StatusNotFound) || HasStatus(err, http.StatusGone)
}

// Refusal returns the error for a request that a forge has accepted but not carried out.
func Refusal(why string) error {
	return &StatusError{Status: http.StatusUnprocessableEntity, Message: why}
}

// AsRefusal returns the error response in err if sending the same request later would not help.
func AsRefusal(err error) (*StatusError, bool) {
	response, ok := errors.AsType[*StatusError](err)
	return response, ok && response.Status < http.StatusInternalServerError && response.Until.IsZero()
}

// IgnoreRefusal returns nil if err is a refusal, and otherwise err.
func IgnoreRefusal(err error) error {
	if _, refused := AsRefusal(err); refused {
		return nil
	}
	return err
}

// ShortenError shortens an error for the user by reducing its URL to the host and the path.
func ShortenError(err error) error {
	failed, ok := errors.AsType[*url.Error](err)
	if !ok {
		return err
	}
	u, parseErr := url.Parse(failed.URL)
	if parseErr != nil {
		return err
	}
	return fmt.Errorf("%s %s%s: %w", failed.Op, u.Host, u.Path, failed.Err)
}
