package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jdx/go-netrc"

	"pawl/internal/disk"
	"pawl/internal/pattern/deps/fetch"
	"pawl/internal/proxy"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/toolchain"
)

// Settings are the user's, for all registries.
type Settings struct {
	// User is the whole environment. Only the user's own files, and the tools, may draw on it.
	User toolchain.Env
	// Shared are the variables that a repository's files may name: those that its setup gets.
	Shared toolchain.Env
	// Files are by their names in the home folder.
	Files map[string]string
	// Path finds the ecosystems' tools, and none in the repository.
	Path string
	// Registries are the user's own. No other host gets a credential by way of a repository's files.
	Registries []run.Host
	// Guard decides which private addresses may be reached.
	Guard *proxy.Guard
}

// isOwn reports whether a URL is on one of the user's own registries.
func (s Settings) isOwn(address string) bool {
	parsed, err := url.Parse(strings.TrimPrefix(address, sparse))
	if err != nil {
		return false
	}
	host := run.HostOf(parsed)
	return slices.ContainsFunc(s.Registries, func(h run.Host) bool { return h.Covers(host.Name, host.Port) })
}

// expandURL fills in the variables of a URL in a repository's file, if it leads to one of the user's own registries.
func (s Settings) expandURL(address string) string {
	if expanded := expand(address, s.Shared); s.isOwn(expanded) {
		return expanded
	}
	return expand(address, s.Shared.WithoutSecrets())
}

// trust allows the private addresses of the URLs that one of the user's own tools has named.
func (s Settings) trust(urls string) {
	for address := range strings.FieldsFuncSeq(urls, func(r rune) bool { return r == ',' || r == '|' }) {
		if parsed, err := url.Parse(address); err == nil && parsed.Host != "" {
			s.Guard.Allow(run.HostOf(parsed))
		}
	}
}

func (s Settings) file(name string) string {
	content, _ := text.Decode([]byte(s.Files[name])) // The decoder replaces what it cannot read.
	return content
}

var certificateSetting = regexp.MustCompile(`(?im)^\s*(?:cafile|cert|cainfo|httpsCaFilePath)\s*[=: ]\s*"?(/[^"\n]*?)"?\s*$`)

// Connect returns a client with the certificates that the settings name.
func (s Settings) Connect() *fetch.Client {
	var certificates []string
	for name := range strings.FieldsSeq("NODE_EXTRA_CA_CERTS npm_config_cafile PIP_CERT REQUESTS_CA_BUNDLE CARGO_HTTP_CAINFO") {
		certificates = append(certificates, s.User[name])
	}
	for name := range s.Files {
		for _, setting := range certificateSetting.FindAllStringSubmatch(s.file(name), -1) {
			certificates = append(certificates, setting[1])
		}
	}
	slices.Sort(certificates)
	certificates = slices.DeleteFunc(slices.Compact(certificates), func(file string) bool { return file == "" || file == s.User["SSL_CERT_FILE"] })
	return fetch.New(certificates, s.Guard)
}

// netrc returns the user's login for the host of an address, unless the address has its own.
func (s Settings) netrc(address string) string {
	parsed, err := url.Parse(address)
	logins, netrcErr := netrc.ParseString(s.file(".netrc"))
	if err != nil || netrcErr != nil || parsed.User != nil {
		return ""
	}
	if m := cmp.Or(logins.Machine(parsed.Host), logins.Machine(parsed.Hostname())); m != nil {
		return fetch.Basic(m.Get("login"), m.Get("password"))
	}
	return ""
}

var variable = regexp.MustCompile(`\$\{(\w+)(?::?-([^}]*)|\?)?\}`)

// expand fills in ${NAME} and ${NAME:-default}.
func expand(s string, env toolchain.Env) string {
	return variable.ReplaceAllStringFunc(s, func(use string) string {
		parts := variable.FindStringSubmatch(use)
		return cmp.Or(env[parts[1]], parts[2])
	})
}

// inherited returns the files of a name from the repository's root down to a folder.
func inherited(files toolchain.Files, dir, name string) ([]string, error) {
	content, err := files.Read(path.Join(dir, name))
	if dir == "." || err != nil {
		return []string{content}, err
	}
	above, err := inherited(files, path.Dir(dir), name)
	return append(above, content), err
}

// question is a command that makes an ecosystem's tool say where it would look.
type question struct {
	command string
	// answer finds that in what the tool printed. It is nil if that is all it prints.
	answer *regexp.Regexp
}

// ask returns the answer of the first tool that gives one, or an error that holds advice.
func (c *Client) ask(ctx context.Context, advice string, questions ...question) (string, error) {
	return c.answers.Do(advice, func() (string, error) {
		for _, q := range questions {
			said, err := c.inScratch(func(dir string) (string, error) {
				return c.run(ctx, dir, toolchain.Env{"COLUMNS": "500"}, strings.Fields(q.command)...)
			})
			if q.answer != nil {
				said = q.answer.ReplaceAllString(q.answer.FindString(said), "$1")
			}
			if said = strings.TrimSpace(said); err == nil && said != "" {
				c.trust(said)
				return said, nil
			}
		}
		return "", errors.New("no setting names the registry, and no tool is here to ask: " + advice)
	})
}

// inScratch gives fn an empty folder, in which a tool finds nothing of the repository's to obey.
func (*Client) inScratch(fn func(dir string) (string, error)) (string, error) {
	dir, err := os.MkdirTemp("", "pawl-registry-")
	if err != nil {
		return "", err
	}
	defer disk.RemoveAll(dir) //nolint:errcheck // It is in the temporary folder.
	return fn(dir)
}

// run runs a tool as the user would, and returns its output.
func (c *Client) run(ctx context.Context, dir string, extra toolchain.Env, command ...string) (string, error) {
	program, ok := disk.Program(command[0], c.Path)
	if !ok {
		return "", fmt.Errorf("%s is not installed", command[0])
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, command[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = dir, append(c.User.List(), extra.List()...), time.Second
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s failed: %s", command[0], text.Line(string(exit.Stderr), 300))
	}
	return string(out), err
}
