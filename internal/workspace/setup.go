package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"

	"pawl/internal/crash"
	"pawl/internal/disk"
	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/shell"
	"pawl/internal/text"
	"pawl/internal/toolchain"
)

const setupOutputLimit = 4000

// installed is the record of a setup that succeeded.
type installed struct {
	// Key is a digest of all that setup depended on.
	Key string `json:"key"`
	// Outputs and Home are what it left in the checkout and in the home folder.
	Outputs []string `json:"outputs"`
	Home    []string `json:"home"`
	// Fingerprint is that of the outputs as setup left them.
	Fingerprint string `json:"fingerprint"`
	// At is the commit on which setup ran.
	At run.Commit `json:"at,omitempty"`
	// DependenciesOnly means that setup is known to have left nothing of the commit's source.
	DependenciesOnly bool `json:"dependencies_only,omitempty"`
	// HomeCache is a digest of ~/.cache as setup left it.
	HomeCache string `json:"home_cache,omitempty"`
}

// SetupError says that the setup command or a sidecar ran, and failed.
type SetupError struct {
	What   string
	Run    string
	Exit   sandbox.Exit
	Output string
}

func (e *SetupError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("%s (%s) %s\n%s", e.What, e.Run, e.Exit, e.Output))
}

// Prepare resets the checkout to a commit, with its dependencies installed.
// Setup runs only if something that it depends on has changed since it last ran here.
func (w *Workspace) Prepare(ctx context.Context, commit run.Commit) error {
	w.load()
	// That setup builds from source may show only in what it leaves, and then it takes a second pass.
	for everything := w.copiesSource(); ; everything = true {
		key, err := w.setupKey(ctx, commit, everything)
		if err != nil {
			return err
		}
		baseKey, err := w.setupKey(ctx, w.config.Base, everything)
		if err != nil {
			return err
		}
		// Where its inputs are the base's, setup runs on the base, and so may have credentials.
		at := w.config.Base
		if key != baseKey {
			at, err = commit, w.installChange(ctx, commit, "change "+key, baseKey)
		} else if w.installed.Key != key {
			err = w.install(ctx, at, key, w.confineBaseSetup)
		}
		if err != nil {
			return err
		}
		if everything || at == commit || !w.copiesSource() {
			return w.Reset(ctx, commit)
		}
	}
}

// copiesSource reports whether setup's output goes stale with any change to the project.
func (w *Workspace) copiesSource() bool { return copiesSource(w.config.Setup, w.installed.Outputs) }

func copiesSource(setup run.Setup, outputs []string) bool {
	return setup.Builds || setup.Detected && slices.ContainsFunc(outputs, toolchain.IsBuilt)
}

// Restore is Prepare for a change in the making, whose manifests need not be in order yet.
// It takes the files to be those of the last checkpoint, if it has been called before.
func (w *Workspace) Restore(ctx context.Context, commit run.Commit) error {
	if w.restored && w.Head() == commit {
		return nil
	} else if w.restored {
		changed, err := w.config.Store.Changed(ctx, w.Head(), commit)
		if err != nil {
			return err
		} else if !slices.ContainsFunc(changed, w.feedsSetup()) {
			return w.Reset(ctx, commit)
		}
	}
	err := w.restore(ctx, commit)
	w.restored = err == nil
	return err
}

func (w *Workspace) restore(ctx context.Context, commit run.Commit) error {
	if err := w.Prepare(ctx, w.config.Base); err != nil || commit == w.config.Base {
		return err
	}
	changed, err := w.config.Store.Changed(ctx, w.config.Base, commit)
	if err == nil {
		err = w.Reset(ctx, commit)
	}
	if err == nil {
		_, err = w.Refresh(ctx, changed)
	}
	if _, failed := errors.AsType[*SetupError](err); failed {
		return nil // It failed when the change was made too, and the agent was told then.
	}
	return err
}

