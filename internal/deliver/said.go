package deliver

import (
	"context"

	"pawl/internal/forge"
)

// Said is a comment that counts: the loop's own, with its mark, or that of a person who can write.
type Said struct {
	forge.Comment
	Mark Mark
}

// Conversation returns the comments of a thread that count, oldest first.
func (d *Desk) Conversation(ctx context.Context, on forge.Thread) ([]Said, error) {
	comments, err := d.Forge.Comments(ctx, on)
	if err != nil {
		return nil, err
	}
	return d.trusted(ctx, comments)
}

// Feedback returns a pull request's reviews that count, and then its conversation.
func (d *Desk) Feedback(ctx context.Context, number int) ([]Said, error) {
	reviews, err := d.Forge.Reviews(ctx, number)
	if err != nil {
		return nil, err
	}
	comments, err := d.Forge.Comments(ctx, forge.Thread{Number: number, Pull: true})
	if err != nil {
		return nil, err
	}
	return d.trusted(ctx, append(reviews, comments...))
}

func (d *Desk) trusted(ctx context.Context, comments []forge.Comment) (said []Said, err error) {
	for _, c := range comments {
		mark, err := d.ownMark(ctx, c.Author, c.Body)
		if err != nil {
			return nil, err
		}
		counts := mark.Loop == d.Owner.Loop
		if mark.Kind == "" {
			if counts, err = d.CanWrite(ctx, c.Author); err != nil {
				return nil, err
			}
			counts = counts && !c.Resolved
		}
		if counts {
			_, c.Body = readMark(c.Body)
			said = append(said, Said{c, mark})
		}
	}
	return said, nil
}

// Say posts a comment, unless the thread has one with the same mark already.
func (d *Desk) Say(ctx context.Context, on forge.Thread, mark Mark, words string) error {
	mark.Loop = d.Owner.Loop
	comments, err := d.Forge.Comments(ctx, on)
	if err != nil {
		return err
	}
	for _, c := range comments {
		if said, err := d.ownMark(ctx, c.Author, c.Body); err != nil || said.String() == mark.String() {
			return err
		}
	}
	return d.Forge.Comment(ctx, on, post("", words, mark))
}
