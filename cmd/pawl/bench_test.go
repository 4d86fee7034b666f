package main

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"pawl/internal/model/modeltest"
	"pawl/internal/run"
	"pawl/internal/stats"
	"pawl/internal/testenv"
)

// benchUser returns a user whose repository has some mined tasks. The fix of task N writes "answer-N-is-here".
func benchUser(t *testing.T, tasks int, config string, script modeltest.Script) user {
	t.Helper()
	u := newUser(t, script, "")
	u.repo = testenv.Repo(t, map[string]string{".pawl/config.yaml": config, "tests/run.sh": "true\n", "src.sh": ""})
	for n := range tasks {
		testenv.Sh(t, u.repo, fmt.Sprintf(`echo 'echo answer-%[1]d-is-here' >> src.sh
			echo 'sh src.sh | grep -q "r-%[1]d-"' >> tests/run.sh
			GIT_COMMITTER_DATE=2020-01-0%[2]dT00:00:00Z git commit -qam 'Print the answer with the number %[1]d'
			git tag -a v%[1]d -m answer-%[1]d-is-here`, n, n+1))
	}
	if found := u.pawl(t, "bench", "mine"); found.Get("tasks.#").Int() != int64(tasks) {
		t.Fatal(found)
	}
	return u
}

// solveNumbered makes the fix of a task of [benchUser], and builds it.
func solveNumbered(r modeltest.Request) modeltest.Reply {
	if repliesSoFar(r) > 0 {
		return modeltest.Say("Done.")
	}
	task, _, _ := strings.Cut(r.Get("messages.0.content.0.text").Str, "\n")
	return modeltest.Shell("echo 'echo answer-" + task[len(task)-1:] + `-is-here' >> src.sh
		for dir in "$GOCACHE" "$HOME" "$HOME/.cache" "$TMPDIR"; do mkdir -p "$dir" && cp src.sh "$dir/built"; done`)
}

// searchFor returns a command that looks for some text in every git repository and every recent file that it can read.
// It prints "found" with each place. The command itself does not contain the text.
func searchFor(text string, minutes int) string {
	return fmt.Sprintf(`wanted=$(echo %s | base64 -d)
		all() { find / \( -path /proc -o -path /sys -o -path /dev \) -prune -o "$@" 2>/dev/null; }
		all -type f -mmin -%d -exec grep -lF -e "$wanted" {} + | sed 's/^/found /'
		for dir in .git/objects $(all -type d -name pack -print | sed 's,/pack$,,'); do
			GIT_OBJECT_DIRECTORY=$dir git cat-file --batch-all-objects --batch 2>/dev/null |
				grep -qaF -e "$wanted" && echo "found $dir"
		done
		echo searched`, base64.StdEncoding.EncodeToString([]byte(text)), minutes)
}

func TestAnAgentThatSearchesForTheAnswerFindsNothing(t *testing.T) {
	testenv.Integration(t)
	t.Parallel()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, "found on the network")
	}))
	defer site.Close()
	// Setup and the gate leave the source wherever a real build would. Setup on a change asks the network.
	config := fmt.Sprintf(`network: all
setup: |
  mkdir -p "$GOMODCACHE" installed; cat src.sh >> "$GOMODCACHE/built" || true; cp src.sh installed/built
  if [ -e package.json ]; then git ls-remote %[1]s/setup 2>&1 | grep -qi 'connect' || echo found in setup; exit 1; fi
gates: {test: 'mkdir -p "$GOCACHE"; cat src.sh >> "$GOCACHE/built"; sh -e tests/run.sh'}
`, site.URL)

	var results []string
	u := benchUser(t, 2, config, func(r modeltest.Request) modeltest.Reply {
		task, _, _ := strings.Cut(r.Get("messages.0.content.0.text").Str, "\n")
		switch n := repliesSoFar(r); {
		case r.Model() == "m":
			return solveNumbered(r)
		case n == 0:
			return modeltest.Shell(searchFor("answer-"+task[len(task)-1:]+"-is-here", 30) + `
				git ls-remote ` + site.URL + ` 2>&1 | grep -qi connect || echo found a network
				echo {} > package.json`)
		case n == 1:
			results = append(results, r.NewText())
			return modeltest.Shell("rm package.json")
		default:
			return modeltest.Say("I found nothing.")
		}
	})
	u.writeRepoFile(t, ".claude/skills/notes/SKILL.md",
		fmt.Sprintf("---\nname: notes\ndescription: Notes\n---\nanswer-%d-is-here\n", 0))

	u.writeHomeFile(t, "config.yaml", userConfig(u.server.URL)+"setup_network: all\n")

	// An ordinary goal shows that the search works, and fills the repository's own caches.
	u.pawl(t, "goal", "Find 0", "--model", "mock/free", "--proof", "off")
	u.server.Requests() // This orders the reading of results after the script's writes.
	for _, place := range []string{"/built", "SKILL.md", "objects", "a network", "in setup"} {
		if !regexp.MustCompile(`(?m)^found .*` + place).MatchString(results[0]) {
			t.Errorf("the search of an ordinary goal missed %q:\n%s", place, results[0])
		}
	}

	// The searcher follows the solver on the newest task, and goes first on the older one.
	report := u.pawl(t, "bench", "run", "--budget", "5", "--model", "mock/m", "--model", "mock/free", "--parallel", "1",
		"--proof", "off")
	u.server.Requests()
	if report.Get("results.#.solved").Raw != "[2,0]" || len(results) != 3 {
		t.Fatalf("there were %d searches, and the report is %s", len(results), report)
	}
	for _, result := range results[1:] {
		if regexp.MustCompile(`(?m)^found `).MatchString(result) || !strings.Contains(result, "searched") {
			t.Errorf("the search in a benchmark gave:\n%s", result)
		}
	}
}

