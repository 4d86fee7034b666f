package git

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"pawl/internal/crash"
	"pawl/internal/run"
)

// lsRemoteTimeout limits asking the remote for the tip of a branch. A run can continue without the answer.
const lsRemoteTimeout = 20 * time.Second

// Authenticate makes git answer one site's request for a password with a token. The token is only ever in git's
// environment. The user's credential helpers are disabled for that site, because git would ask them to store the token.
// token is called for each command, because a token may expire.
func (r *Repo) Authenticate(site, user string, token func(context.Context) (string, error)) {
	helpers := []string{
		"", // An empty value clears the list of helpers.
		`!f() { printf 'username=` + user + `\npassword=%s\n' "$PAWL_GIT_TOKEN"; }; f`,
	}
	first := configCount(r.git.env)
	r.token, r.authEnv = token, []string{fmt.Sprintf("GIT_CONFIG_COUNT=%d", first+len(helpers))}
	for i, helper := range helpers {
		r.authEnv = append(r.authEnv,
			fmt.Sprintf("GIT_CONFIG_KEY_%d=credential.%s.helper", first+i, site),
			fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", first+i, helper))
	}
}

// configCount returns the number of git settings that an environment already defines.
func configCount(env []string) int {
	count := 0
	for _, variable := range env {
		if value, ok := strings.CutPrefix(variable, "GIT_CONFIG_COUNT="); ok {
			count, _ = strconv.Atoi(value) // Git would already have rejected any other value.
		}
	}
	return count
}

// runRemote runs a command that contacts a remote. No other command gets the token.
func (r *Repo) runRemote(ctx context.Context, git runner, args ...string) (string, error) {
	if r.token != nil {
		token, err := r.token(ctx)
		if err != nil {
			return "", err
		}
		git = git.withEnv(r.authEnv...).withEnv("PAWL_GIT_TOKEN=" + token)
	}
	return git.run(ctx, args...)
}

// remoteRef returns the ref of a branch on the remote. An empty name stands for the default branch.
func remoteRef(branch string) string {
	if branch == "" {
		return "HEAD"
	}
	return "refs/heads/" + branch
}

// symrefLine matches the line in which `git ls-remote --symref` reports the default branch.
var symrefLine = regexp.MustCompile(`(?m)^ref: refs/heads/(\S+)\tHEAD$`)

// lsRemote returns the tip and the name of a branch of the remote. An empty branch stands for the default branch.
// The tip is empty if the branch does not exist.
func (r *Repo) lsRemote(ctx context.Context, branch string) (tip run.Commit, name string, err error) {
	remote, err := r.remoteOf(ctx, branch)
	if err != nil {
		return "", "", err
	}
	ctx, cancel := context.WithTimeout(ctx, lsRemoteTimeout)
	defer cancel()
	ref := remoteRef(branch)
	out, err := r.runRemote(ctx, r.git, "ls-remote", "--symref", "--", remote, ref)
	if err != nil {
		return "", "", err
	}
	tipLine := regexp.MustCompile(`(?m)^([0-9a-f]+)\t` + regexp.QuoteMeta(ref) + `$`).FindStringSubmatch(out)
	if tipLine == nil {
		return "", "", nil
	}
	if symref := symrefLine.FindStringSubmatch(out); symref != nil {
		branch = symref[1]
	}
	return run.Commit(tipLine[1]), branch, nil
}

// RemoteTip returns the tip of a branch of the remote, or "" if the branch does not exist.
func (r *Repo) RemoteTip(ctx context.Context, branch string) (run.Commit, error) {
	tip, _, err := r.lsRemote(ctx, branch)
	return tip, err
}

// Fetch downloads a branch of the remote and returns its tip, without moving any ref. An empty branch stands for the
// default branch. Fetch returns the zero StartPoint if the branch does not exist.
func (r *Repo) Fetch(ctx context.Context, branch string) (StartPoint, error) {
	tip, branch, err := r.lsRemote(ctx, branch)
	if err != nil || tip == "" {
		return StartPoint{}, err
	}
	start := startAt(tip, r.remote+"/"+cmp.Or(branch, "HEAD"))
	start.Branch = branch
	if _, ok := r.Resolve(ctx, string(tip)); ok {
		return start, nil
	}
	return start, r.fetchObjects(ctx, remoteRef(branch))
}

// fetchObjects downloads the objects of a ref or a commit from the remote, without moving any ref.
func (r *Repo) fetchObjects(ctx context.Context, revision string) error {
	remote, err := r.remoteOf(ctx, strings.TrimPrefix(revision, "refs/heads/"))
	if err != nil {
		return err
	}
	// Because no ref records the fetch, the remote sends the same objects again next time.
	// Loose objects are stored only once, but packs would contain them twice.
	git := r.git.withConfig("fetch.unpackLimit", strconv.Itoa(unpackLimit))
	_, err = r.runRemote(ctx, git, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules",
		"--refmap=", "--", remote, revision)
	return err
}

// Push points a branch of the remote at a commit of the store, provided that the branch is still at expected.
// If expected is empty, the branch must not exist.
func (r *Repo) Push(
	ctx context.Context, store *Store, base run.Base, commit run.Commit, branch string, expected run.Commit,
) error {
	if err := r.copyFromStore(ctx, store, base, commit); err != nil {
		return err
	}
	remote, err := r.remoteOf(ctx, branch)
	if err != nil {
		return err
	}
	if err := r.pushLFSObjects(ctx, remote, commit); err != nil {
		return err
	}
	ref := "refs/heads/" + branch
	crash.Point("forge write")
	defer crash.Point("forge wrote")
	_, err = r.runRemote(ctx, r.git,
		"push", "--quiet", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no",
		"--force-with-lease="+ref+":"+string(expected), "--", remote, string(commit)+":"+ref)
	return err
}

// PullRequestTarget returns the branch of the remote that a pull request on top of HEAD should target: the current
// branch if the remote has it, or else fallback. It also returns the number of commits of HEAD that are not on that
// branch.
func (r *Repo) PullRequestTarget(ctx context.Context, fallback string) (branch string, unpushed int, err error) {
	current, _ := r.git.run(ctx, "symbolic-ref", "--quiet", "--short", "HEAD") // This fails for a detached HEAD.
	for _, candidate := range slices.Compact([]string{cmp.Or(current, fallback), fallback}) {
		start, err := r.Fetch(ctx, candidate)
		if err != nil {
			return "", 0, err
		}
		if start.Commit == "" {
			continue
		}
		count, err := r.git.run(ctx, "rev-list", "--count", string(start.Commit)+"..HEAD", "--")
		unpushed, _ = strconv.Atoi(count) // The count is a number unless git has failed.
		return start.Branch, unpushed, err
	}
	return "", 0, fmt.Errorf("%s has no branch to open a pull request against: push one", r.remote)
}
