package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"pawl/internal/disk"
	"pawl/internal/text"
)

// A filter is a program that the user's configuration defines, and that attributes assign to paths.
//
// No such program ever runs in a checkout, where an agent could replace the program or its settings. A checkout
// therefore has a filtered file as git stores it, which also keeps an encrypted file from the agent. To commit a
// change, the user's own git cleans the content in the user's working tree, with the attributes that it finds there.

// filterDriver is the user's definition of a filter.
type filterDriver struct {
	clean, smudge, process string
	required               bool
}

// isDefined reports whether the driver has a program that prepares a file for a commit.
func (d filterDriver) isDefined() bool { return d.clean != "" || d.process != "" }

// hidesContent reports whether the stored form of a file is of no use without the filter, as ciphertext is.
func (d filterDriver) hidesContent() bool {
	return d.required && (d.process != "" || d.smudge != "" && d.smudge != "cat")
}

// undefinedFilterReason explains why a file whose filter has no driver is not committed. Git would store the file as
// it is, and for a filter that encrypts, that is plain text.
func undefinedFilterReason(filter string) string {
	return fmt.Sprintf("it needs the git filter %q, which is not set up in this clone", filter)
}

// filterRefusal returns the reason why a checkout's change to a file with a filter cannot be committed, or "".
func (s settings) filterRefusal(filter, file string) string {
	switch driver := s.filters[filter]; {
	case !driver.isDefined():
		return undefinedFilterReason(filter)
	case driver.hidesContent():
		return fmt.Sprintf("it needs the required git filter %q, which Pawl does not run in a checkout", filter)
	case strings.HasPrefix(file, "-"):
		return fmt.Sprintf("the git filter %q could take its name for an option", filter)
	default:
		return ""
	}
}

// requiringFilters returns a runner for which a filter that fails is an error. By default git stores the file as it is.
func (r *Repo) requiringFilters() runner {
	git := r.git
	for name, driver := range r.settings.filters {
		if driver.isDefined() && !driver.required {
			git = git.withConfig("filter."+name+".required", "true")
		}
	}
	return git
}

// clean adds a file of a checkout to the store, in the form that the user's filter for its path gives it.
func (r *Repo) clean(ctx context.Context, store *Store, dir, name string) (Entry, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return Entry{}, err
	}
	defer root.Close()
	if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return Entry{}, errors.Join(errors.New("it is not a regular file"), err)
	}
	file, err := disk.OpenRegular(root.OpenFile, name, os.O_RDONLY)
	if err != nil {
		return Entry{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return Entry{}, err
	}
	var object strings.Builder
	err = r.requiringFilters().writingTo(store).stream(ctx, file, &object, "hash-object", "-w", "--stdin", "--path="+name)
	entry := Entry{Mode: "100644", Object: strings.TrimSpace(object.String())}
	if isExecutable(info) {
		entry.Mode = "100755"
	}
	return entry, err
}

// describeFailure returns the start of an error, for the reason why a file is not committed.
func describeFailure(err error) string { return text.FirstLine(err.Error(), 200) }
