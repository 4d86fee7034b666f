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
	"time"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/net/html"
	"gopkg.in/ini.v1"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/fetch"
	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/toolchain"
)

type namedIndex struct {
	Name, URL string
	Default   bool
}

type uvSettings struct {
	IndexURL string `toml:"index-url"`
	Index    []namedIndex
}

func (c *Client) python(p *lockfile.Project, files toolchain.Files) (Lookup, error) {
	var (
		project struct {
			Tool struct {
				UV     uvSettings
				Poetry struct{ Source []namedIndex }
			}
		}
		user uvSettings
	)
	source, err := files.Read(path.Join(p.Dir(), "pyproject.toml"))
	_ = toml.Unmarshal([]byte(source), &project) // It only names indexes, which the lockfile has already.
	if err := cmp.Or(err, toml.Unmarshal([]byte(c.file(".config/uv/uv.toml")), &user)); err != nil {
		return nil, fmt.Errorf("your uv.toml: %w", err)
	}
	named := slices.Concat(project.Tool.UV.Index, project.Tool.Poetry.Source, user.Index)
	uvIndex := cmp.Or(c.User["UV_DEFAULT_INDEX"], c.User["UV_INDEX_URL"], user.IndexURL)
	if i := slices.IndexFunc(user.Index, func(index namedIndex) bool { return index.Default }); i >= 0 {
		uvIndex = cmp.Or(uvIndex, user.Index[i].URL)
	}
	isUV, preferred := path.Base(p.File) == "uv.lock", cmp.Or(c.pipSetting("index-url"), uvIndex)
	if isUV {
		preferred = cmp.Or(uvIndex, preferred)
	}
	extra := strings.Fields(cmp.Or(c.pipSetting("extra-index-url"), c.User["UV_EXTRA_INDEX_URL"]))
	own := ""
	for i, index := range p.Indexes {
		if i == 0 {
			own = c.expandURL(index)
		} else {
			extra = append(extra, c.expandURL(index))
		}
	}

	return func(ctx context.Context, pkg *lockfile.Package) (l *Listing, err error) {
		index, name := cmp.Or(pkg.Source, own), ""
		if i := slices.IndexFunc(named, func(n namedIndex) bool { return strings.TrimSuffix(n.URL, "/") == strings.TrimSuffix(index, "/") }); i >= 0 {
			name = named[i].Name
		} else if index == "" || isUV {
			index = cmp.Or(preferred, index) // uv records its default index too, and the user may have a mirror of that.
		}
		if index == "" {
			index, err = c.ask(ctx, "install pip or uv, or set PIP_INDEX_URL",
				question{"uv pip install --help", regexp.MustCompile(`default package index \(by default: <(\S+)>`)},
				question{"python3 -m pip install --help", regexp.MustCompile(`--index-url.*\(default (\S+)\)`)})
		}
		if err != nil {
			return nil, err
		}
		// A login is bound to the name of an index, which a repository can give to any address.
		if !c.isOwn(index) {
			name = ""
		}
		l, err = c.simple(ctx, index, c.indexLogin(name), pkg)
		// As for pip, the index with the highest release wins.
		for _, index := range extra {
			other, otherErr := c.simple(ctx, index, "", pkg)
			if fetch.Missing(err) || err == nil && !fetch.Missing(otherErr) && (otherErr != nil || p.Ecosystem.Compare(other.Latest, l.Latest) > 0) {
				l, err = other, otherErr
			}
		}
		return l, err
	}, nil
}

func (c *Client) pipSetting(name string) string {
	value := c.User["PIP_"+variableName(name)]
	for _, file := range []string{".config/pip/pip.conf", ".pip/pip.conf"} {
		settings, err := ini.LoadSources(ini.LoadOptions{AllowPythonMultilineValues: true, IgnoreInlineComment: true}, []byte(c.file(file)))
		for _, section := range []string{"install", "global"} {
			if err == nil {
				value = cmp.Or(value, settings.Section(section).Key(name).String(), settings.Section(section).Key(strings.ReplaceAll(name, "-", "_")).String())
			}
		}
	}
	return strings.TrimSpace(value)
}

