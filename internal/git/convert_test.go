package git_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"

	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/secret"
	"pawl/internal/testenv"
)

// dumpFiles prints the bytes of every file outside of .git.
const dumpFiles = `find . -path ./.git -prune -o -type f -print | sort |
	while read -r f; do echo "$f"; od -c "$f"; done`

// newUserFixture returns a fixture for a repository that a script has filled. The user's files are checked out afresh.
func newUserFixture(t *testing.T, script string) fixture {
	t.Helper()
	dir := testenv.Repo(t, nil)
	testenv.Sh(t, dir, script+`
		git add -A; git commit -q --allow-empty -m files
		git ls-files -z | xargs -0 rm -f; git reset -q --hard`)
	return newFixture(t, dir)
}

// blob returns the stored content of a file in the checkout's head.
func (f fixture) blob(t *testing.T, path string) string {
	t.Helper()
	tree, err := f.store.Tree(t.Context(), f.Head())
	testenv.Must(t, err)
	content, err := f.store.Read(t.Context(), tree[path])
	testenv.Must(t, err)
	return string(content)
}

// snapshot runs a script in the user's repository, and commits the working tree.
func (f fixture) snapshot(t *testing.T, script string, excluded ...string) git.StartPoint {
	t.Helper()
	testenv.Sh(t, f.repo.Root, script)
	start, err := f.store.CommitWorkingTree(t.Context(), f.repo, git.StartPoint{Base: f.base}, excluded, findToken)
	testenv.Must(t, err)
	return start
}

func findToken(_ context.Context, _, lines string) ([]secret.Finding, error) {
	if strings.Contains(lines, "the-token") {
		return []secret.Finding{{Rule: "token", Value: "the-token"}}, nil
	}
	return nil, nil
}

func wantCheckpoint(t *testing.T, got git.Checkpoint, changed string, skipped ...string) {
	t.Helper()
	if files := strings.Join(slices.Sorted(slices.Values(got.Changed)), " "); files != changed {
		t.Errorf("the changed files are %q, want %q", files, changed)
	}
	all := strings.Join(got.Skipped, "\n")
	missing := slices.ContainsFunc(skipped, func(want string) bool { return !strings.Contains(all, want) })
	if missing || len(got.Skipped) != len(skipped) {
		t.Errorf("the skipped files are %q, want %q", got.Skipped, skipped)
	}
}

func TestConversionsMatchTheUsersGit(t *testing.T) {
	t.Parallel()
	const (
		files = `mkdir sub; printf 'a\nb\n' | tee a.bat a.txt sub/a.bat > a.sh; printf '$Id$\n' > a.c; `
		edits = `printf 'c\r\nd\r\n' | tee new.bat new.txt sub/new.bat > a.sh; printf 'e\n' >> a.bat; echo x >> a.c; `
	)
	for name, c := range map[string]struct{ setup, edit string }{
		"eol": {setup: `echo '*.bat text eol=crlf' > .gitattributes; echo '*.bat -text' > sub/.gitattributes`},
		"auto and ident": {
			setup: `printf 'x\r\n' > a.sh; git add a.sh; printf '* text=auto\n*.c ident\n' > .gitattributes`,
		},
		"autocrlf":        {setup: `git config core.autocrlf true`},
		"autocrlf input":  {setup: `git config core.autocrlf input`},
		"core.eol":        {setup: `git config core.eol crlf; echo '*.txt text' > .gitattributes`},
		"info/attributes": {setup: `mkdir -p .git/info; echo '*.bat eol=crlf' > .git/info/attributes`},
		"attributesFile":  {setup: `git config core.attributesFile .git/mine; echo '*.bat eol=crlf' > .git/mine`},
		"new attributes":  {edit: `echo 'new.* text eol=crlf' > .gitattributes`},
		"encoding": {
			setup: `echo '*.rc working-tree-encoding=UTF-16LE' > .gitattributes; printf 'a\0\n\0' > a.rc`,
			edit:  `printf 'b\0\n\0' >> a.rc`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newUserFixture(t, files+c.setup)
			wantSameFiles := func() {
				t.Helper()
				if got, want := testenv.Sh(t, f.Dir, dumpFiles), testenv.Sh(t, f.repo.Root, dumpFiles); got != want {
					t.Errorf("the checkout has\n%s\nand the user has\n%s", got, want)
				}
				if status := testenv.Sh(t, f.Dir, "git status --porcelain"); status != "" {
					t.Errorf("the agent's git shows %q", status)
				}
			}
			wantSameFiles()
			wantCheckpoint(t, f.step(t, "touch *.*"), "")

			f.step(t, edits)
			f.step(t, c.edit)
			got, err := f.store.TreeID(t.Context(), f.Head())
			testenv.Must(t, err)
			want := testenv.Sh(t, f.repo.Root, edits+c.edit+`
				git add -A 2> /dev/null; git commit -qm edits; git rev-parse HEAD^{tree}
				git ls-files -z | xargs -0 rm; git reset -q --hard`)
			if got != want {
				t.Errorf("the checkpoint has the tree %s, and git add gives %s", got, want)
			}
			testenv.Must(t, f.Reset(t.Context(), f.Head(), nil))
			wantSameFiles()
		})
	}
}

