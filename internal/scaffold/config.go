package scaffold

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"

	"pawl/internal/config"
	"pawl/internal/disk"
	"pawl/internal/offer"
	"pawl/internal/text"
)

const configFile = config.Dir + "/config.yaml"

const (
	aboutSetup    = "# Installs dependencies. It reaches the package registries; the gates have no network.\n"
	aboutGates    = "\n# A change is delivered only if each of these exits 0.\n"
	aboutSidecars = "\n# Servers that run in the sandbox, beside the agent and the gates.\n"
	otherKeys     = `
# What no agent may change, on top of .pawl/ and CI definitions.
# protect: [migrations/**]

# Caps on all runs in this repository together.
# budget: {day: $10, month: $100}
`
)

// newConfig returns a configuration with commands and offers, or with commented examples in their place.
// noSetup is what to write if there is no setup.
func newConfig(c Commands, offers offer.Offers, noSetup string) string {
	content := aboutSetup + cmp.Or(c.setupYAML(offers), noSetup) +
		aboutGates + cmp.Or(c.gatesYAML(offers), "# gates: {test: make test}\n")
	if sidecars := c.sidecarsYAML(offers); sidecars != "" {
		content += aboutSidecars + sidecars
	}
	return content + otherKeys
}

// updateConfig puts commands into an existing configuration. The keys that they replace stay as comments, and every
// other line stays as it is.
func (w *writer) updateConfig(name string, c Commands) error {
	root, err := os.OpenRoot(w.root)
	if err != nil {
		return err
	}
	defer root.Close()
	info, err := root.Lstat(name)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is a link, so Pawl leaves it alone: put the commands into it yourself", name)
	}
	data, err := disk.ReadFile(root.OpenFile, name, config.MaxFileSize)
	if err != nil {
		return err
	}
	updated, err := replaceCommands(name, data, c)
	if err != nil {
		return err
	}
	// The rename leaves the old file whole if the disk is full.
	draft := filepath.Join(filepath.Dir(name), ".config.new")
	_ = root.Remove(draft) // Usually there is none. A link there must not be followed.
	if err := root.WriteFile(draft, []byte(updated), info.Mode().Perm()); err != nil {
		return errors.Join(err, root.Remove(draft))
	}
	if err := root.Rename(draft, name); err != nil {
		return err
	}
	w.result.Written = append(w.result.Written, name)
	return nil
}

// replaceCommands returns a configuration's text with other commands. It fails if any other setting would change.
func replaceCommands(name string, data []byte, c Commands) (string, error) {
	source, err := text.Decode(data)
	if err != nil {
		return "", err
	}
	source = strings.ReplaceAll(source, "\r\n", "\n")
	before, err := config.ParseRepo(name, source)
	if err != nil {
		return "", err
	}
	commandKey := regexp.MustCompile(`(?i)^["']?(setup|gates|sidecars)["']? *:`)
	var (
		kept       strings.Builder
		isReplaced bool
	)
	for line := range strings.Lines(source) {
		if !strings.ContainsAny(line[:1], " -#\n") {
			isReplaced = commandKey.MatchString(line)
		}
		if isReplaced && !strings.ContainsAny(line[:1], "#\n") {
			kept.WriteString("# ")
		}
		kept.WriteString(line)
	}
	updated := strings.TrimRight(kept.String(), "\n") + "\n\n# From `pawl init --assist`.\n" + c.YAML()

	after, err := config.ParseRepo(name, updated)
	before.Setup, before.Gates, before.Sidecars = after.Setup, after.Gates, after.Sidecars
	if err != nil || !reflect.DeepEqual(before, after) {
		return "", fmt.Errorf("%s cannot be changed without affecting its other settings: "+
			"put the commands into it yourself", name)
	}
	if strings.Contains(string(data), "\r\n") {
		updated = strings.ReplaceAll(updated, "\n", "\r\n")
	}
	return updated, nil
}
