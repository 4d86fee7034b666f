package deps

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"pawl/internal/disk"
	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/run"
)

func TestPrereleases(t *testing.T) {
	newBench(t, `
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
		"breaking next-auth 5.0.0-beta.25 → 5.0.0-beta.32: a prerelease promises no compatibility $ npm install next-auth@5.0.0-beta.32")
}

func TestNeverADowngrade(t *testing.T) {
	version := rapid.StringMatching(`[0-2]\.[0-2]\.[0-2](-(beta|rc)\.[12])?`)
	b, n := newBench(t, ""), 0
	rapid.Check(t, func(rt *rapid.T) {
		n++
		installed, name := version.Draw(rt, "installed"), fmt.Sprint("p", n)
		for _, v := range rapid.SliceOfN(version, 1, 8).Draw(rt, "published") {
			b.Publish(fmt.Sprintf("npm %s %s %s", name, v, rapid.SampledFrom([]string{"", "", "latest", "withdrawn=old"}).Draw(rt, "mark")))
		}
		b.Publish(fmt.Sprintf("osv A%d npm/%s fixed=%s", n, name, version.Draw(rt, "fixed")))
		for _, f := range b.survey(t.Context(), npmProject(name+" "+installed).files()).Findings {
			to, e := f.Moves[0].To, ecosystem.NPM
			if to != "" && (e.Compare(to, installed) <= 0 || e.IsPrerelease(to) && !e.IsPrerelease(installed) || f.Script != "" && e.Breaks(installed, to) != "") {
				rt.Fatalf("%s: %s", f.Kind, f.name())
			}
		}
	})
}

func TestPeersAndPairs(t *testing.T) {
	b := newBench(t, `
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
	b.With.Together = [][]string{{"three", "fiber"}, {"client", "server"}}
	b.expect(t, npmProject("react 18.2.0", "react-dom 18.2.0 peer:react@^18.2.0", "three 0.136.3", "fiber 8.0.0",
		"typescript 5.4.0", "lint 1.0.0 peer:typescript@<5.5", "plugin 2.0.0", "client 1.0.0", "server 1.0.0"),
		"trap client 1.0.0 → 1.1.0: it must move together with server, which has no update to match",
		"trap plugin 2.0.0 → 2.1.0: its peer range needs lint ^2, and 1.0.0 is installed",
		"trap server 1.0.0 → 1.2.0: it must move together with client…",
		"trap typescript 5.4.0 → 5.9.0: it would break the peer range of lint, which needs typescript <5.5",
		"safe react 18.2.0 → 18.3.1, react-dom 18.2.0 → 18.3.1: these must move together $ npm install react@18.3.1 react-dom@18.3.1",
		"breaking fiber 8.0.0 → 8.1.0, three 0.136.3 → 0.139.2: a new 0.x minor version; these must move together $ npm install fiber@8.1.0 three@0.139.2",
		"breaking react 18.2.0 → 19.0.0, react-dom 18.2.0 → 19.0.0: a new major version; these must move together $ npm install react@19.0.0 react-dom@19.0.0")
}

func TestGoThroughAFolder(t *testing.T) {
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
	if err := disk.WriteFiles(dir, proxy); err != nil {
		t.Fatal(err)
	}
	b := newBench(t, "go example.com/e v1.0.0 withdrawn=use+f")
	b.Settings.Shared["GOPROXY"] = "file://" + dir + "," + b.URL + "/go"
	b.expect(t, repo{"go.mod": "module m\ngo 1.21\nrequire (\n" + strings.ReplaceAll("@a@b@c@d@e", "@", " v1.0.0\nexample.com/")[8:] + " v1.0.0\n)\n"},
		"deprecated example.com/d v1.0.0: retracted: Published by mistake.; there is no later release to move to",
		"deprecated example.com/e v1.0.0: deprecated: use f; there is no later release to move to",
		"safe example.com/a v1.0.0 → v1.1.0 $ go get example.com/a@v1.1.0",
		"safe example.com/c v1.0.0 → v1.2.0 $ go get example.com/c@v1.2.0",
		"breaking example.com/b v1.0.0 → example.com/b/v4 v4.1.0: a new major version, with a new import path $ go get example.com/b/v4@v4.1.0",
		"breaking example.com/c v1.0.0 → v1.4.0: it raises the minimum Go to 1.25 $ go get example.com/c@v1.4.0")
}

func TestFloorsAgesAndIgnores(t *testing.T) {
	b := newBench(t, `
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
	b.With.MinAge, b.With.Ignore = 7*24*time.Hour, []string{"d@2", "@types/*", "cve-2"}
	files := npmProject("a 1.0.0", "b 1.0.0", "c 1.0.0", "d 1.0.0", "@types/e 1.0.0", "f 1.0.0 under:a@^1")
	files["package.json"] = `{"engines": {"node": ">=18"}}`
	b.expect(t, files,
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
	b, folder := newBench(t, advisories), t.TempDir()
	for line := range strings.Lines(advisories) {
		if words := strings.Fields(line); len(words) > 0 && words[0] == "osv" {
			if err := os.WriteFile(filepath.Join(folder, words[1]+".JSON"), append([]byte("\ufeff"), b.Record(words[1])...), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	files := npmProject("top 1.0.0", "merge 1.0.0 under:top@^1", "qs 6.5.2 under:top@6.5.2", "last 1.1.0", "never 1.0.0")
	files["api/go.mod"] = "module m\ngo 1.21\nrequire (\nexample.com/direct v1.0.0\nexample.com/middle v1.0.0 // indirect\nexample.com/deep v1.0.0 // indirect\n)\n"
	for _, b.With.OSV = range []string{b.With.OSV, folder} {
		b.expect(t, files,
			"vulnerable merge 1.0.0 → 1.2.0 [GHSA-2] critical [GHSA-1 MAL-1 CVE-1] medium through [top] $ npm update merge",
			"vulnerable never 1.0.0 [GHSA-7] high: no fixing version is known for GHSA-7",
			"vulnerable last 1.1.0 → 1.2.0 [GHSA-6] unknown $ npm install last@1.2.0",
			"vulnerable example.com/deep v1.0.0 → v1.0.2 [GO-1] low through [example.com/direct] $ (cd api && go get example.com/deep@v1.0.2)",
			"vulnerable qs 6.5.2 → 6.5.3 [GHSA-5] low through [top]: what brings it in does not allow…$ npm pkg set 'overrides[qs@6.5.2]=6.5.3' && npm install",
			"vulnerable stdlib go1.21 → go1.22.3 [GO-2] low…$ (cd api && go get toolchain@go1.22.3)")
	}
}

func TestAdviceBringsNoVulnerabilityIn(t *testing.T) {
	b := newBench(t, `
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
	b.With.Ignore = []string{"a@1.0.2"}
	b.expect(t, npmProject("a 1.0.0", "b 1.0.0", "react 18.2.0", "react-dom 18.2.0"),
		"vulnerable a 1.0.0 → 1.0.3 [A-1] unknown $ npm install a@1.0.3",
		"vulnerable react-dom 18.2.0 → 18.3.1 [R-1] unknown: alone, its peer range needs…$ npm install react@18.3.1 react-dom@18.3.1",
		"trap b 1.0.0 → 1.1.0: it would bring in B-1",
		"safe react 18.2.0 → 18.3.1, react-dom…")
}

func TestAnUpdateTakesNothingBack(t *testing.T) {
	module := func(a, b string) repo {
		return repo{"go.mod": "module m\nrequire (\nexample.com/a " + a + "\nexample.com/b " + b + "\n)"}
	}
	f := finding{File: "go.mod", Moves: []move{{Name: "example.com/a", From: "v1.0.0", To: "v1.1.0"}}}
	for after, want := range map[[2]string]string{{"v1.1.0", "v1.5.0"}: "<nil>", {"v1.1.0", "v1.4.0"}: "back to v1.4.0", {"v1.0.0", "v1.5.0"}: "did not move"} {
		if err := (Sweep{}).check(f, module("v1.0.0", "v1.5.0").files(), module(after[0], after[1]).files()); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%v: got %v", after, err)
		}
	}
}

func TestUnreadSources(t *testing.T) {
	const published = "npm a 1.0.0\ngo example.com/a v1.0.0\npypi a 1.0.0\ncargo a 1.0.0\nosv X npm/other"
	files := npmProject("a 1.0.0")
	files["go.mod"], files["requirements.txt"] = "module m\nrequire example.com/a v1.0.0", "a==1.0.0"
	files["Cargo.lock"] = "package = [{name='m', dependencies=['a']}, {name='a', version='1.0.0', source='registry+https://example.com/crates.io-index'}]"
	if found, err := newBench(t, published).Scan(t.Context(), site{files: files}); found.HasWork || err != nil {
		t.Fatalf("a clean project gave %v, %v", found, err)
	}
	failed := func(t *testing.T, b *bench, files repo, want string) {
		t.Helper()
		found, err := b.Scan(t.Context(), site{files: files})
		stop, _ := err.(*run.StopError) //nolint:errorlint // It is not wrapped.
		if top, _, _ := strings.Cut(found.Report, "Nothing else"); stop == nil || stop.Ending != run.ErrorScan || !strings.Contains(top, want) {
			t.Errorf("got %v, and the report:\n%s", err, found.Report)
		}
	}
	for prefix, source := range map[string]string{"/npm": "npm", "/go": "Go", "/pypi": "PyPI", "/cargo": "crates.io", "/osv": "OSV"} {
		for status, body := range map[int]string{200: `{"error": "try later"}`, 401: "", 404: "", 503: ""} {
			t.Run(fmt.Sprint(source, status), func(t *testing.T) {
				t.Parallel()
				b := newBench(t, published)
				b.Fail(prefix, status, body)
				failed(t, b, files, source)
			})
		}
	}
	b := newBench(t, published)
	for name := range strings.FieldsSeq("go.mod package-lock.json pnpm-lock.yaml yarn.lock uv.lock poetry.lock requirements.txt Cargo.lock") {
		for _, content := range []string{"{ not this", "<<<<<<< HEAD\n"} {
			failed(t, b, repo{"x/" + name: content}, "x/"+name)
		}
	}
	failed(t, b, repo{"package.json": `{"dependencies": {"a": "^1"}}`}, "no lockfile")
	failed(t, b, repo{"requirements.txt": "a>=1"}, "pins no version")
	b.Root = t.TempDir()
	for b.With.OSV = range map[string]bool{".": true, "missing": true} {
		failed(t, b, files, "the advisories in "+b.With.OSV)
	}
}

func TestAMatchStandsWithoutItsRecord(t *testing.T) {
	b := newBench(t, "npm a 1.0.1\nosv A npm/a fixed=2.0.0")
	b.Fail("/osv/v1/vulns", 403, "")
	b.expect(t, npmProject("a 1.0.0"), "unread the advisories of OSV…", "vulnerable a 1.0.0 [A] unknown: no fixing version is known for A", "safe a 1.0.0 → 1.0.1…")
}

func BenchmarkScan(b *testing.B) {
	for _, n := range []int{500, 5000} {
		var published strings.Builder
		packages := make([]string, n)
		for i := range packages {
			if packages[i] = fmt.Sprintf("p%d 1.0.0", i); i%10 != 0 {
				packages[i] += fmt.Sprintf(" under:p%d@^1", i-1)
			}
			if fmt.Fprintf(&published, "npm p%[1]d 1.1.0\nnpm p%[1]d 2.0.0\n", i); i%50 == 7 {
				fmt.Fprintf(&published, "osv A%[1]d npm/p%[1]d fixed=1.1.0\n", i)
			}
		}
		sweep, files := newBench(b, published.String()), npmProject(packages...)
		b.Run(fmt.Sprint(n, " packages"), func(b *testing.B) {
			for b.Loop() {
				if found, err := sweep.Scan(b.Context(), site{files: files}); err != nil || len(found.Keys) != n/5+n/50 {
					b.Fatal(len(found.Keys), err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*n), "µs/package")
		})
	}
}
