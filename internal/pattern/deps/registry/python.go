package registry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/net/html"
	"gopkg.in/ini.v1"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/fetch"
	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/toolchain"
)

// pythonBackend has no privateFilter, because a private index cannot be distinguished from a mirror.
var pythonBackend = backend{
	newLookup:            newPythonLookup,
	listsRanges:          true,
	certificateVariables: []string{"PIP_CERT", "REQUESTS_CA_BUNDLE"},
}

// namedIndex is an index in the settings of uv or Poetry, which look up its credentials by name.
type namedIndex struct {
	Name, URL string
	Default   bool
}

type uvSettings struct {
	IndexURL string `toml:"index-url"`
	Index    []namedIndex
}

// pythonIndexes are the indexes that apply to one project.
type pythonIndexes struct {
	client *Client
	usesUV bool
	// projectIndex is the index that the project's requirements file specifies.
	projectIndex string
	// userIndex is the user's default index.
	userIndex string
	named     []namedIndex
	// extra lists the indexes that are searched in addition to a package's main index.
	extra []string
}

func newPythonLookup(c *Client, p *lockfile.Project, files toolchain.Files) (Lookup, error) {
	s := c.settings
	var user uvSettings
	source, err := files.Read(path.Join(p.Dir(), "pyproject.toml"))
	if err != nil {
		return nil, fmt.Errorf("pyproject.toml: %w", err)
	}
	if err := toml.Unmarshal([]byte(s.file(".config/uv/uv.toml")), &user); err != nil {
		return nil, fmt.Errorf("your uv.toml: %w", err)
	}
	var manifest struct {
		Tool struct {
			UV     uvSettings
			Poetry struct{ Source []namedIndex }
		}
	}
	// The manifest only gives names to indexes whose URLs are in the lockfile, so lookups work without it.
	_ = toml.Unmarshal([]byte(source), &manifest)

	pipIndex := pipSetting(s, "index-url")
	uvIndex := cmp.Or(s.User["UV_DEFAULT_INDEX"], s.User["UV_INDEX_URL"], user.IndexURL)
	if i := slices.IndexFunc(user.Index, func(index namedIndex) bool { return index.Default }); i >= 0 {
		uvIndex = cmp.Or(uvIndex, user.Index[i].URL)
	}
	x := pythonIndexes{
		client:       c,
		usesUV:       path.Base(p.File) == "uv.lock",
		projectIndex: s.expandURL(p.MainIndex),
		userIndex:    cmp.Or(pipIndex, uvIndex),
		named:        slices.Concat(manifest.Tool.UV.Index, manifest.Tool.Poetry.Source, user.Index),
		extra:        strings.Fields(cmp.Or(pipSetting(s, "extra-index-url"), s.User["UV_EXTRA_INDEX_URL"])),
	}
	if x.usesUV {
		x.userIndex = cmp.Or(uvIndex, pipIndex)
	}
	for _, index := range p.ExtraIndexes {
		x.extra = append(x.extra, s.expandURL(index))
	}
	return x.lookup, nil
}

func (x pythonIndexes) lookup(ctx context.Context, pkg *lockfile.Package) (*Listing, error) {
	index, err := x.mainIndex(ctx, pkg)
	if err != nil {
		return nil, err
	}
	best, bestErr := x.list(ctx, index, pkg)
	for _, extra := range x.extra {
		l, err := x.list(ctx, namedIndex{URL: extra}, pkg)
		// As in pip, the index with the highest release wins. If an index fails, the highest release is unknown.
		switch {
		case fetch.IsNotFound(bestErr):
			best, bestErr = l, err
		case bestErr != nil, fetch.IsNotFound(err):
		case err != nil, ecosystem.Python.Compare(l.Latest, best.Latest) > 0:
			best, bestErr = l, err
		}
	}
	return best, bestErr
}

