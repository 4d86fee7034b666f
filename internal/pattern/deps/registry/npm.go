package registry

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/fetch"
	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/toolchain"
)

// npmrc holds npm's settings, and those of Yarn under npm's names.
type npmrc map[string]string

// npmrcLine matches a setting of .npmrc, and one of Yarn 1's .yarnrc, which has a space for the equals sign.
var npmrcLine = regexp.MustCompile(`(?m)^[ \t]*"?([^\s"=#;]+)"?(?:[ \t]*=|[ \t])[ \t]*["']?([^\s"']*)`)

func (rc npmrc) read(source string, env toolchain.Env) {
	for _, line := range npmrcLine.FindAllStringSubmatch(expand(source, env), -1) {
		rc[line[1]] = line[2]
	}
}

type yarnRegistry struct {
	Server string `yaml:"npmRegistryServer"`
	Token  string `yaml:"npmAuthToken"`
	Ident  string `yaml:"npmAuthIdent"`
}

func (rc npmrc) readYarn(source string, env toolchain.Env) error {
	var settings struct {
		Default    yarnRegistry            `yaml:",inline"`
		Scopes     map[string]yarnRegistry `yaml:"npmScopes"`
		Registries map[string]yarnRegistry `yaml:"npmRegistries"`
	}
	if err := yaml.Unmarshal([]byte(source), &settings); err != nil {
		return fmt.Errorf(".yarnrc.yml: %w", err)
	}
	take := func(key string, r yarnRegistry) {
		server := expand(r.Server, env)
		if server != "" && key != "" {
			rc[key] = server
		}
		if server = cmp.Or(server, rc[key], rc["registry"]); r.Token != "" {
			rc[authKey(server)+":_authToken"] = expand(r.Token, env)
		} else if r.Ident != "" {
			rc[authKey(server)+":_auth"] = base64.StdEncoding.EncodeToString([]byte(expand(r.Ident, env)))
		}
	}
	take("registry", settings.Default)
	for scope, r := range settings.Scopes {
		take("@"+scope+":registry", r)
	}
	for server, r := range settings.Registries {
		r.Server = server
		take("", r)
	}
	return nil
}

// authKey is a registry's address as the settings name it: without a scheme, and with a closing slash.
func authKey(registry string) string {
	_, rest, _ := strings.Cut(registry, "//")
	return "//" + strings.TrimSuffix(rest, "/") + "/"
}

// authorization returns the credential that is bound to a registry's address, or to one that holds it.
func (rc npmrc) authorization(registry string) string {
	for key := strings.TrimSuffix(authKey(registry), "/"); len(key) > len("//"); key = key[:strings.LastIndex(key, "/")] {
		get := func(name string) string { return cmp.Or(rc[key+"/:"+name], rc[key+":"+name]) }
		password, _ := base64.StdEncoding.DecodeString(get("_password")) // If it is not that, the registry refuses it.
		switch {
		case get("_authToken") != "":
			return "Bearer " + get("_authToken")
		case get("_auth") != "":
			return "Basic " + get("_auth")
		case get("username") != "":
			return fetch.Basic(get("username"), string(password))
		}
	}
	return ""
}

// npmSettings reads the user's files, then the repository's, then the environment. The repository's can name shared variables.
func (c *Client) npmSettings(p *lockfile.Project, files toolchain.Files, shared toolchain.Env) (npmrc, error) {
	rc, names := npmrc{}, []string{".npmrc"}
	switch path.Base(p.File) {
	case "yarn.lock":
		names = append(names, ".yarnrc", ".yarnrc.yml")
	case "pnpm-lock.yaml":
		rc.read(c.file(".config/pnpm/rc"), c.User)
	}
	var errs error
	read := func(name, source string, env toolchain.Env) {
		if name == ".yarnrc.yml" {
			errs = cmp.Or(errs, rc.readYarn(source, env))
		} else {
			rc.read(source, env)
		}
	}
	for _, name := range names {
		read(name, c.file(name), c.User)
	}
	for _, name := range names {
		sources, err := inherited(files, p.Dir(), name)
		for _, source := range sources {
			read(name, source, shared)
		}
		errs = cmp.Or(errs, err)
	}
	for _, entry := range c.User.List() {
		const prefix = "npm_config_"
		name, value, _ := strings.Cut(entry, "=")
		if strings.EqualFold(name, prefix+"registry") || len(names) > 1 && (name == "YARN_REGISTRY" || name == "YARN_NPM_REGISTRY_SERVER") {
			rc["registry"] = cmp.Or(value, rc["registry"])
		} else if strings.HasPrefix(strings.ToLower(name), prefix) {
			rc[name[len(prefix):]] = value
		}
	}
	return rc, errs
}

