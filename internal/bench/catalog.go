package bench

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"pawl/internal/ledger"
	"pawl/internal/text"
)

// These prefixes start the names of the ledger's memos.
const (
	taskPrefix      = "bench-task-"
	rejectionPrefix = "bench-rejected-"
)

// Catalog holds the tasks of one repository, and what has been examined in vain.
type Catalog struct {
	Ledger *ledger.Ledger
	// Repo is the repository's key.
	Repo string
}

// Rejection records that a change has been examined, and is not a task.
type Rejection struct {
	// ID is the ID that the task would have had.
	ID     string `json:"id"`
	Reason Reason `json:"reason"`
}

func (c Catalog) owner() ledger.RepoLoop { return ledger.RepoLoop{Repo: c.Repo} }

// Tasks returns all the tasks. The newest come first, so the seeded faults come last.
func (c Catalog) Tasks(ctx context.Context) ([]Task, error) {
	tasks, err := list[Task](ctx, c, taskPrefix)
	slices.SortFunc(tasks, func(a, b Task) int { return cmp.Or(b.Date.Compare(a.Date), cmp.Compare(a.ID, b.ID)) })
	return tasks, err
}

// Rejections returns all the rejections.
func (c Catalog) Rejections(ctx context.Context) ([]Rejection, error) {
	return list[Rejection](ctx, c, rejectionPrefix)
}

// Add stores a task, in place of any task with the same ID.
func (c Catalog) Add(ctx context.Context, t Task) error { return put(ctx, c, taskPrefix, t.ID, t) }

// AddRejection stores a rejection.
func (c Catalog) AddRejection(ctx context.Context, r Rejection) error {
	return put(ctx, c, rejectionPrefix, r.ID, r)
}

// Forget removes the task or the rejection with an ID.
func (c Catalog) Forget(ctx context.Context, id string) error {
	return errors.Join(
		c.Ledger.DeleteMemo(ctx, c.owner(), taskPrefix+text.Digest(id)),
		c.Ledger.DeleteMemo(ctx, c.owner(), rejectionPrefix+text.Digest(id)),
	)
}

func put[T Task | Rejection](ctx context.Context, c Catalog, prefix, id string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return c.Ledger.SetMemo(ctx, c.owner(), prefix+text.Digest(id), string(data))
}

func list[T Task | Rejection](ctx context.Context, c Catalog, prefix string) ([]T, error) {
	memos, err := c.Ledger.Memos(ctx, c.owner(), prefix)
	values := make([]T, len(memos))
	for i, memo := range memos {
		err = errors.Join(err, json.Unmarshal([]byte(memo), &values[i]))
	}
	return values, err
}
