package git

import (
	"context"
	"net/url"
	"strings"
)

// UseFork keeps the branches that start with [BranchPrefix] in a fork, if find returns the path of one. project is the
// path of origin on the same forge. find is called whenever such a branch is needed.
func (r *Repo) UseFork(project string, find func(context.Context) (string, error)) {
	r.fork = fork{project: project, find: find}
}

type fork struct {
	project string
	find    func(context.Context) (string, error)
}

// remoteOf returns the name or the URL of the remote that has a branch.
func (r *Repo) remoteOf(ctx context.Context, branch string) (string, error) {
	if r.fork.find == nil || !strings.HasPrefix(branch, BranchPrefix) {
		return r.remote, nil
	}
	path, err := r.fork.find(ctx)
	if path == "" {
		return r.remote, err
	}
	return forkURL(r.originURL, r.fork.project, path), err
}

// forkURL returns the URL of origin with another project in it. It leaves out a login for HTTP, because the URL
// appears on git's command line.
func forkURL(origin, project, fork string) string {
	if u, err := url.Parse(origin); err == nil && strings.HasPrefix(u.Scheme, "http") {
		u.User = nil
		origin = u.String()
	}
	return origin[:max(strings.LastIndex(origin, project), 0)] + fork + ".git"
}