// feedsSetup returns a test for the files that say what setup installs.
func (w *Workspace) feedsSetup() func(file string) bool {
	command := w.config.Setup.Run
	invoked := toolchain.Invokes(command)
	if slices.Contains(invoked.Programs, "make") {
		invoked.Scripts = append(invoked.Scripts, "Makefile", "makefile", "GNUmakefile")
	}
	return func(file string) bool {
		return command != "" && (toolchain.IsManifest(file) || invoked.Runs(file))
	}
}

// watchManifests adds those among some files, and takes all as they now are.
func (w *Workspace) watchManifests(files iter.Seq[string]) {
	feeds := w.feedsSetup()
	for file := range files {
		if feeds(file) && !slices.Contains(w.manifests, file) {
			w.manifests = append(w.manifests, file)
		}
	}
	w.savedManifests = disk.Fingerprint(w.Dir, w.manifests...)
}

// ManifestTouched says at once, of a crowded checkout, whether its next checkpoint is likely to have setup run again. It misses a new manifest.
func (w *Workspace) ManifestTouched() bool {
	return disk.Fingerprint(w.Dir, w.manifests...) != w.savedManifests
}

func (w *Workspace) setupKey(ctx context.Context, commit run.Commit, everything bool) (string, error) {
	tree, err := w.config.Store.Tree(ctx, commit)
	if err != nil {
		return "", err
	}
	var inputs []string
	feeds := w.feedsSetup()
	for file, entry := range tree {
		if everything || feeds(file) {
			inputs = append(inputs, file+" "+entry.Object)
		}
	}
	slices.Sort(inputs)
	return text.Digest(append(inputs, w.Surroundings())...), nil
}

// rulesVersion names the rules by which commands are run and confined. Raise it when they become stricter, so that
// no setup and no green gate that was recorded under the earlier rules is trusted.
const rulesVersion = "2"

// Surroundings is a digest of all but the commit that decides what a command here does.
func (w *Workspace) Surroundings() string {
	c := w.config
	return text.Digest(rulesVersion, c.Setup.Run, string(c.Sandbox.Mode),
		fmt.Sprint(c.Network, c.Hosts, c.Machine.Env, c.Grant, c.Access, w.credentials.given, c.Submodules))
}

type confiner func() (confinement, error)

// install runs setup from nothing, and records what it leaves.
func (w *Workspace) install(ctx context.Context, commit run.Commit, key string, confine confiner) error {
	err := w.forget()
	if err != nil {
		return err
	}
	result := installed{Key: key, Fingerprint: w.fingerprint(nil), At: commit}
	if w.config.Setup.Run == "" {
		result.DependenciesOnly = true
		return w.save(result)
	}
	if err := w.Reset(ctx, commit); err != nil {
		return err
	}
	if result.Outputs, err = w.runSetup(ctx, w.config.Setup.Run, confine); err != nil {
		return err
	}
	crash.Point("setup ran")
	result.Fingerprint, result.HomeCache = w.fingerprint(result.Outputs), w.homeCacheDigest()
	result.DependenciesOnly = w.config.Setup.Detected && !copiesSource(w.config.Setup, result.Outputs)
	entries, err := os.ReadDir(w.path("home"))
	for _, entry := range entries {
		result.Home = append(result.Home, entry.Name())
	}
	return errors.Join(err, w.listHome(), w.save(result))
}

// Refresh runs setup again, on the files as they are, if any of the changed
// ones feeds it. What it does to lockfiles becomes part of the agent's change.
func (w *Workspace) Refresh(ctx context.Context, changed []string) (ran bool, err error) {
	if !slices.ContainsFunc(changed, w.feedsSetup()) {
		return false, nil
	}
	w.stop()
	// No later run may take this for a setup of its own.
	if err := w.save(installed{Key: "refreshed", Outputs: w.installed.Outputs, Home: w.installed.Home}); err != nil {
		return false, err
	}
	outputs, err := w.runSetup(ctx, w.config.Setup.Refresh, w.confineChangeSetup)
	outputs = slices.DeleteFunc(outputs, toolchain.IsManifest)
	w.installed.Outputs, w.own = slices.Concat(w.installed.Outputs, outputs), slices.Concat(w.own, outputs)
	return true, errors.Join(err, w.Own(w.own))
}