// mainIndex returns the index that a package is installed from.
func (x pythonIndexes) mainIndex(ctx context.Context, pkg *lockfile.Package) (index namedIndex, err error) {
	index.URL = cmp.Or(pkg.Source, x.projectIndex)
	if i := slices.IndexFunc(x.named, func(n namedIndex) bool { return sameURL(n.URL, index.URL) }); i >= 0 {
		index.Name = x.named[i].Name
	} else if index.URL == "" || x.usesUV {
		// uv records even its default index in the lockfile, and the user may have a mirror of that.
		index.URL = cmp.Or(x.userIndex, index.URL)
	}
	if index.URL != "" {
		return index, nil
	}
	index.URL, err = x.client.defaultRegistry(ctx, "install pip or uv, or set PIP_INDEX_URL",
		registryQuery{"uv pip install --help", regexp.MustCompile(`default package index \(by default: <(\S+)>`)},
		registryQuery{"python3 -m pip install --help", regexp.MustCompile(`--index-url.*\(default (\S+)\)`)})
	return index, err
}

// list reads a package's page in the Simple API, which every index serves.
func (x pythonIndexes) list(ctx context.Context, index namedIndex, pkg *lockfile.Package) (*Listing, error) {
	r := fetch.Request{
		URL:    joinURL(index.URL, pkg.Name+"/"),
		Accept: "application/vnd.pypi.simple.v1+json, text/html; q=0.1",
	}
	// Only the user's own registries get credentials. A repository can give the name of an index to any URL, and can
	// list any host as an index, although .netrc also has logins for hosts that are not registries.
	if s := x.client.settings; s.isUserRegistry(index.URL) {
		r.Authorization = cmp.Or(namedIndexAuth(s, index.Name), s.netrcAuth(index.URL))
	}
	return x.client.fetchListing(ctx, r, pkg.Version, func(body []byte, installed string) (*Listing, error) {
		l, err := parseSimplePage(body, installed)
		if err == nil && l.Installed.wheel != "" {
			l.requires = func(ctx context.Context) (requirements, error) {
				return x.client.wheelRequirements(ctx, r, l.Installed.wheel)
			}
		}
		return l, err
	})
}