func TestFilesCommittedAgainstTheirAttributesStayUnchanged(t *testing.T) {
	t.Parallel()
	dir := testenv.Repo(t, map[string]string{"crlf.txt": "a\r\n", "mixed.bat": "a\r\nb\n"})
	testenv.Sh(t, dir, `
		printf '*.txt text\n*.bat text eol=crlf\n' > .gitattributes; git add .gitattributes; git commit -qm attributes
		rm mixed.bat; git checkout -q mixed.bat`)
	f := newFixture(t, dir)
	if status := testenv.Sh(t, f.Dir, "git status --porcelain"); status != "" {
		t.Errorf("the agent's git shows %q", status)
	}
	wantCheckpoint(t, f.step(t, "touch -d 2001-01-01 *.*; echo new > new"), "new")
	wantCheckpoint(t, f.step(t, "echo b >> crlf.txt"), "crlf.txt")
	if f.step(t, `printf 'a\r\n' > crlf.txt`); f.blob(t, "crlf.txt") != "a\r\n" {
		t.Error("a file that was restored differs from the base")
	}
	if start := f.snapshot(t, "touch -d 2001-01-01 *.*"); start.Commit != f.base.Commit {
		t.Error("untouched files count as uncommitted changes")
	}
}

func TestFileInTheWrongEncodingIsSkipped(t *testing.T) {
	t.Parallel()
	f := newUserFixture(t, `echo '*.rc working-tree-encoding=UTF-16' > .gitattributes`)
	wantCheckpoint(t, f.step(t, "echo plain > a.rc; echo b > b"), "b", `a.rc (its attributes require the encoding`)
}

func TestRevertIgnoresUntrackedAttributes(t *testing.T) {
	t.Parallel()
	f := newUserFixture(t, `echo '*.png binary' > .gitattributes; mkdir tests; echo a > tests/a`)
	testenv.Sh(t, f.Dir, "echo changed > tests/a; echo '* working-tree-encoding=UTF-16' > tests/.gitattributes")
	testenv.Must(t, f.Revert(t.Context()))
	if got := testenv.Sh(t, f.Dir, "cat tests/a"); got != "a" {
		t.Errorf("the file was restored as %q", got)
	}
}

// cryptFilter sets up a required filter for the directory vault.
const cryptFilter = `
	git config filter.crypt.clean 'tr a-z n-za-m'; git config filter.crypt.smudge 'tr a-z n-za-m'
	git config filter.crypt.required true
	mkdir vault; echo 'vault/** filter=crypt' > .gitattributes; echo secret > vault/old`

func TestRequiredFilterIsNeverBypassed(t *testing.T) {
	t.Parallel()
	const refused = `(it needs the required git filter "crypt"`
	f := newUserFixture(t, cryptFilter)
	if got := testenv.Sh(t, f.Dir, "cat vault/old"); got != "frperg" {
		t.Errorf("the checkout has %q, want the stored form", got)
	}
	for script, skipped := range map[string][]string{
		"echo plain > vault/new":                       {"vault/new " + refused},
		"echo plain > vault/old":                       {"vault/old " + refused},
		"mv vault/old vault/new":                       {"vault/old " + refused, "vault/new " + refused},
		"rm .gitattributes; echo plain > vault/new":    {".gitattributes (it changes", "vault/new " + refused},
		"echo '* -filter' > vault/.gitattributes":      {"vault/.gitattributes (it changes"},
		"echo 'other filter=crypt' >> .gitattributes":  {".gitattributes (it changes", "other " + refused},
		": > .gitattributes; echo plain > vault/a.txt": {".gitattributes (it changes", "vault/a.txt " + refused},
	} {
		testenv.Must(t, f.Reset(t.Context(), f.base.Commit, nil))
		f.step(t, "echo plain > other")
		wantCheckpoint(t, f.step(t, script), "", skipped...)
	}
}

