package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"

	"pawl/internal/config"
	"pawl/internal/disk"
	"pawl/internal/forge"
	"pawl/internal/forge/gitea"
	"pawl/internal/forge/github"
	"pawl/internal/forge/gitlab"
	"pawl/internal/forge/httpcache"
	"pawl/internal/git"
	"pawl/internal/home"
	"pawl/internal/toolchain"
)

// ErrNoForge says that the repository's origin is not on a built-in forge or on one that the user has configured.
var ErrNoForge = errors.New("`origin` is not on a forge that Pawl knows")

// forgeSite is the forge that hosts a repository's origin.
type forgeSite struct {
	config.Forge
	host string
	// path is the repository's path on the forge, such as OWNER/NAME.
	path string
}

// findForge finds the forge by the host of origin. The user's entry for the host overrides the built-in settings.
func findForge(repo *git.Repo, forges map[string]config.Forge, configFile string) (forgeSite, error) {
	origin := repo.Origin
	host := strings.ToLower(origin.Host)
	site := forgeSite{Forge: forges[host], host: host}
	builtIn := map[string]config.ForgeKind{github.Host: config.GitHub, gitlab.Host: config.GitLab}[host]
	site.Kind = cmp.Or(site.Kind, builtIn)
	if site.Kind == "" {
		return site, fmt.Errorf("%w. For a server of your own, add this to %s:\n"+
			"forges:\n  %s: {kind: gitea, token_env: GITEA_TOKEN}   # or github, gitlab",
			ErrNoForge, configFile, cmp.Or(host, "HOST"))
	}
	site.URL = strings.TrimSuffix(site.URL, "/")
	if site.URL == "" && strings.HasPrefix(origin.Scheme, "http") && builtIn == "" {
		site.URL = origin.Scheme + "://" + host
	}
	site.URL = cmp.Or(site.URL, "https://"+origin.Hostname())
	base, err := url.Parse(site.URL)
	if err != nil {
		return site, err
	}
	// A forge may be served below a path, which is not part of the repository's name.
	prefix := strings.TrimPrefix(base.Path+"/", "/")
	site.path = strings.TrimPrefix(strings.TrimSuffix(strings.Trim(origin.Path, "/"), ".git"), prefix)
	return site, nil
}

// tokenVariables returns the environment variables that may hold the forge's token.
// The usual variables belong to the public hosts, and are never sent to any other host.
func (f forgeSite) tokenVariables() []string {
	switch {
	case f.TokenEnv != "":
		return []string{f.TokenEnv}
	case f.host == github.Host:
		return []string{"GITHUB_TOKEN", "GH_TOKEN"}
	case f.host == gitlab.Host:
		return []string{"GITLAB_TOKEN"}
	default:
		return nil
	}
}

// TokenSearch says how hard to look for a forge's token.
type TokenSearch int

const (
	// EnvOnly looks only in the environment. It is for callers that can do without the forge.
	EnvOnly TokenSearch = iota
	// EnvOrGH also asks the gh program, which takes time.
	EnvOrGH
)

// ConnectForge returns a client for the repository's forge, and lets git use the forge's token. It sends no request.
func (p *Project) ConnectForge(ctx context.Context, search TokenSearch) (forge.Forge, error) {
	site, err := findForge(p.Repo, p.User.Forges, p.session.Home.ConfigFile())
	if err != nil {
		return nil, err
	}
	endpoint, err := p.endpoint(ctx, site, search)
	if err != nil {
		return nil, err
	}
	// The token goes to origin's URL only if that is at least as safe as the URL that the user configured.
	origin := p.Repo.Origin
	isSafe := origin.Scheme == "https" || strings.HasPrefix(site.URL, "http:")
	if strings.HasPrefix(origin.Scheme, "http") && isSafe {
		p.Repo.Authenticate(origin.Scheme+"://"+origin.Host, site.gitUser(), endpoint.CurrentToken)
	}
	var connected forge.Forge
	switch site.Kind {
	case config.GitHub:
		connected, err = github.New(endpoint)
	case config.GitLab:
		connected, err = gitlab.New(endpoint)
	case config.Gitea, config.Forgejo:
		connected, err = gitea.New(endpoint)
	}
	if err != nil {
		return nil, err
	}
	p.Repo.UseFork(site.path, forkFinder(connected))
	return connected, nil
}

