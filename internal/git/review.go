package git

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"pawl/internal/run"
)

// review adjusts the changes of a checkout to their attributes. It skips each change that could not be committed as
// the user's git would commit it.
func (v *converter) review(ctx context.Context, base, head run.Commit, c *changes) error {
	if !v.active || c.isEmpty() {
		return nil
	}
	_, err := v.git.withTempIndex(ctx, base, func(atBase runner) (string, error) {
		r := changeReview{converter: v, changes: c, atBase: atBase}
		if v.user != nil {
			r.settings = v.user.settings
		}
		if err := r.keepUntouched(ctx, base); err != nil {
			return "", err
		}
		if err := r.checkAttributeFiles(ctx, head); err != nil {
			return "", err
		}
		return "", r.checkFiles(ctx)
	})
	return err
}

// changeReview is one call of [converter.review].
type changeReview struct {
	*converter
	changes  *changes
	settings settings
	// atBase runs git with the base in its index. An agent cannot change the attributes that it reports.
	atBase runner
	// attributesSkipped is true if the changes to .gitattributes files are not committed.
	attributesSkipped bool
}

// keepUntouched gives the files that are as they were checked out from the base their entries in the base.
func (r *changeReview) keepUntouched(ctx context.Context, base run.Commit) error {
	tree, err := r.store.Tree(ctx, base)
	if err != nil {
		return err
	}
	isNew := func(file string) bool { return !tree[file].IsFile() }
	untouched, err := r.atBase.untouchedFiles(ctx, slices.DeleteFunc(slices.Clone(r.changes.added), isNew))
	for _, file := range untouched {
		r.changes.prepare(file, tree[file])
	}
	return err
}

// checkAttributeFiles skips the changes to .gitattributes files if they would take a filter from a file, or give a file
// another filter than Git LFS. The next commit of such a file would store it in the wrong form.
func (r *changeReview) checkAttributeFiles(ctx context.Context, head run.Commit) error {
	isOther := func(file string) bool { return !isAttributesFile(file) }
	edits := changes{
		added:   slices.DeleteFunc(slices.Clone(r.changes.added), isOther),
		removed: slices.DeleteFunc(slices.Clone(r.changes.removed), isOther),
	}
	if edits.isEmpty() {
		return nil
	}
	tree, err := r.store.Tree(ctx, head)
	if err != nil {
		return err
	}
	files := slices.Concat(tree.Paths(), r.changes.added)
	before, err := r.atBase.attributes(ctx, files, "--cached")
	if err != nil {
		return err
	}
	var after map[string]attributes
	_, err = r.git.withTempIndex(ctx, head, func(git runner) (_ string, err error) {
		if _, err = edits.stage(ctx, git); err == nil {
			after, err = git.attributes(ctx, files, "--cached")
		}
		return "", err
	})
	if err != nil {
		return err
	}
	i := slices.IndexFunc(files, func(file string) bool {
		was, is := before[file].filter, after[file].filter
		return was != is && (was != "" || is != lfsFilter || !r.lfs)
	})
	if i >= 0 {
		r.attributesSkipped = true
		for _, file := range edits.paths() {
			r.changes.withhold(file, fmt.Sprintf("it changes the git filter of %q", files[i]))
		}
	}
	return nil
}

// checkFiles handles the changed files that have a filter or an encoding.
func (r *changeReview) checkFiles(ctx context.Context) error {
	files := r.changes.paths()
	current, err := r.git.attributes(ctx, files)
	if err != nil {
		return err
	}
	atBase, err := r.atBase.attributes(ctx, files, "--cached")
	if err != nil {
		return err
	}
	var forUser map[string]attributes
	if r.user != nil {
		if forUser, err = r.user.git.attributes(ctx, files); err != nil {
			return err
		}
	}
	for _, file := range files {
		filters := []string{atBase[file].filter, forUser[file].filter, current[file].filter}
		var reason string
		switch {
		case slices.ContainsFunc(filters, func(filter string) bool { return filter != "" && filter != lfsFilter }):
			reason = r.applyFilter(ctx, file, filters)
		case atBase[file].filter == lfsFilter, current[file].filter == lfsFilter:
			reason = r.checkLFS(ctx, file, atBase[file], current[file])
		case current[file].encoding != "":
			reason = r.checkEncoding(ctx, file, current[file].encoding)
		}
		if reason != "" {
			r.changes.withhold(file, reason)
		}
	}
	return ctx.Err()
}

// applyFilter has the user's filter clean a file, and otherwise returns the reason why the change is not committed.
// filters are the file's filters on the base, in the user's working tree and in the checkout.
func (r *changeReview) applyFilter(ctx context.Context, file string, filters []string) (reason string) {
	filter := filters[slices.IndexFunc(filters, func(filter string) bool { return filter != "" && filter != lfsFilter })]
	// A removal is withheld too, because it may be one half of a move.
	if reason := r.settings.filterRefusal(filter, file); reason != "" {
		return reason
	}
	if len(slices.Compact(filters)) > 1 {
		return fmt.Sprintf("the .gitattributes files of the base, the checkout and the user's working tree "+
			"disagree on its git filter %q", filter)
	}
	if !slices.Contains(r.changes.added, file) {
		return ""
	}
	entry, err := r.user.clean(ctx, r.store, r.git.dir, file)
	if err != nil {
		return fmt.Sprintf("the git filter %q failed: %s", filter, describeFailure(err))
	}
	r.changes.prepare(file, entry)
	return ""
}

// checkLFS returns the reason why a change to a file that is kept in Git LFS cannot be committed, or "".
func (r *changeReview) checkLFS(ctx context.Context, file string, atBase, current attributes) (reason string) {
	switch {
	case !slices.Contains(r.changes.added, file):
		return ""
	case current.filter != lfsFilter, r.attributesSkipped && atBase.filter != lfsFilter:
		return "the change to .gitattributes that moves it into or out of Git LFS is not saved"
	case r.lfs && readPointer(filepath.Join(r.git.dir, file)) == "":
		return ""
	case hasContentOf(ctx, r.git, file):
		return "" // A pointer has been moved.
	case r.lfs:
		return "it is a Git LFS pointer without its content"
	default:
		return "it is kept in Git LFS, which is not set up in this clone or uses extensions"
	}
}

// checkEncoding returns the reason why git cannot convert a file from its encoding, or "".
func (r *changeReview) checkEncoding(ctx context.Context, file, encoding string) (reason string) {
	if !slices.Contains(r.changes.added, file) {
		return ""
	}
	if _, err := r.git.run(ctx, "hash-object", "-w", "--", file); err != nil {
		return fmt.Sprintf("its attributes require the encoding %q: %s", encoding, describeFailure(err))
	}
	return ""
}
