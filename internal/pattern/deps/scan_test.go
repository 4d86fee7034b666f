package deps

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"pawl/internal/disk"
	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/run"
	"pawl/internal/testenv"
	"pawl/internal/text"
)

func TestPrereleases(t *testing.T) {
	newFixture(t, `
		npm next-auth 4.24.0 latest
		npm next-auth 5.0.0-beta.25
		npm next-auth 5.0.0-beta.32
		npm next-auth 5.0.0-nightly.7
		npm zod 3.5.0
		npm zod 3.6.0
		npm zod 4.0.0-beta.7 latest
		npm ahead 1.0.0
		npm ahead 1.1.0 latest
		npm ahead 1.2.0
	`).expect(t, npmProject("next-auth 5.0.0-beta.25", "zod 3.5.0", "ahead 1.0.0"),
		"trap next-auth 5.0.0-beta.25: latest (4.24.0) is older than this prerelease…",
		"trap zod 3.5.0: latest (4.0.0-beta.7) is a prerelease…",
		"safe ahead 1.0.0 → 1.1.0 $ npm install ahead@1.1.0",
		"safe zod 3.5.0 → 3.6.0 $ npm install zod@3.6.0",
		"breaking next-auth 5.0.0-beta.25 → 5.0.0-beta.32: a prerelease promises no compatibility "+
			"$ npm install next-auth@5.0.0-beta.32")
}

func TestAnUnmaintainedPackageIsDeprecatedAndNotVulnerable(t *testing.T) {
	newFixture(t, `
		npm paste 1.0.0
		npm paste 1.0.1
		npm inner 1.0.0
		npm risky 1.0.0
		osv A-1 npm/paste informational=unmaintained
		osv A-2 npm/inner informational=unmaintained
		osv A-3 npm/risky informational=unsound
	`).expect(t, npmProject("paste 1.0.0", "inner 1.0.0 via:paste@^1", "risky 1.0.0"),
		"vulnerable risky 1.0.0 [A-3]…",
		"deprecated paste 1.0.0: it is unmaintained, according to A-1",
		"deprecated inner 1.0.0 through []: it is unmaintained, according to A-2",
		"safe paste 1.0.0 → 1.0.1 $ npm install paste@1.0.1")
}

func TestAnUpdateIsNeverADowngrade(t *testing.T) {
	version := rapid.StringMatching(`[0-2]\.[0-2]\.[0-2](-(beta|rc)\.[12])?`)
	attribute := rapid.SampledFrom([]string{"", "", "latest", "withdrawn=old"})
	f := newFixture(t, "")
	count := 0
	rapid.Check(t, func(rt *rapid.T) {
		count++
		name := fmt.Sprint("p", count)
		installed := version.Draw(rt, "installed")
		for _, v := range rapid.SliceOfN(version, 1, 8).Draw(rt, "published") {
			f.server.Publish(fmt.Sprintf("npm %s %s %s", name, v, attribute.Draw(rt, "attribute")))
		}
		f.server.Publish(fmt.Sprintf("osv A%d npm/%s fixed=%s", count, name, version.Draw(rt, "fixed")))
		for _, found := range f.sweep.scanFiles(t.Context(), npmProject(name+" "+installed).files()).Findings {
			const e = ecosystem.NPM
			switch to := found.Moves[0].To; {
			case to == "":
			case e.Compare(to, installed) <= 0:
				rt.Fatalf("a downgrade: %s", findingLine(found))
			case e.IsPrerelease(to) && !e.IsPrerelease(installed):
				rt.Fatalf("a move to a prerelease: %s", findingLine(found))
			case found.Script != "" && !e.IsCompatible(installed, to):
				rt.Fatalf("an unattended breaking update: %s", findingLine(found))
			}
		}
	})
}

