package project

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"pawl/internal/config"
	"pawl/internal/git"
	"pawl/internal/home"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/secret"
	"pawl/internal/text"
	"pawl/internal/toolchain"
	"pawl/internal/workspace"
)

// Secrets returns the credentials that a run with these workspaces could come across: the user's keys and tokens, the
// logins of package registries, and the secrets in granted files and variables.
func (p *Project) Secrets(ctx context.Context, w workspace.Config, spec run.Spec) (secret.Known, error) {
	return findSecrets(ctx, p.session, p.User, w, spec)
}

// findSecrets implements [Project.Secrets]. It also records the secrets in the session, which redacts errors with them.
func findSecrets(
	ctx context.Context, s *home.Session, user config.User, w workspace.Config, spec run.Spec,
) (secret.Known, error) {
	granted, err := grantedSecrets(ctx, w.Grant)
	if err != nil {
		return nil, err
	}
	// A granted value is not a secret if the repository or its declarations contain it.
	public, err := w.Store.Search(spec.Base.Commit).FindValues(ctx, granted)
	for _, worker := range slices.Concat([]run.Worker{spec.Worker(), spec.Replaced}, spec.Attempts, spec.Escalate) {
		if worker.Agent.Unmetered {
			granted = granted.With(AgentLogin(s.Home.Env, worker.Agent).Secrets()...)
		}
	}
	known := slices.DeleteFunc(granted, func(value string) bool {
		return slices.Contains(public, value) || SpecContains(spec, value)
	})
	known = known.With(slices.Concat(s.UserSecrets(user), w.Grant.Env.Secrets(), w.Machine.Registry(true).Secrets)...)
	s.AddRepoSecrets(known)
	return known, err
}

// grantedSecrets returns the values in carried files, and anything in a grant that looks like a credential.
func grantedSecrets(ctx context.Context, grant workspace.Grant) (secret.Known, error) {
	var known secret.Known
	contents := slices.Collect(maps.Values(grant.Env))
	for _, raw := range grant.Carry {
		if content, err := text.Decode([]byte(raw)); err == nil {
			known = known.With(secret.Values(content)...)
			contents = append(contents, content)
		}
	}
	// Text that has the form of a credential is a secret under any name, and anywhere in a line.
	for _, content := range contents {
		findings, err := secret.Find(ctx, "", content)
		if err != nil {
			return nil, err
		}
		for _, finding := range findings {
			known = known.With(finding.Value)
		}
	}
	return known, nil
}

// SpecContains reports whether a value occurs in a part of a spec that Pawl acts on, and so must store unredacted.
func SpecContains(spec run.Spec, value string) bool {
	spec.Prompt = ""
	spec.Notes = nil
	spec.Features = slices.Clone(spec.Features)
	for i := range spec.Features {
		spec.Features[i].Prompt = ""
	}
	return strings.Contains(fmt.Sprint(spec), value)
}

// Detector returns a function that finds credentials in the uncommitted changes on top of a spec's base.
// Leaving a file out of a base discards no work, so the function also reports the passwords in a settings file,
// although they have no recognizable form.
func (p *Project) Detector(ctx context.Context, spec run.Spec) git.Detector {
	secrets := sync.OnceValues(func() (secret.Known, error) {
		grant, err := p.ReadGrant(ctx, p.Grant())
		if err != nil {
			return nil, err
		}
		return p.Secrets(ctx, workspace.Config{Store: p.Store(), Machine: p.Machine(), Grant: grant}, spec)
	})
	return func(ctx context.Context, file, lines string) ([]secret.Finding, error) {
		known, err := secrets()
		if err != nil {
			return nil, err
		}
		lines = strings.ReplaceAll(lines, "\x00", "") // Editors on Windows may save a file as UTF-16.
		findings, err := known.Find(ctx, file, lines)
		if len(findings) == 0 {
			findings = secret.InSettings(file, lines)
		}
		return findings, err
	}
}

// CheckBase refuses a run that started from uncommitted changes that add a credential. An older Pawl did not leave
// such changes out, and a value may have become a known secret since the run started.
func (p *Project) CheckBase(ctx context.Context, id run.ID, spec run.Spec) error {
	base := spec.Base
	if spec.Kind == run.KindLoop || base.Commit == base.Head || base.UserCommit != "" {
		return nil
	}
	spec.Base.Commit = base.Head // The detector treats the carried values in its base as public.
	leaks, err := p.Store().LeakScanner(p.Detector(ctx, spec)).Scan(ctx, base.Head, base.Head, base.Commit)
	if err != nil {
		return fmt.Errorf("scanning the uncommitted changes that run %s started from: %w", id, err)
	}
	if len(leaks) == 0 {
		return nil
	}
	return fmt.Errorf("run %s cannot continue, because it started from uncommitted changes that add a credential: %s. "+
		"Replace the credential, which the model may have read, and start a new run, which leaves such files out. "+
		"If it is not a real credential, commit it first", id, text.List(git.DescribeLeaks(leaks)))
}

// inspectedEndings are the endings of runs whose checkpoint has passed the scan for secrets.
var inspectedEndings = []run.Ending{
	run.Success, run.FailGate, run.FailEval, run.FailUnproven, run.WaitTestsChanged, run.WaitUnproven,
}

// CheckpointSecrets returns the credentials that a run's checkpoint may contain.
func CheckpointSecrets(ctx context.Context, s *home.Session, r runlog.Record) (secret.Known, error) {
	if r.PendingChanges == "" && slices.Contains(inspectedEndings, r.Ending) {
		return nil, nil
	}
	user, err := s.Home.LoadUser()
	if err != nil {
		return nil, err
	}
	spec := r.Spec()
	w := workspace.Config{Store: s.Store(r.Repo), Machine: toolchain.InspectMachine(s.Home.Env, s.Home.State().Path())}
	// The repository's configuration has no effect on the grant, so it may be broken.
	p, err := LoadForRun(ctx, s, spec)
	switch {
	case p != nil:
		spec.Root = p.Repo.Root
		grant := p.Grant()
		grant.Carry = slices.DeleteFunc(slices.Clone(grant.Carry), func(file string) bool {
			_, err := os.Stat(filepath.Join(p.Repo.Root, file))
			return errors.Is(err, fs.ErrNotExist)
		})
		if w.Grant, err = p.ReadGrant(ctx, grant); err != nil {
			return nil, err
		}
	case r.Ending == run.ViolateSecret:
		return nil, err // The checkpoint certainly contains a secret, which may be from a carried file.
	}
	return findSecrets(ctx, s, user, w, spec)
}