func (c *Client) npm(p *lockfile.Project, files toolchain.Files) (Lookup, error) {
	trusting, err := c.npmSettings(p, files, c.Shared)
	wary, _ := c.npmSettings(p, files, c.Shared.WithoutSecrets()) // Its error is the same.
	return func(ctx context.Context, pkg *lockfile.Package) (_ *Listing, err error) {
		scope, _, _ := strings.Cut(pkg.Name, "/")
		// A repository's settings must not send the user's variables to a registry of their own choice.
		rc := trusting
		if named := cmp.Or(rc[scope+":registry"], rc["registry"]); named != "" && !c.isOwn(named) {
			rc = wary
		}
		registry := cmp.Or(rc[scope+":registry"], rc["registry"])
		if registry == "" {
			registry, err = c.ask(ctx, "install npm, or set npm_config_registry",
				question{command: "npm config get registry"}, question{command: "pnpm config get registry"}, question{command: "yarn config get registry"})
		}
		if err != nil {
			return nil, err
		}
		r := fetch.Request{URL: strings.TrimSuffix(registry, "/") + "/" + strings.Replace(pkg.Name, "/", "%2f", 1), Authorization: rc.authorization(registry), Accept: "application/json"}
		if !c.Dates {
			r.Accept = "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8" // A fraction of the size, with no dates.
		}
		return c.list(ctx, r, pkg.Version, func(body []byte) (*Listing, error) { return parsePackument(string(body), pkg.Version) })
	}, err
}

// parsePackument picks from a document that may have tens of megabytes, and whose old entries have fields of any shape.
func parsePackument(body, installed string) (*Listing, error) {
	document := gjson.Parse(body).Map()
	if !gjson.Valid(body) || !document["versions"].IsObject() {
		return nil, errors.New("the registry's answer does not list versions")
	}
	var releases []Release
	times := document["time"].Map()
	for version, entry := range document["versions"].ForEach {
		r := Release{Version: strings.Clone(version.Str)}
		if ecosystem.NPM.Compare(r.Version, installed) >= 0 {
			r.Time, _ = time.Parse(time.RFC3339, times[r.Version].Str) // Without one, its age is unknown.
			describeNPM(&r, entry)
		}
		releases = append(releases, r)
	}
	l := newListing(ecosystem.NPM, installed, releases)
	if tagged := document["dist-tags"].Get("latest").Str; ecosystem.NPM.IsVersion(tagged) {
		l.Latest = strings.Clone(tagged)
	}
	return l, nil
}

// describeNPM copies what it keeps, so that the document can be freed.
func describeNPM(r *Release, entry gjson.Result) {
	for field, value := range entry.ForEach {
		switch field.Str {
		case "deprecated":
			if value.Str != "" || value.Type == gjson.True {
				r.Withdrawn = notice("deprecated", value.Str)
			}
		case "engines":
			r.Floor = ecosystem.NPM.Floor(value.Get("node").Str)
		case "peerDependencies":
			r.Peers = map[string]string{}
			for name, wanted := range value.ForEach {
				r.Peers[strings.Clone(name.Str)] = strings.Clone(wanted.Str)
			}
		}
	}
}
