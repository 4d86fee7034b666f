package project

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
	token, err := p.findToken(ctx, site, search)
	if err != nil {
		return nil, err
	}
	// The token goes to origin's URL only if that is at least as safe as the URL that the user configured.
	origin := p.Repo.Origin
	isSafe := origin.Scheme == "https" || strings.HasPrefix(site.URL, "http:")
	if strings.HasPrefix(origin.Scheme, "http") && isSafe {
		p.Repo.Authenticate(origin.Scheme+"://"+origin.Host, "oauth2", token)
	}
	endpoint := forge.Endpoint{URL: site.URL, Project: site.path, Token: token, Client: forge.NewClient()}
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
	return connected, nil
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