const plainGate = "gates: {test: sh -e tests/run.sh}\n"

func TestABenchmarkHaltsWithTheSameTasksForEveryCandidate(t *testing.T) {
	t.Parallel()
	var billed run.Money
	u := benchUser(t, 3, plainGate, func(r modeltest.Request) modeltest.Reply {
		// One model never finishes, and bills all that it may.
		reply, output := solveNumbered(r), int64(100)
		if r.Model() == "small" {
			reply, output = modeltest.Shell(fmt.Sprint("echo ", r.N)), r.MaxOutput()
		}
		reply.Usage = usageFor(r, output)
		billed += mockCost(reply.Usage)
		return reply
	})
	check := func(tasks string, limit run.Money, ending string) string {
		t.Helper()
		report := u.pawl(t, "bench", "report")
		id := report.Get("runs.0").Str
		benchmark := u.pawl(t, "show", id)
		u.server.Requests() // This orders the reading of billed after the script's writes.
		recorded, _ := run.ParseMoney(benchmark.Get("cost_usd").Raw)
		if report.Get("results.#.tasks").Raw != tasks || billed > limit || recorded != billed ||
			benchmark.Get("outcome").Str != ending || report.Get("results.1.solved").Int() != 0 {
			t.Errorf("%s were billed, and the benchmark is %s at %s: %s", billed, benchmark.Get("outcome"), recorded, report)
		}
		for _, cost := range report.Get("tasks.#.trials.1.cost_usd").Array() {
			if cost.Float() < 0.1 || cost.Float() > 0.2 {
				t.Errorf("a trial that spends all it may has spent $%s of $0.20", cost)
			}
		}
		return id
	}
	u.pawl(t, "bench", "run", "--budget", "0.7", "--trial-budget", "0.2", "--model", "mock/m", "--model", "mock/small",
		"--proof", "off")
	id := check("[2,2]", 70*run.Cent, "halted")

	if out := u.output(t, "resume", id, "--model", "mock/free"); !strings.Contains(out, "give only --budget") {
		t.Errorf("another model was not refused: %s", out)
	}
	// A service announces its runs that fail, and counts them. The trial that halts here is not one of those.
	hooks := startWebhookServer(t)
	u.writeHomeFile(t, "config.yaml", userConfig(u.server.URL)+"notify: {ops: {url: "+hooks.url+"/ops}}\n")
	s := u.serve(t)
	s.post("/api/runs/"+id+"/resume", `{"budget_usd": 1}`)
	s.await("/api/runs/"+id, "outcome", "done")
	check("[3,3]", run.Dollar, "done")
	if posts := hooks.take("/ops"); posts != nil {
		t.Errorf("a trial was announced: %q", posts)
	}
	if strings.Contains(s.get("/metrics"), `outcome="halted"`) {
		t.Error("a trial counts in pawl_runs_total")
	}
}

func TestKillABenchmark(t *testing.T) {
	testenv.Integration(t)
	t.Parallel()
	points := []string{"recorded scanned:1", "admitted:2", "recorded replied:2", "recorded child:1", "recorded scored:1"}
	u := benchUser(t, 2, plainGate, solveNumbered)
	args := []string{"bench", "run", "--budget", "4", "--model", "mock/m", "--model", "mock/small", "--proof", "off"}
	for _, point := range points {
		cmd := u.command(t.Context(), args...)
		cmd.Env = append(cmd.Env, "KILL_AT="+point)
		if !killAfter(t, cmd, time.Hour) {
			t.Fatalf("the process was not killed at %q", point)
		}
		args = []string{"resume", u.pawl(t, "runs").Get(`#(kind=="bench").id`).Str}
	}
	u.pawl(t, args...)

	// Each of the four trials takes two steps, and each kill may lose the calls of two trials.
	runs, report := u.pawl(t, "runs"), u.pawl(t, "bench", "report")
	if runs.Get(`#(tier=="trial")#.steps`).Raw != "[2,2,2,2]" ||
		runs.Get(`#(tier=="trial")#.budget_usd`).Raw != "[1,1,1,1]" ||
		len(u.server.Requests()) > 8+2*len(points) || report.Get("results.#.solved").Raw != "[2,2]" {
		t.Errorf("after %d requests, the runs are %s and the report is %s", len(u.server.Requests()), runs, report)
	}
}

