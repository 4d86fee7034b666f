package job

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"pawl/internal/config"
	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/text"
)

// defaultMaxOpen is the number of pull requests that a loop may have open at once.
const defaultMaxOpen = 3

var defaultRounds = map[run.Strategy]int{run.Direct: 3, run.Ralph: 20, run.Plan: 1, run.Epic: 1}

// StartingLevel returns the level at which a loop's run is admitted. The runner decides the final level.
// If the loop can never have the level that it declares, StartingLevel also returns the reason.
func StartingLevel(loop config.Loop) (level run.Level, lowered string) {
	if loop.Pattern == run.PatternTodos && loop.Level.Writes() {
		return run.L1, "it runs at L1, since the pattern todos only reports"
	}
	return min(loop.Level, run.L2), ""
}

// RunsGates reports whether a run needs setup and gates.
func RunsGates(p run.Pattern, level run.Level) bool { return level.Writes() || p == run.PatternCI }

// declarationDigest identifies a loop's declaration. When the digest changes, the loop handles its findings again,
// so the JSON that it is made from must stay the same.
func declarationDigest(loop config.Loop, repo config.Repo) (string, error) {
	data, err := json.Marshal(struct {
		config.Loop
		Repo config.Repo
	}{loop, repo})
	return text.Digest(string(data)), err
}

// DeclaredSpec returns the part of a spec that the request and the declarations (.pawl/config.yaml and the loop
// files) determine. It does not run git.
func (b Builder) DeclaredSpec(req Request, loop config.Loop) (run.Spec, error) {
	p := b.project
	protect := slices.Concat(p.Config.Protect, b.serverListsInUse(loop))
	if err := b.completeServers(&loop); err != nil {
		return run.Spec{}, err
	}
	if err := b.completeSubagents(&loop, req.Code.toolNames()); err != nil {
		return run.Spec{}, err
	}
	digest, err := declarationDigest(loop, p.Config)
	if err != nil {
		return run.Spec{}, err
	}
	level, lowered := StartingLevel(loop)
	spec := run.Spec{
		Kind:             req.Kind,
		Repo:             p.Repo.Key,
		Root:             p.Repo.Root,
		Loop:             loop.Name,
		ConfigDigest:     digest,
		Pattern:          loop.Pattern,
		Options:          loop.Options,
		Prompt:           loop.Prompt,
		Precheck:         loop.Precheck,
		Level:            level,
		DeclaredLevel:    loop.Level,
		Strategy:         loop.Strategy,
		Model:            cmp.Or(loop.Model, p.DefaultModel()),
		Effort:           cmp.Or(loop.Effort, p.Config.Effort, p.User.Effort),
		Caps:             p.Caps(loop.Budget),
		Limits:           loop.Limits,
		Evals:            loop.Evals,
		Protect:          protect,
		Tests:            p.Config.Tests,
		Paths:            loop.Paths,
		EditTests:        loop.EditTests,
		AllowRed:         *cmp.Or(loop.AllowRed, &p.Config.AllowRed),
		Proof:            cmp.Or(loop.Proof, p.Config.Proof, run.ProofReport),
		ProofTime:        cmp.Or(loop.ProofTime, p.Config.ProofTime),
		Commit:           *cmp.Or(loop.Commit, p.Config.Commit, &run.CommitStyle{}),
		Agent:            loop.Agent,
		OpensPullRequest: req.PR,
		PullRequest:      *cmp.Or(loop.PullRequest, p.Config.PullRequest, &run.PullSettings{}),
		MaxOpen:          cmp.Or(loop.MaxOpen, defaultMaxOpen),
		Report:           loop.Report,
		Plan:             loop.Plan,
		Features:         loop.Features,
		ReviewPlan:       req.ReviewPlan,
		Subagents:        config.WithBuiltInSubagents(loop.Subagents),
		MCP:              loop.MCP,
		GoTools:          req.Code.toolNames(),
		Notify:           loop.Notify,
		HandedOver:       req.HandedOver,
		MaintenanceOnly:  req.MaintenanceOnly,
		OnlyMerges:       req.OnlyMerges,
		OnlyPull:         req.OnlyPull,
		Force:            req.Force,
		DryRun:           req.DryRun,
	}
	spec.AllowRedRequested = loop.AllowRed != nil && *loop.AllowRed
	spec.Limits.Rounds = cmp.Or(spec.Limits.Rounds, defaultRounds[loop.Strategy])
	b.setNetworkAndSidecars(&spec, loop)
	if spec.Notify == nil {
		spec.Notify = p.Config.Notify
	}
	if lowered != "" {
		spec.Notes = []string{lowered}
	}
	spec.Notes = slices.Concat(spec.Notes, loop.Notes, b.MissingWebhooks(spec.Notify))
	req.Overrides.apply(&spec)
	if req.CapShare != nil {
		limitToShare(&spec, req.CapShare)
	}
	if spec.Features != nil {
		spec.Tier = run.TierEpic
	}
	if err := b.chooseAgent(&spec, req.Model != "" || loop.Model != ""); err != nil {
		return spec, err
	}
	err = b.chooseWorkers(&spec, req.Tries.Or(loop.Tries).Or(p.Config.Tries))
	return spec, err
}

