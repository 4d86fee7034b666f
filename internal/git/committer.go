package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"pawl/internal/run"
)

// signTimeout limits signing, because a key's agent may wait for a confirmation that nobody is there to give.
const signTimeout = 20 * time.Second

var errSignerWaits = errors.New("the signing program did not finish, and may be waiting for a passphrase or a touch")

// promptVariables tell a signing program where it can ask for a passphrase.
var promptVariables = []string{"GPG_TTY", "DISPLAY", "WAYLAND_DISPLAY", "SSH_ASKPASS"}

// Committer makes the commits that Pawl delivers, with the author and the signature that the user has chosen.
type Committer struct {
	Repo  *Repo
	Store *Store
	Style run.CommitStyle
}

// UsesUserConfig reports whether the commits depend on the user's git configuration. If they do not, the same
// arguments to [Committer.Squash] always give the same commit.
func (c Committer) UsesUserConfig() bool { return c.Style.Sign || c.Style.Author == run.AuthorUser }

// Squash makes one commit in the store that has the files of content. With two parents, it is a merge commit.
func (c Committer) Squash(
	ctx context.Context, parents []run.Commit, content run.Commit, message string, at time.Time,
) (run.Commit, error) {
	var args []string
	for _, parent := range parents {
		args = append(args, "-p", string(parent))
	}
	args = append(args, string(content)+"^{tree}")
	if c.UsesUserConfig() {
		return c.commitTree(ctx, c.userGit().writingTo(c.Store).dated(at), message, args...)
	}
	args = append([]string{"commit-tree", "--no-gpg-sign"}, args...)
	out, err := c.Store.git.dated(at).runWithInput(ctx, message+"\n", args...)
	return run.Commit(out), err
}

// Check returns an error if the user's git could not make a commit in the chosen style without asking for anything.
func (c Committer) Check(ctx context.Context) error {
	if !c.UsesUserConfig() {
		return nil
	}
	objects, err := os.MkdirTemp("", "pawl-objects-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(objects)
	git := c.userGit().withEnv("GIT_OBJECT_DIRECTORY=" + objects)
	tree, err := git.emptyTree(ctx)
	if err != nil {
		return err
	}
	_, err = c.commitTree(ctx, git, "A test of signing", tree)
	return err
}

// userGit returns a runner with the user's identity that has nowhere to prompt. The user is the committer even if Pawl
// is the author, because a signature is checked against the committer.
func (c Committer) userGit() runner {
	git := c.Repo.git
	git.asUser = true
	git.env = slices.DeleteFunc(slices.Clone(git.env), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(promptVariables, name)
	})
	if c.Style.Author != run.AuthorUser {
		git = git.withEnv(authorEnv...)
	}
	return git.withEnv("SSH_ASKPASS_REQUIRE=never").
		withConfig("user.useConfigOnly", "true"). // By default git makes up an address from the name of the host.
		withConfig("i18n.commitEncoding", "UTF-8")
}

func (c Committer) commitTree(ctx context.Context, git runner, message string, args ...string) (run.Commit, error) {
	for _, identity := range []string{"GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"} {
		if _, err := git.run(ctx, "var", identity); err != nil && ctx.Err() == nil {
			return "", errors.New("`commit` needs your name and address, and git has none: " +
				"set them with `git config user.name NAME` and `git config user.email ADDRESS`")
		}
	}
	if !c.Style.Sign {
		out, err := git.runWithInput(ctx, message+"\n", append([]string{"commit-tree", "--no-gpg-sign"}, args...)...)
		return run.Commit(out), err
	}
	limited, cancel := context.WithTimeoutCause(ctx, signTimeout, errSignerWaits)
	defer cancel()
	out, err := git.runWithInput(limited, message+"\n", append([]string{"commit-tree", "--gpg-sign"}, args...)...)
	if err != nil && ctx.Err() == nil {
		return "", fmt.Errorf("`commit` has `sign: true`, and git cannot sign without a prompt: "+
			"set user.signingKey, and unlock that key in gpg-agent or ssh-agent.\n%w", err)
	}
	return run.Commit(out), err
}
