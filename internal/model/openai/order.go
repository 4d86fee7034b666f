package openai

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"

	"pawl/internal/model"
)

// Mistral's API and its models' chat templates reject a message from the user straight after a tool's result. Other
// servers reject, or are misled by, a reply that the model did not give. So a client puts a reply between the two only
// after its server has asked for that.

// acknowledgement is the reply that separates tools' results from a message from the user.
const acknowledgement = "I have the results."

// orderComplaint matches the ways in which servers say that the roles are in the wrong order.
var orderComplaint = regexp.MustCompile(`(?i)\broles?\b|message.order|\buser\b.*\btool\b|\btool\b.*\buser\b`)

func hasTextAfterResults(turn model.Turn) bool { return len(turn.Results) > 0 && turn.Text != "" }

// responseError is like [model.ResponseError]. If the server rejects the order of the roles in a request that did not
// separate them, it changes how the client sends them, and returns an error that lets the call be retried.
func (c *Client) responseError(resp *http.Response, req model.Request, separated bool) *model.Error {
	if resp == nil || resp.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	body, _ := io.ReadAll(resp.Body) // Without the body, the status is enough.
	err := model.ParseError(resp, string(body))
	if !separated && slices.ContainsFunc(req.Turns, hasTextAfterResults) && orderComplaint.Match(body) {
		c.separateRoles.Store(true)
		err.Kind = model.Transient
		err.Cause = fmt.Errorf("%w (the next try has a reply between those messages)", err.Cause)
	}
	return err
}