func TestPeerRangesAndTheTogetherOption(t *testing.T) {
	f := newFixture(t, `
		npm react 18.3.1
		npm react 19.0.0
		npm react-dom 18.3.1 peer=react@^18.3.1
		npm react-dom 19.0.0 peer=react@^19
		npm three 0.139.2
		npm fiber 8.1.0
		npm typescript 5.9.0
		npm lint 1.0.0 peer=typescript@<5.5
		npm plugin 2.1.0 peer=lint@^2
		npm client 1.1.0
		npm server 1.2.0
	`)
	f.sweep.Options.Together = [][]string{{"three", "fiber"}, {"client", "server"}}
	f.expect(t, npmProject("react 18.2.0", "react-dom 18.2.0 peer:react@^18.2.0", "three 0.136.3", "fiber 8.0.0",
		"typescript 5.4.0", "lint 1.0.0 peer:typescript@<5.5", "plugin 2.0.0", "client 1.0.0", "server 1.0.0"),
		"trap client 1.0.0 → 1.1.0: it must move together with server, which has no update to match",
		"trap plugin 2.0.0 → 2.1.0: its peer range needs lint ^2, and 1.0.0 is installed",
		"trap server 1.0.0 → 1.2.0: it must move together with client…",
		"trap typescript 5.4.0 → 5.9.0: it would break the peer range of lint, which needs typescript <5.5",
		"safe react 18.2.0 → 18.3.1, react-dom 18.2.0 → 18.3.1: these must move together "+
			"$ npm install react@18.3.1 react-dom@18.3.1",
		"breaking fiber 8.0.0 → 8.1.0, three 0.136.3 → 0.139.2: a new 0.x minor version; these must move together "+
			"$ npm install fiber@8.1.0 three@0.139.2",
		"breaking react 18.2.0 → 19.0.0, react-dom 18.2.0 → 19.0.0: a new major version; these must move together "+
			"$ npm install react@19.0.0 react-dom@19.0.0")
}

func TestGoProxyInADirectory(t *testing.T) {
	dir, proxy := t.TempDir(), map[string]string{}
	for name, versions := range map[string]map[string]string{
		"a":    {"v1.0.0": "", "v1.1.0": "", "v1.2.0": "retract v1.2.0 // It eats data."},
		"b":    {"v1.0.0": "go 1.20", "v9.0.0+incompatible": ""},
		"b/v2": {"v2.0.0": ""},
		"b/v4": {"v4.1.0": ""},
		"c":    {"v1.0.0": "go 1.20", "v1.1.0": "go 1.21", "v1.2.0": "go 1.21", "v1.3.0": "go 1.24", "v1.4.0": "go 1.25"},
		"d":    {"v1.0.0": "", "v1.0.1": "retract [v1.0.0, v1.0.1] // Published by mistake."},
	} {
		for version, rest := range versions {
			at := "example.com/" + name + "/@v/"
			proxy[at+"list"] += version + "\n"
			proxy[at+version+".mod"] = "module example.com/" + name + "\n" + rest + "\n"
		}
	}
	testenv.Must(t, disk.WriteFiles(dir, proxy))
	f := newFixture(t, "go example.com/e v1.0.0 withdrawn=use+f")
	f.sweep.Settings.Shared["GOPROXY"] = "file://" + dir + "," + f.server.URL + "/go"
	const goMod = `module m
go 1.21
require example.com/a v1.0.0
require example.com/b v1.0.0
require example.com/c v1.0.0
require example.com/d v1.0.0
require example.com/e v1.0.0
`
	f.expect(t, repo{"go.mod": goMod},
		"deprecated example.com/d v1.0.0: retracted: Published by mistake.; there is no later release to move to",
		"deprecated example.com/e v1.0.0: deprecated: use f; there is no later release to move to",
		"safe example.com/a v1.0.0 → v1.1.0 $ go get example.com/a@v1.1.0",
		"safe example.com/c v1.0.0 → v1.2.0 $ go get example.com/c@v1.2.0",
		"breaking example.com/b v1.0.0 → example.com/b/v4 v4.1.0: a new major version, with a new import path "+
			"$ go get example.com/b/v4@v4.1.0",
		"breaking example.com/c v1.0.0 → v1.4.0: it raises the minimum Go to 1.25 $ go get example.com/c@v1.4.0")
}

