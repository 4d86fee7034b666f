package run

import (
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"strings"
)

// Money is an amount of US dollars in billionths, so that sums are exact and
// a single token of the cheapest model still has a price.
type Money int64

// Units of Money, and the largest amount that Pawl accepts.
const (
	Dollar   Money = 1e9
	Cent           = Dollar / 100
	MaxMoney       = 1_000_000 * Dollar
)

var moneyPattern = regexp.MustCompile(`^(?i)(?:\$|USD)? ?(\d{1,20}(?:\.\d{0,9})?|\.\d{1,9}) ?(?:\$|USD)?$`)

// ParseMoney parses an amount such as 3, $3, $0.50 or 3 USD.
func ParseMoney(s string) (Money, error) {
	m := moneyPattern.FindStringSubmatch(strings.TrimSpace(s))
	if m == nil {
		return 0, fmt.Errorf("%q is not an amount of money: write zero or more US dollars, like 3, $3, $0.50 or 3 USD", s)
	}
	amount, _ := new(big.Rat).SetString(m[1])
	nanos := amount.Mul(amount, big.NewRat(int64(Dollar), 1)).Num()
	if nanos.Cmp(big.NewInt(int64(MaxMoney))) > 0 {
		return 0, fmt.Errorf("%q is more than the largest amount, %s", s, MaxMoney)
	}
	return Money(nanos.Int64()), nil
}

// String formats the amount in whole cents, or with four decimals for a fraction of a cent below one dollar. It rounds
// up, so that no spend appears to be zero.
func (m Money) String() string {
	unit, digits := Cent, 2
	if m < Dollar && m%Cent != 0 {
		unit, digits = Cent/100, 4
	}
	m = (m + unit - 1) / unit * unit
	return fmt.Sprintf("$%d.%0*d", m/Dollar, digits, m%Dollar/unit)
}

// Dollars returns the approximate amount, for systems that support only floating-point numbers.
func (m Money) Dollars() float64 { return float64(m) / float64(Dollar) }

// MarshalJSON writes the exact number of dollars.
func (m Money) MarshalJSON() ([]byte, error) {
	s := big.NewRat(int64(m), int64(Dollar)).FloatString(9)
	return []byte(strings.TrimSuffix(strings.TrimRight(s, "0"), ".")), nil
}

// UnmarshalJSON reads a number of dollars.
func (m *Money) UnmarshalJSON(data []byte) error {
	var number json.Number
	if err := json.Unmarshal(data, &number); err != nil || string(data) == "null" {
		return err
	}
	amount, ok := new(big.Rat).SetString(number.String())
	if !ok || !amount.Mul(amount, big.NewRat(int64(Dollar), 1)).IsInt() || !amount.Num().IsInt64() {
		return fmt.Errorf("%s is not an amount of money", data)
	}
	*m = Money(amount.Num().Int64())
	return nil
}
