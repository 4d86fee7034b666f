package registry

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"pawl/internal/disk"
	"pawl/internal/text"
	"pawl/internal/toolchain"
)

const toolTimeout = 2 * time.Minute

// registryQuery is a command that makes a package manager print its default registry.
type registryQuery struct {
	command string
	// extract has one group, which matches the registry. It is nil if the command prints nothing else.
	extract *regexp.Regexp
}

// defaultRegistry returns the answer to the first query that succeeds. If none does, the error ends with advice.
func (c *Client) defaultRegistry(ctx context.Context, advice string, queries ...registryQuery) (string, error) {
	return c.defaultRegistries.Do(advice, func() (string, error) {
		for _, q := range queries {
			output, err := inTempDir(func(dir string) (string, error) {
				return c.runTool(ctx, dir, toolchain.Env{"COLUMNS": "500"}, strings.Fields(q.command)...)
			})
			if q.extract != nil {
				output = q.extract.ReplaceAllString(q.extract.FindString(output), "$1")
			}
			if registry := strings.TrimSpace(output); err == nil && registry != "" {
				c.settings.allowPrivate(registry)
				return registry, nil
			}
		}
		return "", errors.New("no setting names the registry, and no tool is here to ask: " + advice)
	})
}

// inTempDir calls fn with an empty directory, in which a tool cannot find and obey the repository's configuration.
func inTempDir(fn func(dir string) (string, error)) (string, error) {
	dir, err := os.MkdirTemp("", "pawl-registry-")
	if err != nil {
		return "", err
	}
	defer disk.RemoveAll(dir) //nolint:errcheck // A leftover temporary directory does no harm.
	return fn(dir)
}

// runTool runs a package manager with the user's environment, and returns its output.
func (c *Client) runTool(ctx context.Context, dir string, extraEnv toolchain.Env, command ...string) (string, error) {
	program, ok := disk.LookPath(command[0], c.settings.Path)
	if !ok {
		return "", fmt.Errorf("%s is not installed", command[0])
	}
	ctx, cancel := context.WithTimeout(ctx, toolTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, command[1:]...)
	cmd.Dir = dir
	cmd.Env = append(c.settings.User.List(), extraEnv.List()...)
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s failed: %s", command[0], text.FirstLine(string(exit.Stderr), 300))
	}
	return string(output), err
}
