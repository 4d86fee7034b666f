package measure

import (
	"slices"
	"testing"

	"pawl/internal/run"
)

func TestCopiesOfACaseCountOnce(t *testing.T) {
	newCase := func(report string, pass bool) run.Case {
		return run.Case{JudgeInput: run.JudgeInput{Report: report}, Pass: pass}
	}
	cases := []run.Case{newCase("a", true), newCase("b", false), newCase("a", true)}
	if got, err := withoutDuplicates(cases, "eval"); err != nil || !slices.Equal(got, cases[:2]) {
		t.Errorf("got %+v, %v; want the first two cases", got, err)
	}
	if _, err := withoutDuplicates(append(cases, newCase("b", true)), "eval"); err == nil {
		t.Error("copies with opposite labels were accepted")
	}
}
