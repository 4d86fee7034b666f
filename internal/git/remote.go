package git

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"pawl/internal/crash"
	"pawl/internal/run"
)

// Authenticate has git answer one site's request for a password with a token. The token is in git's environment
// alone. The user's own helpers are switched off for that site, or they would be given it to store.
func (r *Repo) Authenticate(site, user, token string) {
	const count = "GIT_CONFIG_COUNT="
	n := 0
	for _, entry := range r.git.env {
		if value, ok := strings.CutPrefix(entry, count); ok {
			n, _ = strconv.Atoi(value) // Git would have refused anything else.
		}
	}
	r.login = []string{"PAWL_GIT_TOKEN=" + token, count + strconv.Itoa(n+2)}
	for i, helper := range []string{"", `!f() { printf 'username=` + user + `\npassword=%s\n' "$PAWL_GIT_TOKEN"; }; f`} {
		r.login = append(r.login, fmt.Sprintf("GIT_CONFIG_KEY_%d=credential.%s.helper", n+i, site), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", n+i, helper))
	}
}

// online runs the commands that talk to the remote. No other gets the token.
func (r *Repo) online() runner { return r.git.with(r.login...) }

var symrefLine = regexp.MustCompile(`(?m)^ref: refs/heads/(\S+)\tHEAD$`)

// askRemote returns the tip and the name of a branch of the remote, or with no name of its default branch. There is no commit if there is no such branch.
func (r *Repo) askRemote(ctx context.Context, branch string) (run.Commit, string, error) {
	ref := "HEAD"
	if branch != "" {
		ref = "refs/heads/" + branch
	}
	ctx, cancel := context.WithTimeout(ctx, askRemoteFor)
	defer cancel()
	out, err := r.online().run(ctx, "ls-remote", "--symref", "--", r.remote, ref)
	tip := regexp.MustCompile(`(?m)^([0-9a-f]+)\t` + regexp.QuoteMeta(ref) + `$`).FindStringSubmatch(out)
	if err != nil || tip == nil {
		return "", "", err
	}
	if m := symrefLine.FindStringSubmatch(out); m != nil {
		branch = m[1]
	}
	return run.Commit(tip[1]), branch, nil
}

// Fetch is [Repo.RemoteTip], and also takes the objects. With no name it is for the default branch. It moves no ref.
func (r *Repo) Fetch(ctx context.Context, branch string) (Start, error) {
	commit, branch, err := r.askRemote(ctx, branch)
	if commit == "" {
		return Start{}, err
	}
	start := startAt(commit, r.remote+"/"+cmp.Or(branch, "HEAD"))
	ref := "HEAD"
	if start.Branch = branch; branch != "" {
		ref = "refs/heads/" + branch
	}
	if _, have := r.Resolve(ctx, string(commit)); !have {
		err = r.download(ctx, ref)
	}
	return start, err
}

// download gets the objects of a ref or a commit from the remote, and moves no ref here.
func (r *Repo) download(ctx context.Context, name string) error {
	// With no ref to go by, the remote sends the same objects again next time. As packs, they would be kept twice.
	git := r.online().configured("fetch.unpackLimit", strconv.Itoa(maxUnpacked))
	_, err := git.run(ctx, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap=",
		"--", r.remote, name)
	return err
}

// RemoteTip returns the commit of a branch of the remote, or none if there is no such branch.
func (r *Repo) RemoteTip(ctx context.Context, branch string) (run.Commit, error) {
	commit, _, err := r.askRemote(ctx, branch)
	return commit, err
}

// Push puts a commit of the store on a branch of the remote, provided that the branch is still at expected, or for none does not exist.
func (r *Repo) Push(ctx context.Context, store *Store, base run.Base, commit run.Commit, branch string, expected run.Commit) error {
	if err := r.take(ctx, store, base, commit); err != nil {
		return err
	}
	ref := "refs/heads/" + branch
	crash.Point("forge write")
	defer crash.Point("forge wrote")
	_, err := r.online().run(ctx, "push", "--quiet", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no",
		"--force-with-lease="+ref+":"+string(expected), "--", r.remote, string(commit)+":"+ref)
	return err
}

// Target returns the branch of the remote that a change on top of HEAD belongs on, and how many commits of HEAD that lacks.
func (r *Repo) Target(ctx context.Context, fallback string) (branch string, unpushed int, err error) {
	current, _ := r.git.run(ctx, "symbolic-ref", "--quiet", "--short", "HEAD") // A detached HEAD has none.
	for _, name := range slices.Compact([]string{cmp.Or(current, fallback), fallback}) {
		start, err := r.Fetch(ctx, name)
		if err != nil {
			return "", 0, err
		} else if start.Commit != "" {
			ahead, err := r.git.run(ctx, "rev-list", "--count", string(start.Commit)+"..HEAD", "--")
			unpushed, _ = strconv.Atoi(ahead) // With an error there is no count.
			return start.Branch, unpushed, err
		}
	}
	return "", 0, fmt.Errorf("%s has no branch to open a pull request against: push one", r.remote)
}
