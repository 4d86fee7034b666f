package git_test

import (
	"context"
	"os/exec"
	"strings"
	"testing"
	"time"

	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

const identity = "git config user.name Ada; git config user.email ada@example.com; "

// newCommitter returns a committer for a repository that a script has configured, with no identity in the environment.
func newCommitter(t *testing.T, style run.CommitStyle, script string, env ...string) (fixture, git.Committer) {
	t.Helper()
	f := newFixture(t, testenv.Repo(t, nil))
	testenv.Sh(t, f.repo.Root, script)
	for _, variable := range testenv.Env() {
		if !strings.HasPrefix(variable, "GIT_AUTHOR") && !strings.HasPrefix(variable, "GIT_COMMITTER") {
			env = append(env, variable)
		}
	}
	repo, err := git.Open(t.Context(), f.repo.Root, env)
	testenv.Must(t, err)
	return f, git.Committer{Repo: repo, Store: f.store, Style: style}
}

func needProgram(t *testing.T, name string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		testenv.Missing(t, err)
	}
}

// sshKey returns a script that makes git sign with a new SSH key, and trust that key.
func sshKey(passphrase string) string {
	return `ssh-keygen -q -t ed25519 -a 1 -N '` + passphrase + `' -f .git/key
		git config gpg.format ssh; git config user.signingKey .git/key
		echo "ada@example.com $(cat .git/key.pub)" > .git/signers; git config gpg.ssh.allowedSignersFile .git/signers`
}

func TestCommitterUsesTheChosenAuthorAndSignature(t *testing.T) {
	t.Parallel()
	needProgram(t, "ssh-keygen")
	for want, style := range map[string]run.CommitStyle{
		"Pawl Pawl N": {},
		"Ada Ada N":   {Author: run.AuthorUser},
		"Pawl Ada G":  {Sign: true},
		"Ada Ada G":   {Author: run.AuthorUser, Sign: true},
	} {
		f, committer := newCommitter(t, style, identity+"git config commit.gpgSign true; "+sshKey(""))
		testenv.Must(t, committer.Check(t.Context()))
		content := f.step(t, "echo a > a").Commit
		commit, err := committer.Squash(t.Context(), []run.Commit{f.base.Commit}, content, "Add a", time.Now())
		testenv.Must(t, err)
		testenv.Must(t, f.repo.Deliver(t.Context(), f.store, f.base, commit, "pawl/a"))
		if got := testenv.Sh(t, f.repo.Root, "git log -1 --format='%an %cn %G?' pawl/a"); got != want {
			t.Errorf("%+v gives %q, want %q", style, got, want)
		}
	}
}

func TestCommitterCheckFindsWhatWouldFail(t *testing.T) {
	t.Parallel()
	needProgram(t, "ssh-keygen")
	// This program would supply the passphrase, as a user in front of a dialog would.
	askpass := testenv.Dir(t, map[string]string{"ask": "#!/bin/sh\necho passphrase\n"}) + "/ask"
	testenv.Sh(t, "/", "chmod +x "+askpass)
	for script, want := range map[string]string{
		"git config user.name Ada":                   "git config user.email",
		identity + "git config gpg.program /no/such": "cannot sign",
		identity + sshKey("passphrase"):              "cannot sign",
		identity + sshKey("") + "; rm .git/key*":     "cannot sign",
	} {
		_, committer := newCommitter(t, run.CommitStyle{Sign: true}, script, "DISPLAY=:0", "SSH_ASKPASS="+askpass)
		if err := committer.Check(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("after %s, got %v, want %q", script, err, want)
		}
	}
}

func TestCommitterEndsASignerThatWaits(t *testing.T) {
	t.Parallel()
	_, committer := newCommitter(t, run.CommitStyle{Sign: true}, identity+`
		printf '#!/bin/sh\nsleep 600\n' > .git/hang; chmod +x .git/hang; git config gpg.program .git/hang`)
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if err := committer.Check(ctx); err == nil {
		t.Error("the check passed")
	}
}
