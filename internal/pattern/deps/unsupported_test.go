package deps

import (
	"strings"
	"testing"

	"pawl/internal/pattern/deps/lockfile"
	"pawl/internal/testenv"
)

func TestAnUnsupportedManifestIsNeverNoWork(t *testing.T) {
	const manifests = "Gemfile composer.json mix.exs web/App.csproj Package.swift conanfile.txt vcpkg.json build.sbt " +
		"pubspec.yaml setup.py requirements.in"
	for name := range strings.FieldsSeq(manifests) {
		f := newFixture(t, "npm a 1.0.0")
		files := repo{name: "setup(install_requires=['a'])"}
		f.expectScanError(t, files, name)
		if lockfile.CanRead(files.files()) {
			t.Errorf("%s counts as readable", name)
		}
		files["package-lock.json"] = npmProject("a 1.0.0")["package-lock.json"]
		f.expectScanError(t, files, name)
		f.sweep.Options.Exclude = []string{name}
		f.expect(t, files)
	}
}

func TestExamplesAndLockedManifestsAreNoFailure(t *testing.T) {
	newFixture(t, "pypi a 1").expect(t, repo{
		"examples/rails/Gemfile":           "",
		"test/fixtures/App.csproj":         "",
		"src/test/resources/a/pom.xml":     "<broken",
		"vendor/a/composer.json":           "",
		"lib/setup.py":                     "setup(install_requires=[])",
		"app/setup.py":                     "setup(install_requires=['a'])",
		"app/requirements/requirements.in": "a",
		"app/requirements/base.txt":        "a==1",
	})
}

// An unchanged digest is what keeps a loop from calling the model again.
func TestAStandingNoticeDoesNotChangeTheDigest(t *testing.T) {
	f := newFixture(t, "npm a 2.0.0")
	files := npmProject("a 1.0.0")
	files["Gemfile"], files["a/A.csproj"], files["b/B.csproj"] = "gem 'a'", "", ""
	first, err := f.sweep.Scan(t.Context(), newEnv(t, files))
	testenv.Must(t, err)
	files["Gemfile"] = "gem 'b'"
	second, err := f.sweep.Scan(t.Context(), newEnv(t, files))
	testenv.Must(t, err)
	if first.Digest == "" || first.Digest != second.Digest {
		t.Errorf("the digests are %q and %q", first.Digest, second.Digest)
	}
	if !strings.Contains(first.Report, "- a/A.csproj, b/B.csproj: the sweep does not read the dependencies of NuGet") {
		t.Errorf("the report is:\n%s", first.Report)
	}
}

func TestExamplesAreNeverLeftOutSilently(t *testing.T) {
	f := newFixture(t, "")
	found, err := f.sweep.Scan(t.Context(), testEnv{files: repo{"examples/pom.xml": "", "samples/Gemfile": ""}})
	if err != nil || !strings.Contains(found.Text, "examples/pom.xml, samples/Gemfile") {
		t.Errorf("got %q, %v", found.Text, err)
	}
	f.expectScanError(t, repo{"examples/package-lock.json": "{"}, "examples/package-lock.json")
}
