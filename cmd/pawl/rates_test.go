package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

// checkRate checks that a measured rate has at least ten samples, and that its interval contains the true rate.
func checkRate(t *testing.T, what string, rate gjson.Result, truth float64) {
	t.Helper()
	t.Logf("%s: %s of %s, where the true rate is %.2f", what, rate.Get("hits"), rate.Get("n"), truth)
	if rate.Get("n").Int() < 10 || truth < rate.Get("low").Float() || truth > rate.Get("high").Float() {
		t.Errorf("%s: %s does not contain %.2f", what, rate.Raw, truth)
	}
}

func TestStatsRecoverAWorkersRates(t *testing.T) {
	testenv.Integration(t)
	t.Parallel()
	const firstTry, repair = 0.6, 0.5
	random := rand.New(rand.NewPCG(1, 2))
	u := newUser(t, func(r modeltest.Request) modeltest.Reply {
		news := r.NewText()
		chance := random.Float64()
		switch {
		case strings.Contains(news, "Multiply") && chance < firstTry,
			strings.Contains(news, "one repair") && chance < repair:
			return fixTotal()
		default:
			return modeltest.Say("Done.")
		}
	}, "")
	// With this seed, the small sample still has the ten repairs that checkRate requires.
	for range sampleSize(20, 50) {
		u.pawl(t, "goal", "Multiply")
	}
	measured := u.pawl(t, "stats")
	checkRate(t, "first try", measured.Get("first_try"), firstTry)
	checkRate(t, "repair", measured.Get("repair"), repair)
}

// unreliableJudge reads the correct verdict from each case, and gives the opposite verdict at the given rates.
func unreliableJudge(falsePass, falseFail float64) modeltest.Script {
	random := rand.New(rand.NewPCG(1, 2))
	return func(r modeltest.Request) modeltest.Reply {
		chance := random.Float64()
		pass := chance < falsePass
		if strings.Contains(r.NewText(), "should pass: true") {
			pass = chance >= falseFail
		}
		return toolCall("verdict", fmt.Sprintf(`{"pass": %t, "reason": "So."}`, pass))
	}
}

func TestCalibrationRecoversAJudgesRates(t *testing.T) {
	testenv.Integration(t)
	t.Parallel()
	const falsePass, falseFail = 0.2, 0.1
	u := newUser(t, unreliableJudge(falsePass, falseFail), "")
	declareEval := func(question string) {
		u.writeRepoFile(t, ".pawl/loops/l.md",
			"---\nlevel: L3\nbudget: {run: $1}\nevals: {name: e, question: "+question+"}\n---\nWork.")
	}
	for i := range 200 {
		pass := i%2 == 0
		u.writeRepoFile(t, fmt.Sprintf(".pawl/evals/e/%d.md", i),
			fmt.Sprintf("---\ntask: t%d\npass: %t\n---\nshould pass: %t", i, pass, pass))
	}
	declareEval("Good")
	measured := u.pawl(t, "calibrate").Get("evals.0")
	checkRate(t, "accuracy", measured.Get("accuracy"), 1-(falsePass+falseFail)/2)
	checkRate(t, "false passes", measured.Get("false_passes"), falsePass)
	checkRate(t, "false fails", measured.Get("false_fails"), falseFail)

	testenv.Sh(t, u.repo, "sed -i s/+/*/ total.sh; git commit -qam Fix")
	u.pawl(t, "audit")
	// expectMissing checks what the eval still needs before the loop may run at L3. An empty want means nothing.
	expectMissing := func(want string) {
		t.Helper()
		_, got, _ := strings.Cut(u.pawl(t, "list").Get("0.lowered").Str, "for the eval e: ")
		if !strings.HasPrefix(got, want) || (want == "" && got != "") {
			t.Errorf("L3 needs %q of the eval, want %q", got, want)
		}
	}
	expectMissing("an accuracy of 95%")
	u.server.Play(unreliableJudge(0, 0))
	u.pawl(t, "calibrate")
	expectMissing("")

	// A calibration does not apply to an eval with another name or another question.
	testenv.Sh(t, u.repo, "sed -i 's/name: e/name: f/' .pawl/loops/l.md")
	if got := u.pawl(t, "list").Get("0.lowered").Str; !strings.Contains(got, "for the eval f: `pawl calibrate`") {
		t.Errorf("for a renamed eval with no cases, got: %s", got)
	}
	declareEval("Better")
	expectMissing("`pawl calibrate`")
}