// requiresDist matches the name and the range of a dependency in a wheel's metadata.
var requiresDist = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^Requires-Dist: *([\w.-]+) *(?:\[.*?\])? *\(?([<>=!~][^;)\r\n]*)`)
})

// wheelRequirements reads the metadata that an index may serve beside a wheel that a page links to.
func (c *Client) wheelRequirements(ctx context.Context, page fetch.Request, wheel string) (requirements, error) {
	wheel, _, _ = strings.Cut(wheel, "#")
	r, err := linkedRequest(page, wheel+".metadata")
	if err != nil {
		return nil, nil //nolint:nilerr // Such an index does not say.
	}
	metadata, err := c.fetchDocument(ctx, r)
	if err != nil && !fetch.IsNotFound(err) {
		return nil, err
	}
	required := requirements{}
	for _, match := range requiresDist().FindAllStringSubmatch(string(metadata), -1) {
		name := ecosystem.Python.Canonical(match[1])
		required[name] = append(required[name], strings.TrimSpace(match[2]))
	}
	return required, nil
}

// pipSetting returns one of the user's settings for pip, from the environment or else from pip.conf.
func pipSetting(s Settings, name string) string {
	value := s.User["PIP_"+variableName(name)]
	options := ini.LoadOptions{AllowPythonMultilineValues: true, IgnoreInlineComment: true}
	for _, file := range []string{".config/pip/pip.conf", ".pip/pip.conf"} {
		config, err := ini.LoadSources(options, []byte(s.file(file)))
		if err != nil {
			continue
		}
		for _, section := range []*ini.Section{config.Section("install"), config.Section("global")} {
			value = cmp.Or(value, section.Key(name).String(), section.Key(strings.ReplaceAll(name, "-", "_")).String())
		}
	}
	return strings.TrimSpace(value)
}

// namedIndexAuth returns the Authorization header for the login that uv or Poetry has for a named index.
func namedIndexAuth(s Settings, name string) string {
	var poetry struct {
		Logins map[string]struct{ Username, Password string } `toml:"http-basic"`
	}
	if name == "" || toml.Unmarshal([]byte(s.file(".config/pypoetry/auth.toml")), &poetry) != nil {
		return ""
	}
	fromEnv := func(prefix string) string {
		prefix += variableName(name)
		return fetch.BasicAuth(s.User[prefix+"_USERNAME"], s.User[prefix+"_PASSWORD"])
	}
	login := poetry.Logins[name]
	return cmp.Or(fromEnv("UV_INDEX_"), fromEnv("POETRY_HTTP_BASIC_"), fetch.BasicAuth(login.Username, login.Password))
}

// distribution is one file of a release.
type distribution struct {
	Filename, URL  string
	RequiresPython string `json:"requires-python"`
	UploadTime     string `json:"upload-time"`
	// Yanked is false, true, or the reason.
	Yanked json.RawMessage
}

// distributionName matches a file's name. The version is the first group for a built distribution, and the second for a
// source archive.
var distributionName = regexp.MustCompile(`^[^-]+-(\d[^-]*)-.*\.(?:whl|egg)$|^.+-(\d[^-]*?)\.(?:tar\.\w+|tgz|zip)$`)

// parseSimplePage reads a package's page in the Simple API, in either JSON or HTML.
func parseSimplePage(body []byte, installed string) (*Listing, error) {
	var page struct{ Files []distribution }
	if json.Unmarshal(body, &page) != nil {
		page.Files = parseLinks(body)
	}
	releases, sources, wheels := map[string]Release{}, map[string]distribution{}, map[string]string{}
	for _, file := range page.Files {
		match := distributionName.FindStringSubmatch(strings.ReplaceAll(file.Filename, "%2B", "+"))
		if match == nil {
			continue
		}
		version := cmp.Or(match[1], match[2])
		// A pin without a local version accepts every build of its release, and leaves the choice to the index.
		if ecosystem.Python.Variant(installed) == "" {
			version = ecosystem.Python.WithoutLocal(version)
		}
		// A release is yanked only if all of its files are.
		if earlier, seen := releases[version]; !seen || earlier.Withdrawn != "" {
			releases[version] = file.release(version)
		}
		if file.sourceRank() > sources[version].sourceRank() {
			sources[version] = file
		}
		if path.Ext(file.Filename) == ".whl" {
			wheels[version] = file.URL
		}
	}
	for version, r := range releases {
		r.link, r.wheel = sources[version].URL, wheels[version]
		releases[version] = r
	}
	if len(releases) == 0 {
		return nil, errors.New("the index's answer does not list files")
	}
	return newListing(ecosystem.Python, installed, slices.Collect(maps.Values(releases))), nil
}

// sourceRank orders the files of a release by how much of the source they have. A wheel has no release notes, and one
// for a single platform also has compiled code. The rank is zero for a file that is neither gzipped nor a zip file.
func (d distribution) sourceRank() int {
	suffixes := []string{".whl", "-any.whl", ".zip", ".tgz", ".tar.gz"}
	for i, suffix := range slices.Backward(suffixes) {
		if strings.HasSuffix(d.Filename, suffix) {
			return i + 1
		}
	}
	return 0
}

func (d distribution) release(version string) Release {
	r := Release{
		Version:     version,
		Time:        parseTime(d.UploadTime),
		MinLanguage: ecosystem.Python.LowerBound(d.RequiresPython),
		Runtimes:    d.RequiresPython,
	}
	var reason string
	isString := json.Unmarshal(d.Yanked, &reason) == nil && string(d.Yanked) != "null"
	if isString || string(d.Yanked) == "true" {
		r.Withdrawn = withReason("yanked", reason)
	}
	return r
}

// parseLinks returns the files on the HTML form of a page.
func parseLinks(page []byte) (files []distribution) {
	root, err := html.Parse(bytes.NewReader(page))
	if err != nil {
		return nil
	}
	for node := range root.Descendants() {
		if node.Type != html.ElementNode || node.Data != "a" || node.FirstChild == nil {
			continue
		}
		file := distribution{Filename: strings.TrimSpace(node.FirstChild.Data)}
		for _, attribute := range node.Attr {
			switch attribute.Key {
			case "href":
				file.URL = attribute.Val
			case "data-requires-python":
				file.RequiresPython = attribute.Val
			case "data-upload-time":
				file.UploadTime = attribute.Val
			case "data-yanked":
				file.Yanked, _ = json.Marshal(attribute.Val) // A string always encodes.
			}
		}
		files = append(files, file)
	}
	return files
}