func variableName(name string) string {
	return strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(name))
}

// indexLogin returns the credential that uv or Poetry has for an index of a name.
func (c *Client) indexLogin(name string) string {
	var poetry struct {
		Logins map[string]struct{ Username, Password string } `toml:"http-basic"`
	}
	if name == "" || toml.Unmarshal([]byte(c.file(".config/pypoetry/auth.toml")), &poetry) != nil {
		return ""
	}
	from := func(prefix string) string {
		return fetch.Basic(c.User[prefix+variableName(name)+"_USERNAME"], c.User[prefix+variableName(name)+"_PASSWORD"])
	}
	return cmp.Or(from("UV_INDEX_"), from("POETRY_HTTP_BASIC_"), fetch.Basic(poetry.Logins[name].Username, poetry.Logins[name].Password))
}

// distribution is one file of a release.
type distribution struct {
	Filename       string
	RequiresPython string `json:"requires-python"`
	UploadTime     string `json:"upload-time"`
	// Yanked is false, true, or the reason.
	Yanked json.RawMessage
}

var distributionName = regexp.MustCompile(`^[^-]+-(\d[^-]*)-.*\.(?:whl|egg)$|^.+-(\d[^-]*?)\.(?:tar\.\w+|tgz|zip)$`)

// simple reads the Simple API, which every index has, in either of its forms.
func (c *Client) simple(ctx context.Context, index, login string, pkg *lockfile.Package) (*Listing, error) {
	// A repository can name any host as an index, and .netrc also holds the logins of hosts that are no registry.
	if login == "" && c.isOwn(index) {
		login = c.netrc(index)
	}
	r := fetch.Request{
		URL: strings.TrimSuffix(index, "/") + "/" + pkg.Name + "/", Authorization: login,
		Accept: "application/vnd.pypi.simple.v1+json, text/html; q=0.1",
	}
	return c.list(ctx, r, pkg.Version, func(body []byte) (*Listing, error) {
		var page struct{ Files []distribution }
		if json.Unmarshal(body, &page) != nil {
			page.Files = links(body)
		}
		releases := map[string]Release{}
		for _, file := range page.Files {
			name := distributionName.FindStringSubmatch(file.Filename)
			if name == nil {
				continue
			}
			// A release is yanked only if all of its files are.
			if earlier, seen := releases[name[1]+name[2]]; !seen || earlier.Withdrawn != "" {
				releases[name[1]+name[2]] = file.release(name[1] + name[2])
			}
		}
		if len(releases) == 0 {
			return nil, errors.New("the index's answer does not list files")
		}
		return newListing(ecosystem.Python, pkg.Version, slices.Collect(maps.Values(releases))), nil
	})
}

func (d distribution) release(version string) Release {
	r := Release{Version: version, Floor: ecosystem.Python.Floor(d.RequiresPython)}
	r.Time, _ = time.Parse(time.RFC3339, d.UploadTime) // Without one, its age is unknown.
	if reason := ""; json.Unmarshal(d.Yanked, &reason) == nil && string(d.Yanked) != "null" || string(d.Yanked) == "true" {
		r.Withdrawn = notice("yanked", reason)
	}
	return r
}

func links(page []byte) (files []distribution) {
	root, _ := html.Parse(bytes.NewReader(page)) // Anything is HTML.
	for node := range cmp.Or(root, &html.Node{}).Descendants() {
		if node.Type != html.ElementNode || node.Data != "a" || node.FirstChild == nil {
			continue
		}
		file := distribution{Filename: strings.TrimSpace(node.FirstChild.Data)}
		for _, attribute := range node.Attr {
			switch attribute.Key {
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
