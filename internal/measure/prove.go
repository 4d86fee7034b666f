package measure

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"pawl/internal/git"
	"pawl/internal/home"
	"pawl/internal/job"
	"pawl/internal/project"
	"pawl/internal/proof"
	"pawl/internal/run"
	"pawl/internal/runner"
	"pawl/internal/secret"
	"pawl/internal/text"
	"pawl/internal/verify"
	"pawl/internal/workspace"
)

// ProofRequest asks for the proof of some commits.
type ProofRequest struct {
	// Revisions are as [git.Repo.ResolveRange] takes them.
	Revisions string
	// Gates, if set, replace the repository's gates.
	Gates []run.Gate
	// Time, if set, replaces the repository's proof_time.
	Time time.Duration
	// Progress is called with each step.
	Progress func(doing string)
}

// ProofReport is the proof of some commits. Its JSON names are public and must not change.
type ProofReport struct {
	run.Proof
	Base run.Commit `json:"base"`
	Head run.Commit `json:"head"`
	// Gates are the results on the head. There are none if no proof is needed.
	Gates []run.GateResult `json:"gates"`
}

// Prove runs the gates on both ends of a range of commits, and gathers the proof of the change. It calls no model,
// and records no run.
func Prove(ctx context.Context, s *home.Session, req ProofRequest) (ProofReport, error) {
	p, err := project.Load(ctx, s)
	if err != nil {
		return ProofReport{}, err
	}
	commits, err := p.Repo.ResolveRange(ctx, req.Revisions, p.Config.Base)
	if err != nil {
		return ProofReport{}, err
	}
	j, err := job.NewBuilder(s, p).ForRange(ctx, commits, req.Gates)
	if err != nil {
		return ProofReport{}, s.RedactError(err)
	}
	progress := req.Progress
	req.Progress = func(doing string) { progress(j.Secrets.Redact(doing)) }
	report, err := prove(ctx, j, commits, req)
	if err == nil {
		report, err = secret.RedactValue(j.Secrets, report)
	}
	if err != nil {
		return ProofReport{}, s.Home.WriteError(j.Secrets.RedactError(err))
	}
	return report, nil
}

func prove(ctx context.Context, j runner.Job, commits git.Range, req ProofRequest) (report ProofReport, err error) {
	report = ProofReport{Base: commits.Base, Head: commits.Head, Gates: []run.GateResult{}}
	// Tests that fail on both ends are not this change's concern, and its edits to the tests are what is to be measured.
	spec := j.Spec
	spec.AllowRed, spec.EditTests = true, true
	v := verify.Verifier{Store: j.Workspaces.Store, Base: commits.Base, Gates: spec.Gates, Tests: spec.Tests}
	if needed, err := proof.IsNeeded(ctx, v, commits.Head); err != nil || !needed {
		report.Proof = proof.NotNeeded()
		return report, err
	}

	if j.Workspaces.Sandbox, err = j.Sandbox(ctx); err != nil {
		return report, err
	}
	j.Workspaces.BeforeSetup = func(_ context.Context, setup run.SetupStarted) error {
		req.Progress("running setup: " + text.FirstLine(setup.Run, 100))
		return nil
	}
	lease, _, err := workspace.Acquire(ctx, j.Workspaces, j.Repo, spec)
	if err != nil {
		return report, err
	}
	defer lease.Release()
	if v, err = verify.New(ctx, j.Workspaces, lease, spec); err != nil {
		return report, err
	}
	req.Progress("running the gates on the base, " + commits.Base.Short())
	onBase, err := v.OnBase(ctx)
	if err != nil {
		return report, fmt.Errorf("on the base, %w", err)
	}
	req.Progress("running the gates on the change, " + commits.Head.Short())
	verified, err := v.OnChange(ctx, commits.Head, onBase)
	if err != nil {
		return report, err
	}
	report.Gates, report.Proof = verified.Gates, proof.GatesFail()
	if verify.Passed(verified.Gates) {
		prover := proof.Prover{Verifier: v, Time: cmp.Or(req.Time, spec.ProofTime), Progress: req.Progress}
		report.Proof, err = prover.Prove(ctx, commits.Head)
	}
	report.Notes = slices.Concat(report.Notes, describeGaps(verified.Gates), spec.Notes)
	return report, err
}

// describeGaps counts the tests that show nothing, although their gates pass.
func describeGaps(gates []run.GateResult) (notes []string) {
	failing := 0
	for _, gate := range gates {
		if gate.ToleratesFailures() {
			failing += len(gate.Tests.Failed)
		}
	}
	if failing > 0 {
		notes = append(notes, "The proof leaves out "+text.Count(failing, "test")+" failing both before and after.")
	}
	if missing := run.MissingTests(gates); missing != nil {
		notes = append(notes, "The change skips, renames or removes "+text.Count(len(missing), "test")+".")
	}
	return notes
}