func TestMinimumLanguageMinAgeAndIgnore(t *testing.T) {
	f := newFixture(t, `
		npm a 1.0.0 floor=>=14
		npm a 1.1.0 floor=>=18
		npm a 1.2.0 floor=>=22
		npm b 1.1.0 age=30
		npm b 1.2.0 age=2
		npm c 1.1.0 age=unknown
		npm d 1.1.0
		npm d 2.3.0
		npm @types/e 2.0.0
		osv A-1 npm/@types/e
		osv A-2 npm/d alias=CVE-2
		osv A-3 npm/f fixed=1.0.1
		npm f 1.0.1 age=1
	`)
	f.sweep.Options.MinAge = 7 * 24 * time.Hour
	f.sweep.Options.Ignore = []string{"d@2", "@types/*", "cve-2"}
	files := npmProject("a 1.0.0", "b 1.0.0", "c 1.0.0", "d 1.0.0", "@types/e 1.0.0", "f 1.0.0 under:a@^1")
	files["package.json"] = `{"engines": {"node": ">=18"}}`
	f.expect(t, files,
		"vulnerable f 1.0.0 → 1.0.1 [A-3] unknown through [a]: it is 1 day old, younger than min_age…",
		"trap b 1.0.0 → 1.2.0: it is 2 days old, younger than min_age, so wait until…",
		"trap c 1.0.0 → 1.1.0: the registry does not say how old it is…",
		"safe a 1.0.0 → 1.1.0 …", "safe b 1.0.0 → 1.1.0 …", "safe d 1.0.0 → 1.1.0 …",
		"breaking a 1.0.0 → 1.2.0: it raises the minimum Node to 22.0 …")
}

const advisories = `
	npm top 1.0.0
	npm merge 1.0.1
	npm merge 1.2.0
	npm merge 1.3.0
	npm qs 6.5.3
	npm last 1.1.0
	npm last 1.2.0
	npm never 1.0.0
	osv GHSA-1 npm/merge fixed=1.0.1 severity=MODERATE alias=CVE-1
	osv MAL-1 npm/merge fixed=1.0.1 alias=CVE-1
	osv GHSA-2 npm/merge fixed=1.2.0 cvss=CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H
	osv GHSA-3 npm/merge introduced=1.3.0
	osv GHSA-4 npm/top severity=CRITICAL withdrawn
	osv GHSA-5 npm/qs fixed=6.5.3 severity=LOW
	osv GHSA-6 npm/last last=1.1.0
	osv GHSA-7 npm/never severity=HIGH
	go example.com/direct v1.0.0 mod=require+example.com/middle+v1.0.0
	go example.com/middle v1.0.0 mod=require+example.com/deep+v1.0.0
	go example.com/deep v1.0.1 mod=retract+v1.0.1
	go example.com/deep v1.0.2 mod=retract+v1.0.1
	osv GO-1 Go/example.com/deep fixed=1.0.1 severity=LOW
	osv GO-2 Go/stdlib fixed=1.22.3 severity=LOW
	osv GO-3 Go/stdlib fixed=1.21.5
`

func TestAdvisories(t *testing.T) {
	f := newFixture(t, advisories)
	dir := t.TempDir()
	for line := range strings.Lines(advisories) {
		if words := strings.Fields(line); len(words) > 0 && words[0] == "osv" {
			record := append([]byte("\ufeff"), f.server.Record(words[1])...)
			testenv.Must(t, os.WriteFile(filepath.Join(dir, words[1]+".JSON"), record, 0o600))
		}
	}
	files := npmProject("top 1.0.0", "merge 1.0.0 under:top@^1", "qs 6.5.2 under:top@6.5.2", "last 1.1.0", "never 1.0.0")
	files["api/go.mod"] = `module m
go 1.21
require example.com/direct v1.0.0
require example.com/middle v1.0.0 // indirect
require example.com/deep v1.0.0 // indirect
`
	for _, source := range []string{f.sweep.Options.OSV, dir} {
		f.sweep.Options.OSV = source
		f.expect(t, files,
			"vulnerable merge 1.0.0 → 1.2.0 [GHSA-2] critical [GHSA-1 MAL-1 CVE-1] medium through [top] "+
				"$ npm update merge",
			"vulnerable never 1.0.0 [GHSA-7] high: no fixing version is known for GHSA-7",
			"vulnerable last 1.1.0 → 1.2.0 [GHSA-6] unknown $ npm install last@1.2.0",
			"vulnerable example.com/deep v1.0.0 → v1.0.2 [GO-1] low through [example.com/direct] "+
				"$ (cd api && go get example.com/deep@v1.0.2)",
			"vulnerable qs 6.5.2 → 6.5.3 [GHSA-5] low through [top]: what brings it in does not allow…"+
				"$ npm pkg set 'overrides[qs@6.5.2]=6.5.3' && npm update qs",
			"vulnerable stdlib go1.21 → go1.22.3 [GO-2] low…$ (cd api && go get toolchain@go1.22.3)")
	}
}