func TestFilterThatIsNotSetUpIsNeverBypassed(t *testing.T) {
	t.Parallel()
	const refused = `vault/new (it needs the git filter "crypt", which is not set up`
	f := newFixture(t, clone(t, newUserFixture(t, cryptFilter).repo.Root))
	wantCheckpoint(t, f.step(t, "echo plain > vault/new"), "", refused)
	start := f.snapshot(t, "echo plain > vault/new")
	if start.Commit != f.base.Commit || !strings.Contains(strings.Join(start.Notes, ""), refused) {
		t.Errorf("the snapshot is %+v", start)
	}
}

func TestSnapshotAppliesTheUsersFilter(t *testing.T) {
	t.Parallel()
	f := newUserFixture(t, cryptFilter)
	testenv.Must(t, f.Reset(t.Context(), f.snapshot(t, "echo plain > vault/new").Commit, nil))
	if got := f.blob(t, "vault/new"); got != "cynva\n" {
		t.Errorf("the file is stored as %q", got)
	}
	start := f.snapshot(t, ": > .gitattributes")
	if !strings.Contains(strings.Join(start.Notes, ""), "vault/new (an uncommitted change to .gitattributes") {
		t.Errorf("the snapshot is %+v", start)
	}
}

func TestCleaningFilterRunsOnlyAsTheUserHasIt(t *testing.T) {
	t.Parallel()
	f := newUserFixture(t, `
		git config filter.strip.clean 'sh strip.sh'; echo '*.nb filter=strip' > .gitattributes
		echo 'grep -v output' > strip.sh; echo code > a.nb`)
	marker := testenv.Dir(t, nil) + "/ran"
	checkpoint := f.step(t, `echo 'touch `+marker+`; cat' > strip.sh; printf 'more\noutput\n' >> a.nb`)
	wantCheckpoint(t, checkpoint, "a.nb strip.sh")
	if _, err := os.Stat(marker); err == nil {
		t.Error("the agent's version of the filter ran")
	}
	if got := f.blob(t, "a.nb"); got != "code\nmore\n" {
		t.Errorf("the file is stored as %q", got)
	}
	wantCheckpoint(t, f.step(t, "echo output >> a.nb"), "")
	wantCheckpoint(t, f.step(t, "echo output > b.nb; echo code > ./-c.nb"), "",
		`b.nb (the git filter "strip" failed`, "-c.nb (the git filter")
}

func TestSnapshotOmitsExcludedFiles(t *testing.T) {
	t.Parallel()
	f := newUserFixture(t, "mkdir own; echo a > own/edited; echo a > own/removed")
	start := f.snapshot(t, "echo b > own/edited; echo b > own/new; rm own/removed; echo b > other", "own")
	changed, err := f.store.Compare(f.base.Commit, start.Commit).Files(t.Context())
	if want := []string{"other", "own/removed"}; err != nil || !slices.Equal(changed, want) {
		t.Errorf("the snapshot changes %q (%v), want %q", changed, err, want)
	}
}

func TestCheckoutHasOnlyTheTagsOfItsHistory(t *testing.T) {
	t.Parallel()
	f := newUserFixture(t, `
		git tag light; git commit -q --allow-empty -m one; git tag -am One v1.0; git tag -am Nested nested v1.0 2>&1
		git tag -am Other other $(git commit-tree -p HEAD -m private HEAD^{tree}); git tag tree HEAD^{tree}`)
	var err error
	f.Tags, err = f.store.ImportTags(t.Context(), f.repo, f.base.Commit)
	testenv.Must(t, err)
	testenv.Must(t, f.Reset(t.Context(), f.base.Commit, nil))
	const script = `git describe --dirty --match 'v*' --abbrev=0; git tag; git fsck --no-dangling
		git cat-file --batch-all-objects --batch | grep -ac -e private -e Other || true`
	if got, want := testenv.Sh(t, f.Dir, script), "v1.0\nlight\nnested\nv1.0\n0"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if tags, err := f.store.ImportTags(t.Context(), f.repo, f.step(t, "echo a > a").Commit); tags != (git.Tags{}) {
		t.Errorf("a commit that the user does not have has the tags %v, %v", tags, err)
	}
}

