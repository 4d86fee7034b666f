package registry

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/fetch"
	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/toolchain"
)

var npmBackend = backend{
	newLookup:            newNPMLookup,
	privateFilter:        npmPrivateFilter,
	listsRanges:          true,
	certificateVariables: []string{"NODE_EXTRA_CA_CERTS", "npm_config_cafile"},
}

// npmrc contains npm's settings. Yarn's settings are stored under npm's names for them.
type npmrc map[string]string

// npmrcLine matches a setting in .npmrc, or in Yarn 1's .yarnrc, which uses a space instead of the equals sign.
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

// readYarn reads a .yarnrc.yml file.
func (rc npmrc) readYarn(source string, env toolchain.Env) error {
	var settings struct {
		Default    yarnRegistry            `yaml:",inline"`
		Scopes     map[string]yarnRegistry `yaml:"npmScopes"`
		Registries map[string]yarnRegistry `yaml:"npmRegistries"`
	}
	if err := yaml.Unmarshal([]byte(source), &settings); err != nil {
		return fmt.Errorf(".yarnrc.yml: %w", err)
	}
	rc.addYarnRegistry("registry", settings.Default, env)
	for scope, r := range settings.Scopes {
		rc.addYarnRegistry("@"+scope+":registry", r, env)
	}
	for server, r := range settings.Registries {
		r.Server = server
		rc.addYarnRegistry("", r, env)
	}
	return nil
}

// addYarnRegistry stores a registry's credentials and, unless key is empty, stores its URL under key.
func (rc npmrc) addYarnRegistry(key string, r yarnRegistry, env toolchain.Env) {
	server := expand(r.Server, env)
	if server != "" && key != "" {
		rc[key] = server
	}
	prefix := authKey(cmp.Or(server, rc[key], rc["registry"]))
	switch {
	case r.Token != "":
		rc[prefix+":_authToken"] = expand(r.Token, env)
	case r.Ident != "":
		rc[prefix+":_auth"] = base64.StdEncoding.EncodeToString([]byte(expand(r.Ident, env)))
	}
}

// readFile reads a settings file in the format that its name implies.
func (rc npmrc) readFile(name, source string, env toolchain.Env) error {
	if name == ".yarnrc.yml" {
		return rc.readYarn(source, env)
	}
	rc.read(source, env)
	return nil
}

// readEnv reads the settings in the user's environment.
func (rc npmrc) readEnv(env toolchain.Env, usesYarn bool) {
	const prefix = "npm_config_"
	for _, entry := range env.List() {
		name, value, _ := strings.Cut(entry, "=")
		isYarnRegistry := usesYarn && (name == "YARN_REGISTRY" || name == "YARN_NPM_REGISTRY_SERVER")
		switch {
		case isYarnRegistry, strings.EqualFold(name, prefix+"registry"):
			rc["registry"] = cmp.Or(value, rc["registry"])
		case strings.HasPrefix(strings.ToLower(name), prefix):
			rc[name[len(prefix):]] = value
		}
	}
}

// scopeRegistry returns the registry for a package's scope, or "" if the scope has none.
func (rc npmrc) scopeRegistry(packageName string) string {
	scope, _, _ := strings.Cut(packageName, "/")
	return rc[scope+":registry"]
}

// registry returns the registry for a package, or "" if the settings specify none.
func (rc npmrc) registry(packageName string) string {
	return cmp.Or(rc.scopeRegistry(packageName), rc["registry"])
}

// authKey returns a registry's URL as it appears in the keys of credentials: without a scheme, and with a trailing
// slash.
func authKey(registry string) string {
	_, rest, _ := strings.Cut(registry, "//")
	return "//" + strings.TrimSuffix(rest, "/") + "/"
}

// authorization returns the Authorization header for a registry's URL, or else for the nearest parent of that URL.
func (rc npmrc) authorization(registry string) string {
	key := strings.TrimSuffix(authKey(registry), "/")
	get := func(name string) string { return cmp.Or(rc[key+"/:"+name], rc[key+":"+name]) }
	for len(key) > len("//") {
		switch {
		case get("_authToken") != "":
			return "Bearer " + get("_authToken")
		case get("_auth") != "":
			return "Basic " + get("_auth")
		case get("username") != "":
			password, _ := base64.StdEncoding.DecodeString(get("_password")) // The registry rejects an invalid one.
			return fetch.BasicAuth(get("username"), string(password))
		}
		key = key[:strings.LastIndex(key, "/")]
	}
	return ""
}

