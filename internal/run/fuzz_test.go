package run_test

import (
	"encoding/json"
	"testing"

	"pawl/internal/run"
)

func FuzzParseMoney(f *testing.F) {
	for _, s := range []string{"3", "$0.50", ".5 usd", "3.", "010", "0.999999999", "1000000.000000001", "-1", "1e3"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		amount, err := run.ParseMoney(s)
		if err != nil {
			return
		}
		if amount < 0 || amount > run.MaxMoney {
			t.Fatalf("%q is %d", s, amount)
		}
		if shown, err := run.ParseMoney(amount.String()); err != nil || shown < amount || shown-amount >= run.Cent {
			t.Errorf("%d is shown as %s: %v", amount, amount, err)
		}
		stored, _ := json.Marshal(amount)
		if again, err := run.ParseMoney(string(stored)); err != nil || again != amount {
			t.Errorf("%d is stored as %s: %v", amount, stored, err)
		}
	})
}

func FuzzMoneyJSON(f *testing.F) {
	for _, s := range []string{"0", "100", "0.000000001", "1e-10", "-2.5", "9223372036.854775807", `"3"`, "null"} {
		f.Add([]byte(s))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var amount, again run.Money
		if json.Unmarshal(data, &amount) != nil {
			return
		}
		stored, _ := json.Marshal(amount)
		if err := json.Unmarshal(stored, &again); err != nil || again != amount {
			t.Errorf("%s is %d, and as %s it is %d: %v", data, amount, stored, again, err)
		}
	})
}
