package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"pawl/internal/disk"
	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

func within(t *testing.T, what string, rate gjson.Result, truth float64) {
	t.Helper()
	t.Logf("%s: %s of %s, where the truth is %.2f", what, rate.Get("hits"), rate.Get("n"), truth)
	if rate.Get("n").Int() < 10 || truth < rate.Get("low").Float() || truth > rate.Get("high").Float() {
		t.Errorf("%s: %s does not hold %.2f", what, rate.Raw, truth)
	}
}

func TestStatsRecoverAWorkersRates(t *testing.T) {
	t.Parallel()
	const firstTry, repair = 0.6, 0.5
	random := rand.New(rand.NewPCG(1, 2))
	u := newUser(t, func(r modeltest.Request) modeltest.Reply {
		news := r.News()
		switch chance := random.Float64(); {
		case strings.Contains(news, "Multiply") && chance < firstTry, strings.Contains(news, "one repair") && chance < repair:
			return modeltest.Use("edit", "path", "total.sh", "old", "+", "new", "*")
		default:
			return modeltest.Say("Done.")
		}
	}, "")
	for range 50 {
		u.pawl(t, "goal", "Multiply")
	}
	card := u.pawl(t, "stats")
	within(t, "first try", card.Get("first_try"), firstTry)
	within(t, "repair", card.Get("repair"), repair)
}

// erringJudge reads the right verdict from the case, and gives the other at known rates.
func erringJudge(falsePass, falseFail float64) modeltest.Script {
	random := rand.New(rand.NewPCG(1, 2))
	return func(r modeltest.Request) modeltest.Reply {
		chance := random.Float64()
		pass := chance < falsePass
		if strings.Contains(r.News(), "should pass: true") {
			pass = chance >= falseFail
		}
		return modeltest.Reply{Calls: []modeltest.Call{{Name: "verdict", Input: fmt.Sprintf(`{"pass": %t, "reason": "So."}`, pass)}}}
	}
}

func TestCalibrationRecoversAJudgesRates(t *testing.T) {
	t.Parallel()
	const falsePass, falseFail = 0.2, 0.1
	u := newUser(t, erringJudge(falsePass, falseFail), "")
	loop := func(question string) {
		testenv.Must(t, disk.WriteFiles(u.repo, map[string]string{".pawl/loops/l.md": "---\nlevel: L3\nbudget: {run: $1}\nevals: {name: e, question: " + question + "}\n---\nWork."}))
	}
	for i := range 200 {
		testenv.Must(t, disk.WriteFiles(u.repo, map[string]string{fmt.Sprintf(".pawl/evals/e/%d.md", i): fmt.Sprintf("---\ntask: t%[2]d\npass: %[1]t\n---\nshould pass: %[1]t", i%2 == 0, i)}))
	}
	loop("Good")
	measured := u.pawl(t, "calibrate").Get("evals.0")
	within(t, "accuracy", measured.Get("accuracy"), 1-(falsePass+falseFail)/2)
	within(t, "false passes", measured.Get("false_passes"), falsePass)
	within(t, "false fails", measured.Get("false_fails"), falseFail)

	testenv.Sh(t, u.repo, "sed -i s/+/*/ total.sh; git commit -qam Mend")
	u.pawl(t, "audit")
	lacks := func(want string) {
		t.Helper()
		if _, got, _ := strings.Cut(u.pawl(t, "list").Get("0.lowered").Str, "of the eval e: "); !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("L3 needs %q of the eval, want %q", got, want)
		}
	}
	lacks("an accuracy of 95%")
	u.server.Play(erringJudge(0, 0))
	u.pawl(t, "calibrate")
	lacks("")
	testenv.Sh(t, u.repo, "sed -i 's/name: e/name: f/' .pawl/loops/l.md")
	if got := u.pawl(t, "list").Get("0.lowered").Str; !strings.Contains(got, "of the eval f: `pawl calibrate`") {
		t.Errorf("an eval of another name, with no cases, has: %s", got)
	}
	loop("Better")
	lacks("`pawl calibrate`")
}
