package doctor

import (
	"maps"
	"testing"

	"pawl/internal/home"
	"pawl/internal/testenv"
)

func TestGitVersions(t *testing.T) {
	statuses := map[string]Status{"": Failure, "2.30.9": Failure, "2.31": Warning, "2.36.0": OK, "3.0": OK}
	for version, want := range statuses {
		report := &Report{}
		checkGitVersion(report, version)
		if got := report.Checks[0].Status; got != want || report.OK != (want != Failure) {
			t.Errorf("%q: got %+v, want %s", version, report, want)
		}
	}
}

func TestCheckReportsEachLoop(t *testing.T) {
	dir := testenv.Repo(t, map[string]string{
		".pawl/config.yaml":     "protect: [missing/**]\n",
		".pawl/loops/valid.md":  "---\npattern: todos\nlevel: L1\nbudget: {run: 1}\n---\nSort them.\n",
		".pawl/loops/broken.md": "---\nno_such_key: 1\n---\n",
	})
	pawlHome := testenv.Dir(t, nil)
	session, err := home.NewSession(dir, append(testenv.Env(), "HOME="+pawlHome, "PAWL_HOME="+pawlHome), nil)
	testenv.Must(t, err)
	defer session.Close()
	report, err := Check(t.Context(), session)
	testenv.Must(t, err)

	got := map[string]Status{}
	for _, result := range report.Checks {
		got[result.Name] = result.Status
	}
	want := map[string]Status{
		"configuration": OK,
		"model":         Warning,
		"setup":         OK,
		"gates":         Warning,
		"protect":       Warning,
		"loop broken":   Failure,
		"loop valid":    OK,
	}
	if report.OK || !maps.Equal(got, want) {
		t.Errorf("got %+v, want the statuses %v", report, want)
	}
}