func TestAnUpdateIntroducesNoVulnerability(t *testing.T) {
	f := newFixture(t, `
		npm a 1.0.1
		npm a 1.0.2
		npm a 1.0.3
		osv A-1 npm/a fixed=1.0.1
		osv A-2 npm/a introduced=1.0.1 fixed=1.0.2
		npm b 1.1.0
		osv B-1 npm/b introduced=1.1.0
		npm react 18.3.1
		npm react-dom 18.3.1 peer=react@^18.3.1
		osv R-1 npm/react-dom fixed=18.3.1
	`)
	f.sweep.Options.Ignore = []string{"a@1.0.2"}
	f.expect(t, npmProject("a 1.0.0", "b 1.0.0", "react 18.2.0", "react-dom 18.2.0"),
		"vulnerable a 1.0.0 → 1.0.3 [A-1] unknown $ npm install a@1.0.3",
		"vulnerable react-dom 18.2.0 → 18.3.1 [R-1] unknown: alone, its peer range needs…"+
			"$ npm install react@18.3.1 react-dom@18.3.1",
		"trap b 1.0.0 → 1.1.0: it would bring in B-1",
		"safe react 18.2.0 → 18.3.1, react-dom…")
}

func TestCheckUpdate(t *testing.T) {
	goMod := func(a, b string) repo {
		return repo{"go.mod": "module m\nrequire (\nexample.com/a " + a + "\nexample.com/b " + b + "\n)"}
	}
	goUpdate := finding{File: "go.mod", Moves: []move{{Name: "example.com/a", From: "v1.0.0", To: "v1.1.0"}}}
	npmUpdate := finding{File: "package-lock.json", Moves: []move{{Name: "stdlib", From: "1.0.0", To: "1.1.0"}}}
	before := goMod("v1.0.0", "v1.5.0")
	for name, c := range map[string]struct {
		finding       finding
		before, after repo
		want          string
	}{
		"as asked":    {goUpdate, before, goMod("v1.1.0", "v1.5.0"), "<nil>"},
		"a downgrade": {goUpdate, before, goMod("v1.1.0", "v1.4.0"), "downgrade example.com/b to v1.4.0"},
		"no change":   {goUpdate, before, before, "did not move"},
		// Only in Go is this the name of the standard library.
		"a package named stdlib": {npmUpdate, npmProject("stdlib 1.0.0"), npmProject("stdlib 1.1.0"), "<nil>"},
	} {
		err := Pattern{}.checkUpdate(c.finding, c.before.files(), c.after.files())
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

// If these values changed, every loop would pay again for findings that it has already handled.
func TestKeysAndDigestsAreStable(t *testing.T) {
	f := newFixture(t, "npm a 1.0.1\nnpm b 2.0.0\nosv A-1 npm/a fixed=1.0.1 severity=HIGH")
	found, err := f.sweep.Scan(t.Context(), newEnv(t, npmProject("a 1.0.0", "b 1.0.0")))
	testenv.Must(t, err)
	keys := []string{"vulnerable package-lock.json a 1.0.0→1.0.1 A-1:high", "breaking package-lock.json b 1.0.0→2.0.0"}
	if !slices.Equal(found.Keys, keys) || found.Digest != text.Digest(keys...) {
		t.Errorf("got the keys %q and the digest %s", found.Keys, found.Digest)
	}
	if want := text.Digest("", "a 1.0.0 → 1.0.1 in package-lock.json"); found.WorkItem.Digest != want {
		t.Errorf("the work item's digest is %s, want %s", found.WorkItem.Digest, want)
	}
}

func TestASourceThatCannotBeReadIsNeverTreatedAsNoWork(t *testing.T) {
	const published = "npm a 1.0.0\ngo example.com/a v1.0.0\npypi a 1.0.0\ncargo a 1.0.0\nmaven g:a 1\nosv X npm/other"
	files := npmProject("a 1.0.0")
	files["go.mod"] = "module m\nrequire example.com/a v1.0.0"
	files["requirements.txt"] = "a==1.0.0"
	files["Cargo.lock"] = cargoLock
	files["pom.xml"] = pom("", "g:a:1")
	f := newFixture(t, published)
	if found, err := f.sweep.Scan(t.Context(), testEnv{files: files}); found.HasWork || err != nil {
		t.Fatalf("a clean project gave %v, %v", found, err)
	}

	sources := map[string]string{
		"/npm": "npm", "/go": "Go", "/pypi": "PyPI", "/cargo": "crates.io", "/maven": "Maven", "/osv": "OSV",
	}
	for prefix, source := range sources {
		for status, body := range map[int]string{200: `{"error": "try later"}`, 401: "", 404: "", 503: ""} {
			t.Run(fmt.Sprint(source, status), func(t *testing.T) {
				t.Parallel()
				f := newFixture(t, published)
				f.server.Fail(prefix, status, body)
				f.expectScanError(t, files, source)
			})
		}
	}
	const lockfiles = "go.mod package-lock.json pnpm-lock.yaml yarn.lock uv.lock poetry.lock requirements.txt " +
		"Cargo.lock pom.xml build.gradle build.gradle.kts gradle/libs.versions.toml gradle.lockfile package.json Cargo.toml"
	for name := range strings.FieldsSeq(lockfiles) {
		for _, content := range []string{"{ not this", "<<<<<<< HEAD\n"} {
			f.expectScanError(t, repo{"x/" + name: content}, "x/"+name)
		}
	}
	f.expectScanError(t, repo{"package.json": `{"dependencies": {"a": "^1"}}`}, "no lockfile")
	f.expectScanError(t, repo{"requirements.txt": "a>=1"}, "pins no version")
	f.sweep.Root = t.TempDir()
	for _, dir := range []string{".", "missing"} {
		f.sweep.Options.OSV = dir
		f.expectScanError(t, files, "the advisories in "+dir)
	}
}

// expectScanError checks that a scan fails, and that its report has the wanted text above the summary.
func (f *fixture) expectScanError(t *testing.T, files repo, want string) {
	t.Helper()
	found, err := f.sweep.Scan(t.Context(), testEnv{files: files})
	stop, ok := errors.AsType[*run.StopError](err)
	top, _, _ := strings.Cut(found.Report, "Nothing else")
	if !ok || stop.Ending != run.ErrorScan || !strings.Contains(top, want) {
		t.Errorf("got %v, and the report:\n%s", err, found.Report)
	}
}

func TestAMatchCountsEvenIfItsRecordCannotBeRead(t *testing.T) {
	f := newFixture(t, "npm a 1.0.1\nosv A npm/a fixed=2.0.0")
	f.server.Fail("/osv/v1/vulns", 403, "")
	f.expect(t, npmProject("a 1.0.0"),
		"unread the advisories of OSV…",
		"vulnerable a 1.0.0 [A] unknown: no fixing version is known for A",
		"safe a 1.0.0 → 1.0.1…")
}

func BenchmarkScan(b *testing.B) {
	for _, n := range []int{500, 5000} {
		// Every tenth package is direct, and every fiftieth is vulnerable.
		var published strings.Builder
		packages := make([]string, n)
		for i := range packages {
			packages[i] = fmt.Sprintf("p%d 1.0.0", i)
			if i%10 != 0 {
				packages[i] += fmt.Sprintf(" under:p%d@^1", i-1)
			}
			fmt.Fprintf(&published, "npm p%[1]d 1.1.0\nnpm p%[1]d 2.0.0\n", i)
			if i%50 == 7 {
				fmt.Fprintf(&published, "osv A%[1]d npm/p%[1]d fixed=1.1.0\n", i)
			}
		}
		f := newFixture(b, published.String())
		env := testEnv{files: npmProject(packages...)}
		b.Run(fmt.Sprint(n, " packages"), func(b *testing.B) {
			for b.Loop() {
				if found, err := f.sweep.Scan(b.Context(), env); err != nil || len(found.Keys) != n/5+n/50 {
					b.Fatal(len(found.Keys), err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*n), "µs/package")
		})
	}
}

func TestAFixThatAParentRulesOutIsForcedEvenIfTheLockfileHasNoRanges(t *testing.T) {
	f := newFixture(t, "npm top 1.0.0 dep=deep@1.0.0\nnpm deep 1.0.0\nnpm deep 1.0.1\nosv A npm/deep fixed=1.0.1")
	f.expect(t, repo{
		"package.json": `{"packageManager": "pnpm@10.0.0"}`,
		"pnpm-lock.yaml": "lockfileVersion: '9.0'\nimporters: {.: {dependencies: {top: {version: 1.0.0}}}}\n" +
			"snapshots: {top@1.0.0: {dependencies: {deep: 1.0.0}}}",
	}, "vulnerable deep …does not allow that version…$ npm pkg set 'pnpm.overrides[deep@1.0.0]=1.0.1' && pnpm install")
}
