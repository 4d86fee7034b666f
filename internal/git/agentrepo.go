package git

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"pawl/internal/disk"
)

// plantDecoy gives the checkout a .git of its own, so that status, diff, log
// and commit work for the commands that run there. Pawl never runs git on it.
//
// It has the history of the head commit, and no other object of the store.
func (c *Checkout) plantDecoy(ctx context.Context) error {
	if err := c.shareHistory(ctx); err != nil {
		return err
	}
	index, err := os.ReadFile(filepath.Join(c.gitDir, "index"))
	if err != nil {
		return err
	}
	format := "sha1"
	if len(c.head) == sha256.Size*2 {
		format = "sha256"
	}
	files := map[string]string{
		"HEAD":                    "ref: refs/heads/work\n",
		"refs/heads/work":         string(c.head) + "\n",
		"config":                  formatConfig(format) + "[user]\n\tname = Agent\n\temail = agent@localhost\n[gc]\n\tauto = 0\n",
		"objects/info/alternates": strings.Join(c.objects, "\n") + "\n",
		"info/attributes":         rawBytes,
		"info/exclude":            c.exclusions(),
		"index":                   string(index),
	}
	if ends := c.store.shallow(); ends != "" {
		files["shallow"] = ends
	}
	if err := disk.WriteFiles(filepath.Join(c.Dir, ".git"), files); err != nil {
		return err
	}
	c.decoy, err = c.describeDecoy()
	return err
}

// Meddled reports whether a command has written to the checkout's own .git,
// as a commit does, since the last reset.
func (c *Checkout) Meddled() bool {
	now, err := c.describeDecoy()
	return err != nil || now != c.decoy
}

func (c *Checkout) describeDecoy() (string, error) {
	var description strings.Builder
	root := filepath.Join(c.Dir, ".git")
	err := filepath.WalkDir(root, func(file string, entry fs.DirEntry, walkErr error) error {
		// Even `git status` rewrites the index.
		if walkErr != nil || entry.IsDir() || file == filepath.Join(root, "index") {
			return walkErr
		}
		info, err := entry.Info()
		if err == nil {
			fmt.Fprintln(&description, file, info.Size(), info.ModTime().UnixNano())
		}
		return err
	})
	return description.String(), err
}

// Objects returns the folders that git commands in the checkout must be able to read. Reset sets them.
func (c *Checkout) Objects() []string { return c.objects }

// shareHistory finds the layers of the shared commit, and copies the rest of the head's history into the checkout.
func (c *Checkout) shareHistory(ctx context.Context) error {
	shared := cmp.Or(c.Shared, c.head)
	layers, err := c.store.layers(ctx, shared)
	if err != nil {
		return err
	}
	c.objects = nil
	for _, layer := range layers {
		c.objects = append(c.objects, c.store.layerDir(layer))
	}
	if c.head == shared {
		return nil
	}
	return c.store.packInto(ctx, filepath.Join(c.Dir, ".git", "objects"), c.head, shared)
}
