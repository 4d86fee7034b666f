package git

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pawl/internal/disk"
)

// agentRepoConfig follows the format settings in the configuration of the agent's repository.
const agentRepoConfig = "[user]\n\tname = Agent\n\temail = agent@localhost\n[gc]\n\tauto = 0\n"

// createAgentRepo creates a disposable .git directory inside the checkout, so that git's status, diff, log and commit
// work for the commands that run there. Pawl itself never runs git on that directory.
//
// The agent's repository has the history of the head commit with its tags, and no other object of the store.
// It converts line endings as the user's git does, but has no filters, so it is told not to look at the files in
// assumeUnchanged.
func (c *Checkout) createAgentRepo(ctx context.Context, assumeUnchanged []string) error {
	if err := c.shareHistory(ctx); err != nil {
		return err
	}
	index, err := os.ReadFile(filepath.Join(c.gitDir, "index"))
	if err != nil {
		return err
	}
	files := c.converter.rules.gitDirFiles(c.agentRepoDir(), formatConfig(objectFormatOf(c.head))+agentRepoConfig)
	maps.Copy(files, map[string]string{
		"HEAD":                    "ref: refs/heads/work\n",
		"refs/heads/work":         string(c.head) + "\n",
		"objects/info/alternates": joinLines(c.objectDirs),
		"info/attributes":         files["info/attributes"] + "\n* -filter\n",
		"info/exclude":            c.excludePatterns(),
		"index":                   string(index),
	})
	if c.Tags.packedRefs != "" {
		files["packed-refs"] = c.Tags.packedRefs
	}
	if shallow := readShallow(c.store.dir); shallow != "" {
		files["shallow"] = shallow
	}
	if err := disk.WriteFiles(c.agentRepoDir(), files); err != nil {
		return err
	}
	if len(assumeUnchanged) > 0 {
		git := c.git.withEnv("GIT_INDEX_FILE=" + filepath.Join(c.agentRepoDir(), "index"))
		_, err := git.runWithInput(ctx, joinNUL(assumeUnchanged), "update-index", "--assume-unchanged", "-z", "--stdin")
		if err != nil {
			return err
		}
	}
	c.agentRepoState, err = describeGitDir(c.agentRepoDir())
	return err
}

func (c *Checkout) agentRepoDir() string { return filepath.Join(c.Dir, ".git") }

// shareHistory finds the layers of the shared commit, and copies the rest of the head's history into the checkout.
func (c *Checkout) shareHistory(ctx context.Context) error {
	shared := cmp.Or(c.Shared, c.head)
	dirs, err := newLayerCache(c.store).objectDirs(ctx, shared)
	if err != nil {
		return err
	}
	c.objectDirs = dirs
	if c.Tags.objectDir != "" {
		c.objectDirs = slices.Concat(dirs, []string{c.Tags.objectDir})
	}
	if c.head == shared {
		return nil
	}
	return writePack(ctx, c.store.git, filepath.Join(c.agentRepoDir(), "objects"), c.head, shared)
}

// ObjectDirs returns the directories that git commands in the checkout must be able to read. Reset sets them.
func (c *Checkout) ObjectDirs() []string { return c.objectDirs }

// AgentRepoChanged reports whether a command has written to the .git directory inside the checkout since the last
// reset.
// A commit does that, for example.
func (c *Checkout) AgentRepoChanged() bool {
	state, err := describeGitDir(c.agentRepoDir())
	return err != nil || state != c.agentRepoState
}

// describeGitDir lists the name, size and modification time of each file in a git directory.
// It omits the index, because even `git status` rewrites that file.
func describeGitDir(dir string) (string, error) {
	var description strings.Builder
	index := filepath.Join(dir, "index")
	err := filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || file == index {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		fmt.Fprintln(&description, file, info.Size(), info.ModTime().UnixNano())
		return nil
	})
	return description.String(), err
}