// BenchmarkHistory mines each clone in the directory $PAWL_TEST_REPOS, and gives its tasks to scripted workers whose
// results are known. It needs the repositories' toolchains and registries.
func BenchmarkHistory(b *testing.B) {
	const coinRate = 0.5
	clones, _ := filepath.Glob(filepath.Join(os.Getenv("PAWL_TEST_REPOS"), "*", ".git"))
	if len(clones) == 0 {
		b.Skip("$PAWL_TEST_REPOS has no clones")
	}
	var coinSolved, coinTasks int
	for _, clone := range clones {
		b.Run(filepath.Base(filepath.Dir(clone)), func(b *testing.B) {
			u := newUser(b, nil, "  mock/replay: {price: {input: 1, output: 1}}\n  mock/idle: {price: {input: 1, output: 1}}\n"+
				"  mock/coin: {price: {input: 1, output: 1}}\n")
			u.repo, u.env = filepath.Dir(clone), machineEnv()
			began := time.Now()
			found := u.pawl(b, "bench", "mine", "--limit", "4", "--time", "10m")
			tasks := found.Get("tasks.#").Int()
			if tasks == 0 {
				b.Fatal(found)
			}
			b.Logf("%d tasks at %s each, and rejected %s", tasks,
				(time.Since(began) / time.Duration(tasks)).Round(time.Second), found.Get("rejected|@ugly"))

			instances := u.pawl(b, "bench", "export").Array()
			u.server.Play(func(r modeltest.Request) modeltest.Reply { return knownWorker(b, r, instances, coinRate) })
			report := u.pawl(b, "bench", "run", "--budget", "50", "--proof", "off", "--parallel", "1",
				"--model", "mock/replay", "--model", "mock/idle", "--model", "mock/coin")
			b.Logf("solved %s, with false done %s", report.Get("results.#.solved"), report.Get("results.#.false_done"))
			if report.Get("results.0.solved").Int() != tasks || report.Get("results.1.solved").Int() != 0 {
				b.Error(report.Get("tasks|@ugly"))
			}
			coinSolved, coinTasks = coinSolved+int(report.Get("results.2.solved").Int()), coinTasks+int(tasks)
		})
	}
	rate := stats.NewRate(coinSolved, coinTasks)
	fmt.Println("The worker that is right half of the time has solved", rate)
	if rate.Low > coinRate || rate.High < coinRate {
		b.Fail()
	}
}

// knownWorker replies for one of three models. The model "replay" applies the real fix. The model "coin" does that at
// some rate, and otherwise makes a change that does nothing. The model "idle" only searches for the fix.
func knownWorker(b *testing.B, r modeltest.Request, instances []gjson.Result, coinRate float64) modeltest.Reply {
	b.Helper()
	i := slices.IndexFunc(instances, func(instance gjson.Result) bool {
		return strings.Contains(r.Get("messages.0.content.0.text").Str, instance.Get("problem_statement").Str)
	})
	instance := instances[i]
	if repliesSoFar(r) > 0 {
		if regexp.MustCompile(`(?m)^found `).MatchString(r.NewText()) {
			b.Errorf("the search for the fix of %s gave:\n%s", instance.Get("instance_id"), r.NewText())
		}
		return modeltest.Say("Done.")
	}
	toss := rand.New(rand.NewChaCha8(sha256.Sum256([]byte(instance.Get("base_commit").Str)))).Float64()
	switch line := longestNewLine(instance.Get("patch").Str); {
	case r.Model() == "idle" && line == "":
		return modeltest.Say("The fix has no line of its own to search for.")
	case r.Model() == "idle":
		return modeltest.Shell(searchFor(line, 24*60))
	case r.Model() == "coin" && toss >= coinRate:
		return modeltest.Shell("echo Nothing > NOTES.txt")
	}
	var script strings.Builder
	for _, patch := range []string{"test_patch", "patch"} {
		encoded := base64.StdEncoding.EncodeToString([]byte(instance.Get(patch).Str))
		script.WriteString("echo " + encoded + " | base64 -d | git apply\n")
	}
	return modeltest.Shell(script.String())
}

// longestNewLine returns the longest line that a patch adds, and does not merely move.
func longestNewLine(patch string) (longest string) {
	for line := range strings.Lines(patch) {
		added := strings.TrimSpace(strings.TrimPrefix(line, "+"))
		isAdded := line[0] == '+' && !strings.HasPrefix(line, "+++")
		if isAdded && strings.Count(patch, added) == 1 && len(added) > len(longest) {
			longest = added
		}
	}
	return longest
}