// readNPMSettings reads the user's files, then the repository's files, then the environment. The repository's files can
// refer only to the variables in repoEnv. It continues after an error, and returns the first error together with the
// settings that it could read.
func readNPMSettings(s Settings, p *lockfile.Project, files toolchain.Files, repoEnv toolchain.Env) (npmrc, error) {
	rc := npmrc{}
	names := []string{".npmrc"}
	usesYarn := path.Base(p.File) == "yarn.lock"
	if usesYarn {
		names = append(names, ".yarnrc", ".yarnrc.yml")
	}
	if path.Base(p.File) == "pnpm-lock.yaml" {
		rc.read(s.file(".config/pnpm/rc"), s.User)
	}
	var errs []error
	for _, name := range names {
		errs = append(errs, rc.readFile(name, s.file(name), s.User))
	}
	for _, name := range names {
		sources, err := readInherited(files, p.Dir(), name)
		for _, source := range sources {
			errs = append(errs, rc.readFile(name, source, repoEnv))
		}
		errs = append(errs, err)
	}
	rc.readEnv(s.User, usesYarn)
	return rc, cmp.Or(errs...)
}

// npmPrivateFilter treats a package as private if its scope has its own registry.
func npmPrivateFilter(_ context.Context, c *Client, p *lockfile.Project, files toolchain.Files) privateFilter {
	rc, _ := readNPMSettings(c.settings, p, files, c.settings.Shared) // newNPMLookup reports the error.
	return func(pkg *lockfile.Package) bool {
		registry := rc.scopeRegistry(pkg.Name)
		return registry != "" && authKey(registry) != authKey(rc["registry"]) &&
			!strings.Contains(registry, "//registry.npmjs.org")
	}
}

func newNPMLookup(c *Client, p *lockfile.Project, files toolchain.Files) (Lookup, error) {
	withSecrets, err := readNPMSettings(c.settings, p, files, c.settings.Shared)
	if err != nil {
		return nil, err
	}
	withoutSecrets, err := readNPMSettings(c.settings, p, files, c.settings.Shared.WithoutSecrets())
	if err != nil {
		return nil, err
	}
	accept := "application/json"
	if !c.needDates {
		// The abbreviated document is much smaller, but has no dates.
		accept = "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8"
	}
	return func(ctx context.Context, pkg *lockfile.Package) (_ *Listing, err error) {
		// A repository's settings must not send the user's secrets to a registry that the repository chose.
		rc := withSecrets
		if registry := rc.registry(pkg.Name); registry != "" && !c.settings.isUserRegistry(registry) {
			rc = withoutSecrets
		}
		registry := rc.registry(pkg.Name)
		if registry == "" {
			registry, err = c.defaultRegistry(ctx, "install npm, or set npm_config_registry",
				registryQuery{command: "npm config get registry"},
				registryQuery{command: "pnpm config get registry"},
				registryQuery{command: "yarn config get registry"})
			if err != nil {
				return nil, err
			}
		}
		r := fetch.Request{
			URL:           joinURL(registry, strings.Replace(pkg.Name, "/", "%2f", 1)),
			Authorization: rc.authorization(registry),
			Accept:        accept,
		}
		return c.fetchListing(ctx, r, pkg.Version, parseNPMDocument)
	}, nil
}

// parseNPMDocument reads a registry's document for a package. It extracts only the fields that it needs, because the
// document may have tens of megabytes, and the fields of old releases may have any type.
func parseNPMDocument(body []byte, installed string) (*Listing, error) {
	source := string(body)
	document := gjson.Parse(source).Map()
	if !gjson.Valid(source) || !document["versions"].IsObject() {
		return nil, errNoVersions
	}
	var releases []Release
	times, required := document["time"].Map(), requirements{}
	for version, entry := range document["versions"].ForEach {
		r := Release{Version: strings.Clone(version.Str)}
		if ecosystem.NPM.Compare(r.Version, installed) >= 0 {
			r.Time = parseTime(times[r.Version].Str)
			addNPMDetails(&r, entry)
		}
		if r.Version == installed {
			for _, section := range []string{"dependencies", "optionalDependencies"} {
				for name, wanted := range entry.Get(section).ForEach {
					required[strings.Clone(name.Str)] = []string{strings.Clone(wanted.Str)}
				}
			}
		}
		releases = append(releases, r)
	}
	l := newListing(ecosystem.NPM, installed, releases)
	l.requires = required.get
	l.WithdrawnIsUsable = true // Authors often deprecate all their old releases at once.
	if tagged := document["dist-tags"].Get("latest").Str; ecosystem.NPM.IsVersion(tagged) {
		l.Latest = strings.Clone(tagged)
	}
	return l, nil
}

// addNPMDetails fills in a release from its entry. It copies the strings, so that the document can be freed.
func addNPMDetails(r *Release, entry gjson.Result) {
	for field, value := range entry.ForEach {
		switch field.Str {
		case "deprecated":
			if value.Str != "" || value.Type == gjson.True {
				r.Withdrawn = withReason("deprecated", value.Str)
			}
		case "dist":
			r.link = strings.Clone(value.Get("tarball").Str)
		case "engines":
			r.MinLanguage = ecosystem.NPM.LowerBound(value.Get("node").Str)
		case "peerDependencies":
			r.Peers = map[string]string{}
			for name, wanted := range value.ForEach {
				r.Peers[strings.Clone(name.Str)] = strings.Clone(wanted.Str)
			}
		}
	}
}