func (b Builder) setNetworkAndSidecars(spec *run.Spec, loop config.Loop) {
	p := b.project
	network := *cmp.Or(loop.Network, p.Config.Network, &config.Network{})
	if network.Packages {
		network.Hosts = slices.Concat(network.Hosts, p.Machine().RegistryHosts())
	}
	spec.OpenNetwork, spec.Hosts, spec.Sidecars = network.All, network.Hosts, loop.Sidecars
	// The repository's sidecars may depend on its setup, which a run without gates does not have.
	if loop.Sidecars == nil && RunsGates(spec.Pattern, spec.Level) {
		spec.Sidecars = p.Config.Sidecars
	}
}

// limitToShare lowers the run's cap to its smallest share of any period's cap.
func limitToShare(spec *run.Spec, shareOf func(run.Cap) run.Money) {
	for _, c := range spec.Caps {
		if c.Period == run.PerRun {
			continue
		}
		if share := shareOf(c); share < spec.RunCap() {
			spec.SetRunCap(share)
			spec.Notes = append(spec.Notes, fmt.Sprintf("because the ledger may be lost, the run gets %s, "+
				"which is the cap of %s divided by the number of scheduled runs in that period: "+
				"for more, raise that cap or run less often", spec.RunCap(), c))
		}
	}
}

// MissingWebhooks returns a note for each name that is not a webhook in the user's configuration.
func (b Builder) MissingWebhooks(names []string) []string {
	var notes []string
	for _, name := range names {
		if _, ok := b.project.User.Notify[name]; !ok {
			notes = append(notes, fmt.Sprintf("webhook %s is not defined under `notify` in %s, so it gets no notices",
				name, b.session.Home.ConfigFile()))
		}
	}
	return notes
}

// SpecAtHead returns a loop's spec with HEAD as its base. It contacts neither the remote nor a model.
func (b Builder) SpecAtHead(ctx context.Context, loop config.Loop) (run.Spec, error) {
	return b.SpecAt(ctx, loop, b.project.Repo.Head)
}

// SpecAt returns a loop's spec with the commit that find returns as its base.
func (b Builder) SpecAt(
	ctx context.Context, loop config.Loop, find func(context.Context) (git.StartPoint, error),
) (run.Spec, error) {
	spec, err := b.DeclaredSpec(Request{Kind: run.KindLoop}, loop)
	if err != nil {
		return spec, err
	}
	if _, err := b.session.Home.Ledger(ctx); err != nil {
		return spec, err
	}
	start, err := b.importBase(ctx, find)
	if err != nil {
		return spec, err
	}
	commands, err := b.project.Commands(ctx, start.Commit, loop.Gates)
	spec.Base = start.Base
	spec.Setup = commands.Setup
	spec.Gates = commands.Gates
	return spec, err
}
