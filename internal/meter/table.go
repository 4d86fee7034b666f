package meter

import (
	_ "embed" // The price table.
	"encoding/json"
	"sync"
	"time"
)

//go:embed prices.json
var pricesJSON []byte

// Table is the built-in price list. `make prices` generates it.
type Table struct {
	// Checked is the day on which the prices were last read from their sources.
	Checked string `json:"checked"`
	// Models are keyed by PROVIDER/MODEL. Only an exact name matches.
	Models map[string]Listing `json:"models"`
}

// Listing is one model's price, sizes and options.
type Listing struct {
	Price Price `json:"price"`
	// Later is a price that has been announced for a later day.
	Later *Price `json:"later,omitempty"`
	// LaterFrom is the first day on which Later applies.
	LaterFrom string `json:"later_from,omitempty"`
	// Context is the most tokens that a prompt may have.
	Context int64 `json:"context"`
	// MaxOutput is the most tokens that a reply may have.
	MaxOutput int64 `json:"max_output"`
	// Efforts are the values that the model accepts for its effort.
	Efforts          []string `json:"efforts,omitempty"`
	AdaptiveThinking bool     `json:"adaptive_thinking,omitempty"`
	Source           string   `json:"source"`
}

// PriceAt returns the price for a run that starts at t.
// An announced price applies a day early, to allow for time zones and long runs.
func (l Listing) PriceAt(t time.Time) Price {
	if l.Later != nil && t.UTC().AddDate(0, 0, 1).Format(time.DateOnly) >= l.LaterFrom {
		return *l.Later
	}
	return l.Price
}

// Prices returns the built-in price list.
var Prices = sync.OnceValue(func() Table {
	var table Table
	if err := json.Unmarshal(pricesJSON, &table); err != nil {
		panic("meter: the embedded price table is broken: " + err.Error())
	}
	return table
})
