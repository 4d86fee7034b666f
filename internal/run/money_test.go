package run_test

import (
	"encoding/json"
	"testing"

	"pgregory.net/rapid"

	"pawl/internal/run"
)

func TestParseMoney(t *testing.T) {
	for written, want := range map[string]run.Money{
		"3": 3 * run.Dollar, "$3": 3 * run.Dollar, "$0.50": 50 * run.Cent, "3 USD": 3 * run.Dollar,
		" usd 3 ": 3 * run.Dollar,
		".5":      50 * run.Cent, "0": 0, "0.125": 125_000_000,
		"010": 10 * run.Dollar, "1000000": run.MaxMoney,
	} {
		if got, err := run.ParseMoney(written); got != want || err != nil {
			t.Errorf("ParseMoney(%q) = %d, %v; want %d", written, got, err, want)
		}
	}
	for _, written := range []string{
		"", "$", "-1", "$-1", "NaN", "inf", ".inf", "1e3", "0x10", "1,5", "€3", "3 EUR",
		"1000001", "99999999999999999999", "0.0000000001",
	} {
		if got, err := run.ParseMoney(written); err == nil {
			t.Errorf("ParseMoney(%q) = %d, want an error", written, got)
		}
	}
}

func TestMoneyIsRoundedUpForDisplay(t *testing.T) {
	for amount, want := range map[run.Money]string{
		0:              "$0.00",
		1:              "$0.0001",
		42 * run.Cent:  "$0.42",
		12_345_678:     "$0.0124",
		run.Dollar + 1: "$1.01",
	} {
		if got := amount.String(); got != want {
			t.Errorf("%d reads as %s, want %s", amount, got, want)
		}
	}
}

func TestMoneySurvivesJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := run.Money(rapid.Int64Range(0, int64(4*run.MaxMoney)).Draw(t, "amount"))
		data, _ := json.Marshal(want)
		var got run.Money
		if err := json.Unmarshal(data, &got); err != nil || got != want {
			t.Fatalf("%s came back as %d, %v", data, got, err)
		}
	})
}