// forkFinder returns a function that returns the path of the fork for Pawl's branches, or "".
// It asks the forge again only while a fork is needed and does not exist.
func forkFinder(f forge.Reader) func(context.Context) (string, error) {
	var known atomic.Pointer[string]
	return func(ctx context.Context) (string, error) {
		if path := known.Load(); path != nil {
			return *path, nil
		}
		fork, err := f.Fork(ctx)
		if err == nil && (!fork.IsNeeded || fork.Project != "") {
			known.Store(&fork.Project)
		}
		return fork.Project, err
	}
}

// gitUser returns the user name that goes with the token.
func (f forgeSite) gitUser() string {
	if f.Kind == config.GitHub {
		return "x-access-token" // An app's token needs this name, and other tokens accept any.
	}
	return "oauth2"
}

func (p *Project) endpoint(ctx context.Context, site forgeSite, search TokenSearch) (e forge.Endpoint, err error) {
	h := p.session.Home
	e = forge.Endpoint{URL: site.URL, Project: site.path, Client: forge.NewClient()}
	if site.AppID == "" {
		e.Token, err = p.findToken(ctx, site, search)
	} else {
		e.Renew, err = p.appTokens(site, e)
	}
	cached := *e.Client
	cached.Transport = httpcache.Transport{
		Next:      e.Client.Transport,
		Dir:       h.State().ForgeCacheDir(),
		HasSecret: p.hasSecret,
	}
	e.Client = &cached
	return e, err
}

func (p *Project) hasSecret(text string) bool { return p.session.Secrets().Redact(text) != text }

// appTokens returns a function that returns a current token of the site's GitHub App.
func (p *Project) appTokens(site forgeSite, e forge.Endpoint) (func(context.Context) (string, error), error) {
	h := p.session.Home
	key := h.Env[site.AppKeyEnv]
	if site.Kind != config.GitHub {
		return nil, fmt.Errorf("`app_id` is only for GitHub: remove it from %s in %s", site.host, h.ConfigFile())
	}
	if key == "" {
		return nil, fmt.Errorf("there is no key for the GitHub App of %s: set %s", site.host, site.AppKeyEnv)
	}
	app, err := github.NewApp(site.AppID, key)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be used, because %w", site.AppKeyEnv, err)
	}
	name := strings.Join([]string{site.AppID, e.URL, e.Project}, " ")
	return func(ctx context.Context) (string, error) {
		return h.Minted.Get(name, func() (string, time.Time, error) { return app.Mint(ctx, e) })
	}, nil
}

func (p *Project) findToken(ctx context.Context, site forgeSite, search TokenSearch) (string, error) {
	h := p.session.Home
	variables := site.tokenVariables()
	for _, name := range variables {
		if token := strings.TrimSpace(h.Env[name]); token != "" {
			return token, nil
		}
	}
	advice := "set " + strings.Join(variables, " or ")
	if variables == nil {
		advice = "name its variable as `token_env` in " + h.ConfigFile()
	}
	if site.Kind == config.GitHub && site.TokenEnv == "" && search == EnvOrGH {
		if p.ghToken == "" {
			p.ghToken = askGH(ctx, p.Machine().Env["PATH"], h.Env, site.host)
		}
		if p.ghToken != "" {
			p.session.AddUserToken(p.ghToken)
			return p.ghToken, nil
		}
		advice += ", or run `gh auth login`"
	}
	return "", fmt.Errorf("there is no token for %s: %s", site.host, advice)
}

// askGH returns the token that the gh program has for a host, or "" if there is no such program or token.
func askGH(ctx context.Context, searchPath string, env toolchain.Env, host string) string {
	program, ok := disk.LookPath("gh", searchPath)
	if !ok {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "auth", "token", "--hostname", host)
	cmd.Env = env.List()
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(output))
}

// AuthenticatedRepo returns the session's repository. If the environment has the forge's token, git uses that token,
// which a private remote needs. The repository's configuration is not read.
func AuthenticatedRepo(ctx context.Context, s *home.Session) (*git.Repo, error) {
	repo, err := s.Repo(ctx)
	if err != nil {
		return nil, err
	}
	// Each run reports a broken configuration, so it is not reported here.
	if user, err := s.Home.LoadUser(); err == nil {
		p := newProject(s, repo)
		p.User = user
		_, _ = p.ConnectForge(ctx, EnvOnly) // The remote may need no token.
	}
	return repo, nil
}
