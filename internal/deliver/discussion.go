package deliver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/forge"
	"pawl/internal/text"
)

// Discussion reads and posts the comments of one loop. It ignores comments from anyone who cannot push.
type Discussion struct {
	forge forge.Forge
	loop  string
	// login and writers cache the forge's answers.
	login   string
	writers map[forge.User]bool
}

// TrustedComment is a comment from a user who can push, or else one of the loop's own, which has a marker.
type TrustedComment struct {
	forge.Comment
	Marker Marker
	// FromBot means that the author is a review bot that the user has named.
	FromBot bool
}

// IsOwn reports whether Pawl posted the comment.
func (c TrustedComment) IsOwn() bool { return c.Marker.Kind != "" }

// Quote returns the comment with its author, for an agent to read.
func (c TrustedComment) Quote() string {
	role := "a maintainer"
	if c.FromBot {
		role = "a review bot"
	}
	switch {
	case c.IsOwn():
		return "You said before:\n" + Quote(c.Body)
	case c.Path != "":
		return fmt.Sprintf("%s, %s, says about %s:%d:\n%s", c.Author.Login, role, c.Path, c.Line, Quote(c.Body))
	default:
		return fmt.Sprintf("%s, %s, says:\n%s", c.Author.Login, role, Quote(c.Body))
	}
}

// Quote returns the text of a post that is visible on the forge. It prefixes each line, so that the post cannot
// pose as someone else's.
func Quote(post string) string {
	return "| " + strings.ReplaceAll(text.StripHidden(post), "\n", "\n| ")
}

// TruncateQuoted cuts the middle out of a text whose lines are quoted, and quotes the line that the cut has split.
// Without its prefix, the rest of that line could pose as a maintainer's comment.
func TruncateQuoted(quoted string, limit int) string {
	if len(quoted) <= limit {
		return quoted
	}
	head, tail := quoted[:limit/2], quoted[len(quoted)-limit/2:]
	gap := fmt.Sprintf("\n(%d bytes are left out)\n| ", len(quoted)-len(head)-len(tail))
	return strings.ToValidUTF8(head+gap+tail, "")
}

// ownLogin returns the login of the account that Pawl posts as.
func (d *Discussion) ownLogin(ctx context.Context) (string, error) {
	if d.login != "" {
		return d.login, nil
	}
	login, err := d.forge.Me(ctx)
	if err != nil || login == "" {
		return "", errors.Join(err, errors.New("the forge did not say which account the token belongs to"))
	}
	d.login = login
	return login, nil
}

// IsOwnAccount reports whether a login is that of the account that Pawl posts as.
func (d *Discussion) IsOwnAccount(ctx context.Context, login string) (bool, error) {
	own, err := d.ownLogin(ctx)
	return err == nil && strings.EqualFold(own, login), err
}

// ownMarker returns the marker of a post only if Pawl's account wrote the post, because anyone can copy a marker.
func (d *Discussion) ownMarker(ctx context.Context, author forge.User, body string) (Marker, error) {
	marker, _ := readMarker(body)
	if marker.Kind == "" {
		return marker, nil
	}
	if isOwn, err := d.IsOwnAccount(ctx, author.Login); !isOwn {
		return Marker{}, err
	}
	return marker, nil
}

// CanWrite reports whether a user may push. An unknown user may not.
func (d *Discussion) CanWrite(ctx context.Context, user forge.User) (bool, error) {
	if can, known := d.writers[user]; known || user.Login == "" {
		return can, nil
	}
	can, err := d.forge.CanWrite(ctx, user)
	if err != nil {
		return false, err
	}
	d.writers[user] = can
	return can, nil
}

// Comments returns the trusted comments of a thread, oldest first.
func (d *Discussion) Comments(ctx context.Context, on forge.Thread) ([]TrustedComment, error) {
	comments, err := d.forge.Comments(ctx, on)
	if err != nil {
		return nil, err
	}
	return d.trusted(ctx, comments, nil)
}

// ReviewsAndComments returns the trusted reviews of a pull request, followed by its trusted comments.
// Those of the given review bots are trusted too.
func (d *Discussion) ReviewsAndComments(ctx context.Context, number int, bots ...string) ([]TrustedComment, error) {
	reviews, err := d.forge.Reviews(ctx, number)
	if err != nil {
		return nil, err
	}
	comments, err := d.forge.Comments(ctx, forge.Thread{Number: number, Pull: true})
	if err != nil {
		return nil, err
	}
	return d.trusted(ctx, append(reviews, comments...), bots)
}

func (d *Discussion) trusted(
	ctx context.Context, comments []forge.Comment, bots []string,
) (trusted []TrustedComment, err error) {
	for _, c := range comments {
		marker, err := d.ownMarker(ctx, c.Author, c.Body)
		if err != nil {
			return nil, err
		}
		keep := marker.Loop == d.loop
		fromBot := slices.ContainsFunc(bots, func(bot string) bool { return strings.EqualFold(bot, c.Author.Login) })
		if marker.Kind == "" && fromBot {
			keep = !c.Resolved
		} else if marker.Kind == "" {
			canWrite, err := d.CanWrite(ctx, c.Author)
			if err != nil {
				return nil, err
			}
			keep = canWrite && !c.Resolved
			if c.Approves, err = d.approves(ctx, c); err != nil {
				return nil, err
			}
		}
		if keep {
			_, c.Body = readMarker(c.Body)
			trusted = append(trusted, TrustedComment{Comment: c, Marker: marker, FromBot: fromBot})
		}
	}
	return trusted, nil
}

// approves reports whether a comment is an approval. A person whose token Pawl uses is the author of its pull requests,
// and forges let no author approve. So that person's comment counts as one if it says only "LGTM".
func (d *Discussion) approves(ctx context.Context, c forge.Comment) (bool, error) {
	if c.Approves || c.Thread != "" || !strings.EqualFold(strings.Trim(c.Body, " .!\r\n"), "LGTM") {
		return c.Approves, nil
	}
	return d.IsOwnAccount(ctx, c.Author.Login)
}

// Post posts a comment, unless the thread already has one with the same marker.
func (d *Discussion) Post(ctx context.Context, on forge.Thread, marker Marker, body string) error {
	marker.Loop = d.loop
	comments, err := d.forge.Comments(ctx, on)
	if err != nil {
		return err
	}
	for _, c := range comments {
		if posted, err := d.ownMarker(ctx, c.Author, c.Body); err != nil || posted.String() == marker.String() {
			return err
		}
	}
	return d.forge.Comment(ctx, on, formatPost(body, marker))
}

// Reply is an answer to a comment on the code of a pull request.
type Reply struct {
	To     forge.Comment
	Marker Marker
	Body   string
}

// PostReplies posts each reply that the pull request does not have yet. A thread that is gone gets none.
func (d *Discussion) PostReplies(ctx context.Context, number int, replies []Reply) error {
	if len(replies) == 0 {
		return nil
	}
	comments, err := d.ReviewsAndComments(ctx, number)
	for _, reply := range replies {
		reply.Marker.Loop = d.loop
		isPosted := func(c TrustedComment) bool { return c.Marker.String() == reply.Marker.String() }
		if err == nil && !slices.ContainsFunc(comments, isPosted) {
			err = forge.IgnoreRefusal(d.forge.Reply(ctx, number, reply.To, formatPost(reply.Body, reply.Marker)))
		}
	}
	return err
}