// runSetup runs a setup command, and returns the untracked paths that it made, even if it fails.
func (w *Workspace) runSetup(ctx context.Context, command string, confine confiner) (outputs []string, err error) {
	if err := w.config.BeforeSetup(ctx, run.SetupStarted{Checkout: w.name, Run: command}); err != nil {
		return nil, err
	}
	return w.runConfined(ctx, command, confine)
}

func (w *Workspace) runConfined(ctx context.Context, command string, confine confiner) (outputs []string, err error) {
	before, err := w.Untracked(ctx)
	if err != nil {
		return nil, err
	}
	c, err := confine()
	if err != nil {
		return nil, errors.Join(err, w.withdraw(c.registry))
	}
	output := text.NewClipper(setupOutputLimit)
	exit, err := c.run(ctx, w.config.Sandbox, sandbox.Command{Script: shell.Strict(command), Timeout: run.DefaultGateTimeout, Stdout: output})
	err = errors.Join(err, disk.RemoveAll(w.path(temporaryCacheDir)))
	if err := errors.Join(err, w.withdraw(c.registry), w.tellRefused(ctx, c.proxy)); err != nil {
		return nil, err
	}
	after, err := w.Untracked(ctx)
	outputs = slices.DeleteFunc(after, func(path string) bool { return slices.Contains(before, path) })
	if err == nil && !exit.OK() {
		err = &SetupError{What: "setup", Run: command, Exit: exit, Output: c.explain(output.String())}
	}
	return outputs, err
}

// run runs one command in a sandbox of its own.
func (c confinement) run(ctx context.Context, box *sandbox.Sandbox, command sandbox.Command) (sandbox.Exit, error) {
	session := box.Open(c.spec)
	defer session.Close()
	if c.proxy != nil {
		address, err := session.URL(ctx, proxyDoor)
		if err != nil {
			return sandbox.Exit{}, sandboxFault(ctx, err)
		}
		command.Env = []string{toolchain.JavaProxy(strings.TrimPrefix(address, "http://"))}
	}
	return runIn(ctx, session, command)
}

// explain adds to the output of a failed setup what it was refused, and the setting that would allow that.
func (c confinement) explain(output string) string {
	lines := append([]string{strings.TrimSpace(output)}, c.advice(output)...)
	if c.proxy != nil {
		for _, refused := range c.proxy.Refused() {
			lines = append(lines, "Pawl refused "+refused+".")
		}
	}
	return strings.Join(lines, "\n")
}

// withdraw takes registry settings out of the home folder again.
func (w *Workspace) withdraw(registry toolchain.Registry) error {
	reclaim(w.path("home"))
	home, err := os.OpenRoot(w.path("home"))
	if err != nil {
		return err
	}
	defer home.Close()
	for name := range registry.Files {
		err = errors.Join(err, home.RemoveAll(name))
	}
	return err
}

func (w *Workspace) readRecord() (record installed) {
	if data, err := os.ReadFile(w.path("setup.json")); err != nil || json.Unmarshal(data, &record) != nil {
		return installed{} // Without a record, setup simply runs again.
	}
	return record
}

func (w *Workspace) load() {
	w.installed = w.readRecord()
	if w.installed.Fingerprint != w.fingerprint(w.installed.Outputs) {
		w.installed.Key = "" // An agent, or code under test, has changed what was installed.
	}
}

// fingerprint covers setup's outputs, and the programs that it may have put in the home folder.
func (w *Workspace) fingerprint(outputs []string) string {
	return disk.Fingerprint(w.Dir, outputs...) + disk.Fingerprint(w.path("home"), toolchain.HomePrograms...)
}

func (w *Workspace) save(record installed) error {
	w.installed = record
	data, err := json.Marshal(record)
	return errors.Join(err, disk.WriteFiles(w.dir, map[string]string{"setup.json": string(data)}))
}
