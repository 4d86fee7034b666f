package deliver

import (
	"fmt"
	"testing"

	"pawl/internal/forge"
)

func TestReadConversation(t *testing.T) {
	own := func(kind MarkerKind) TrustedComment {
		return TrustedComment{Marker: Marker{Kind: kind, Run: "r"}}
	}
	says := func(body string) TrustedComment {
		return TrustedComment{Comment: forge.Comment{Body: body}}
	}
	bodies := func(comments []TrustedComment) (all []string) {
		for _, c := range comments {
			all = append(all, c.Body)
		}
		return all
	}
	c := ReadConversation([]TrustedComment{
		says("a"),
		own(MarkerQuestion), says("old answer"),
		own(MarkerFollowUp), says("b"),
		own(MarkerQuestion), says("c"), own(MarkerRemark), says("d"),
	})
	if got, want := fmt.Sprint(bodies(c.Unprompted), bodies(c.Replies)), "[a b] [c d]"; got != want {
		t.Errorf("unprompted comments and replies = %s, want %s", got, want)
	}
}
