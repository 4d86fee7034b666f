package run

import "slices"

// Alert is one vulnerability of one package. Every report lists all that it has found, and each place that announces
// them keeps track of those that it has announced.
type Alert struct {
	Package string `json:"package"`
	// IDs lists the advisory's ID and its aliases. A later report may have more of them, in another order.
	IDs []string `json:"ids"`
	// Text is one line of plain text that names the package and says how serious the vulnerability is.
	Text string `json:"text"`
	URL  string `json:"url"`
}

// Key identifies the alert. Keys are stored, so their format must not change.
func (a Alert) Key() string { return a.Package + " " + a.IDs[0] }

// IsAmong reports whether the alert has one of some keys under any of its IDs.
func (a Alert) IsAmong(keys []string) bool {
	return slices.ContainsFunc(a.IDs, func(id string) bool { return slices.Contains(keys, a.Package+" "+id) })
}
