package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"strings"
	"time"

	"pawl/internal/config"
	"pawl/internal/disk"
	"pawl/internal/forge"
	"pawl/internal/forge/gitea"
	"pawl/internal/forge/github"
	"pawl/internal/forge/gitlab"
	"pawl/internal/run"
	"pawl/internal/text"
)

// originForge is the forge that a repository's origin is on.
type originForge struct {
	config.Forge
	host, project string
}

var errNoForge = errors.New("`origin` is not on a forge that Pawl knows")

// originForge finds the forge by the host of origin: the user's entry, over those that are built in.
func (a *App) originForge(d declarations) (originForge, error) {
	origin := d.repo.Origin
	s := originForge{host: strings.ToLower(origin.Host)}
	builtIn := map[string]config.ForgeKind{github.Host: config.GitHub, gitlab.Host: config.GitLab}[s.host]
	s.Forge = d.userConfig.Forges[s.host]
	if s.Kind = cmp.Or(s.Kind, builtIn); s.Kind == "" {
		return s, fmt.Errorf("%w. For a server of your own, add this to %s:\nforges:\n  %s: {kind: gitea, token_env: GITEA_TOKEN}   # or github, gitlab",
			errNoForge, a.configFile(), cmp.Or(s.host, "HOST"))
	}
	if s.URL = strings.TrimSuffix(s.URL, "/"); s.URL == "" && strings.HasPrefix(origin.Scheme, "http") && builtIn == "" {
		s.URL = origin.Scheme + "://" + s.host
	}
	s.URL = cmp.Or(s.URL, "https://"+origin.Hostname())
	address, err := url.Parse(s.URL)
	if err == nil {
		s.project = strings.TrimPrefix(strings.TrimSuffix(strings.Trim(origin.Path, "/"), ".git"), strings.TrimPrefix(address.Path+"/", "/"))
	}
	return s, err
}

// variables are those that may hold the forge's token. The usual ones belong to the public hosts, and go to no other.
func (s originForge) variables() []string {
	if s.TokenEnv != "" {
		return []string{s.TokenEnv}
	}
	return map[string][]string{github.Host: {"GITHUB_TOKEN", "GH_TOKEN"}, gitlab.Host: {"GITLAB_TOKEN"}}[s.host]
}

// token finds the forge's token. The gh program is asked only if the token is needed, as that takes time.
func (a *App) token(ctx context.Context, d declarations, s originForge, needed bool) (string, error) {
	for _, name := range s.variables() {
		if token := strings.TrimSpace(a.env[name]); token != "" {
			return token, nil
		}
	}
	advice := "set " + strings.Join(s.variables(), " or ")
	if s.variables() == nil {
		advice = "name its variable as `token_env` in " + a.configFile()
	}
	if s.Kind == config.GitHub && s.TokenEnv == "" && needed {
		advice += ", or run `gh auth login`"
		if gh, ok := disk.Program("gh", a.machine(d.repo).Env["PATH"]); ok {
			ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
			defer cancel()
			cmd := exec.CommandContext(ctx, gh, "auth", "token", "--hostname", s.host)
			cmd.Env, cmd.WaitDelay = a.env.List(), time.Second
			if out, err := cmd.Output(); err == nil && strings.TrimSpace(string(out)) != "" {
				return strings.TrimSpace(string(out)), nil
			}
		}
	}
	return "", fmt.Errorf("there is no token for %s: %s", s.host, advice)
}

// connect returns the repository's forge, and lets git use its token. It sends nothing.
func (a *App) connect(ctx context.Context, d declarations, needed bool) (forge.Forge, error) {
	if a.forge != nil {
		return a.forge, nil
	}
	s, err := a.originForge(d)
	if err != nil {
		return nil, err
	}
	if a.forgeToken, err = a.token(ctx, d, s, needed); err != nil {
		return nil, err
	}
	if origin := d.repo.Origin; strings.HasPrefix(origin.Scheme, "http") {
		// Origin's own address counts only if it is no less safe than the one that the user gave.
		if site := origin.Scheme + "://" + origin.Host; origin.Scheme == "https" || strings.HasPrefix(s.URL, "http:") {
			d.repo.Authenticate(site, "oauth2", a.forgeToken)
		}
	}
	endpoint := forge.Endpoint{URL: s.URL, Project: s.project, Token: a.forgeToken, Client: forge.NewClient()}
	var connected forge.Forge
	switch s.Kind {
	case config.GitHub:
		connected, err = github.New(endpoint)
	case config.GitLab:
		connected, err = gitlab.New(endpoint)
	case config.Gitea, config.Forgejo:
		connected, err = gitea.New(endpoint)
	}
	if err == nil {
		a.forge = connected
	}
	return a.forge, err
}

// needsForge names what a run cannot do without a forge, if there is anything.
func needsForge(spec run.Spec) string {
	switch {
	case spec.OpensPullRequest:
		return "a pull request"
	case spec.Report == run.ReportToIssue:
		return "`report: issue`"
	case spec.Pattern == run.PatternIssues && spec.Level.Writes():
		return "the pattern issues"
	default:
		return ""
	}
}

// chooseTarget decides where a new run delivers. A loop that changes files opens pull requests if it can, and else makes local branches.
func (a *App) chooseTarget(ctx context.Context, d declarations, spec *run.Spec) error {
	writingLoop, what := spec.Kind == run.KindLoop && spec.Level.Writes(), needsForge(*spec)
	if spec.Kind != run.KindLoop && what == "" {
		return nil
	}
	_, err := a.connect(ctx, d, writingLoop || what != "")
	switch {
	case err == nil:
		spec.OpensPullRequest = spec.OpensPullRequest || writingLoop
	case what != "":
		return fmt.Errorf("%s needs a forge, and %w", what, err)
	case writingLoop && !errors.Is(err, errNoForge):
		spec.Notes = append(spec.Notes, "a change will be a local branch and not a pull request, as "+err.Error())
	}
	return nil
}

// aimGoal finds the branch that a goal's pull request is for.
func (d declarations) aimGoal(ctx context.Context, spec *run.Spec) (err error) {
	if spec.Base.Commit != spec.Base.Head {
		return errors.New("--pr would publish your uncommitted changes: commit or stash them, or leave --pr out for a local branch")
	}
	var unpushed int
	if spec.Base.Branch, unpushed, err = d.repo.Target(ctx, d.repoConfig.Base); unpushed > 0 {
		spec.Notes = append(spec.Notes, fmt.Sprintf("the pull request will also hold what you have committed and origin/%s lacks (%s)", spec.Base.Branch, text.Count(unpushed, "commit")))
	}
	return err
}
