package git_test

import (
	"testing"

	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

func TestIsUpdateOf(t *testing.T) {
	const (
		merge, rebase = "git merge -q --no-edit main", "git rebase -q main"
		edit          = "; echo ' ' >> ours; git commit -qam edit"
		add           = "; touch new; git add new; git commit -qm new"
	)
	for name, c := range map[string]struct {
		script, landed string
		want           bool
	}{
		"merged in":                      {script: merge, want: true},
		"rebased":                        {script: rebase, want: true},
		"merged in, then landed":         {script: merge, landed: "--no-ff", want: true},
		"merged in, then fast-forwarded": {script: merge, landed: "--ff-only", want: true},
		"rebased, then fast-forwarded":   {script: rebase, landed: "--ff-only", want: true},
		"added to, then fast-forwarded":  {script: rebase + add, landed: "--ff-only"},
		"edited":                         {script: "true" + edit},
		"reworded":                       {script: "git commit -q --amend -m other"},
		"merged in and edited":           {script: merge + edit},
		"edited, then landed":            {script: merge + edit, landed: "--no-ff"},
		"edited, then fast-forwarded":    {script: rebase + edit, landed: "--ff-only"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, dir := t.Context(), testenv.Repo(t, map[string]string{"ours": "1\n", "theirs": "1\n"})
			earlier := testenv.Sh(t, dir, "git checkout -qb pull; echo 2 > ours; git commit -qam ours; git rev-parse HEAD")
			testenv.Sh(t, dir, "git checkout -q main; echo 2 > theirs; git commit -qam theirs; git checkout -q pull; "+c.script)
			if c.landed != "" {
				testenv.Sh(t, dir, "git checkout -q main; git merge -q --no-edit "+c.landed+" pull")
			}
			repo, err := git.Open(ctx, dir, testenv.Env())
			testenv.Must(t, err)
			store := git.OpenStore(testenv.Dir(t, nil) + "/store")
			head, _ := repo.Resolve(ctx, "pull")
			target, _ := repo.Resolve(ctx, "main")
			for _, commit := range []run.Commit{run.Commit(earlier), head, target} {
				testenv.Must(t, store.Import(ctx, repo, commit))
			}
			if got := store.IsUpdateOf(ctx, head, run.Commit(earlier), target); got != c.want {
				t.Errorf("got %t", got)
			}
		})
	}
}