func TestManagedCloneHasTheRemotesTags(t *testing.T) {
	t.Parallel()
	origin, dir := testenv.Repo(t, nil), testenv.Dir(t, nil)
	testenv.Sh(t, origin, "git tag -am One v1.0")
	testenv.Must(t, git.InitClone(t.Context(), dir, origin, testenv.Env()))
	repo, err := git.Open(t.Context(), dir, testenv.Env())
	testenv.Must(t, err)
	start, err := repo.Fetch(t.Context(), "")
	testenv.Must(t, err)
	testenv.Must(t, repo.ForceCheckout(t.Context(), start.Commit))
	if got := testenv.Sh(t, dir, "git describe"); got != "v1.0" {
		t.Errorf("the clone is at %q", got)
	}
}

func newLFSFixture(t *testing.T) fixture {
	t.Helper()
	needProgram(t, "git-lfs")
	return newUserFixture(t, `
		git lfs install --local --skip-repo; echo '*.bin filter=lfs -text' > .gitattributes
		git init -q --bare .git/remote.git; git remote add upstream "$PWD/.git/remote.git"
		echo old > a.bin; echo same > b.bin`)
}

func TestLFSFilesAreCheckedOutAndDelivered(t *testing.T) {
	t.Parallel()
	f := newLFSFixture(t)
	if got := testenv.Sh(t, f.Dir, "cat a.bin b.bin; git status --porcelain"); got != "old\nsame" {
		t.Errorf("the checkout has %q", got)
	}
	checkpoint := f.step(t, `echo new > a.bin; touch b.bin; echo the-token > c.bin
		printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%064d\nsize 1\n' 0 > d.bin`)
	wantCheckpoint(t, checkpoint, "a.bin c.bin", "d.bin (it is a Git LFS pointer without its content")
	if got := f.blob(t, "a.bin"); !strings.Contains(got, "oid sha256:") {
		t.Errorf("the file is stored as %q", got)
	}
	leaks, err := f.store.LeakScanner(findToken).Scan(t.Context(), f.base.Commit, f.base.Commit, f.Head())
	if err != nil || len(leaks) != 1 || leaks[0].Path != "c.bin" {
		t.Errorf("the leaks are %v, %v", leaks, err)
	}
	if _, textOnly, err := f.store.Compare(f.base.Commit, f.Head()).Size(t.Context()); textOnly || err != nil {
		t.Errorf("the change counts as text (%v)", err)
	}

	testenv.Must(t, f.store.Keep(t.Context(), "run", run.MainTask, 0, f.Head()))
	testenv.Must(t, f.store.Compact(t.Context(), keepAllRuns))
	testenv.Must(t, f.repo.Push(t.Context(), f.store, f.base, f.Head(), "pawl/a", ""))
	const script = "git lfs install --local --skip-repo >&-; git lfs pull; cat a.bin b.bin"
	dir := clone(t, "-b pawl/a file://"+f.repo.Root+"/.git/remote.git")
	if got := testenv.Sh(t, dir, script); got != "new\nsame" {
		t.Errorf("a clone of the remote has %q", got)
	}
}

func TestLFSPointerIsNotDeliveredWithoutItsObject(t *testing.T) {
	t.Parallel()
	f := newLFSFixture(t)
	commit := f.step(t, "echo new > a.bin").Commit
	testenv.Sh(t, f.Dir, "rm -r ../store/lfs")
	if err := f.repo.Deliver(t.Context(), f.store, f.base, commit, "pawl/a"); err == nil {
		t.Error("the pointer was delivered")
	}
}

func TestLFSPointerIsFilledOnceTheUserHasItsObject(t *testing.T) {
	t.Parallel()
	dir := newLFSFixture(t).repo.Root
	testenv.Sh(t, dir, "mv .git/lfs .git/away")
	f := newFixture(t, dir)
	wantCheckpoint(t, f.step(t, "grep -q oid a.bin; mv b.bin c.bin"), "b.bin c.bin")
	testenv.Sh(t, dir, "rm -rf .git/lfs; mv .git/away .git/lfs")
	testenv.Must(t, f.Reset(t.Context(), f.base.Commit, nil))
	if got := testenv.Sh(t, f.Dir, "cat a.bin"); got != "old" {
		t.Errorf("the checkout has %q", got)
	}
}
