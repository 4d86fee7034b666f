package osv

import (
	"encoding/json"
	"slices"
	"strings"

	cvss20 "github.com/pandatix/go-cvss/20"
	cvss30 "github.com/pandatix/go-cvss/30"
	cvss31 "github.com/pandatix/go-cvss/31"
	cvss40 "github.com/pandatix/go-cvss/40"
)

// Severity is how serious an advisory is.
type Severity string

// Unknown is the severity of an advisory that states none. Such an advisory may be serious, so it ranks above those
// that are known to be mild.
const Unknown Severity = "unknown"

var severityOrder = []Severity{"low", "medium", Unknown, "high", "critical"}

// Compare orders severities, the mildest first.
func (s Severity) Compare(other Severity) int {
	return slices.Index(severityOrder, s) - slices.Index(severityOrder, other)
}

// moreSevere returns the higher of two ratings of one vulnerability. Any known rating takes precedence over Unknown.
func moreSevere(a, b Severity) Severity {
	if a == Unknown || b != Unknown && b.Compare(a) > 0 {
		return b
	}
	return a
}

// score contains a CVSS vector.
type score struct{ Score string }

// databaseInfo contains the source database's own rating, which may be any JSON value.
type databaseInfo struct{ Severity json.RawMessage }

// severityOf returns the source database's rating if there is one, and otherwise that of the highest CVSS score.
func severityOf(database databaseInfo, scores []score) Severity {
	if s := parseSeverity(string(database.Severity)); s != Unknown {
		return s
	}
	highest := Unknown
	for _, s := range scores {
		rating, _ := cvss31.Rating(cvssScore(s.Score)) // An invalid vector has an empty rating.
		highest = moreSevere(highest, parseSeverity(rating))
	}
	return highest
}

func parseSeverity(rating string) Severity {
	s := Severity(strings.ToLower(strings.Trim(rating, `"`)))
	switch {
	case s == "moderate":
		return "medium"
	case slices.Contains(severityOrder, s):
		return s
	default:
		return Unknown
	}
}

// cvssScore returns the score of a CVSS vector of any version, or -1 if the vector is invalid.
func cvssScore(vector string) float64 {
	if v, err := cvss40.ParseVector(vector); err == nil {
		return v.Score()
	}
	if v, err := cvss31.ParseVector(vector); err == nil {
		return v.BaseScore()
	}
	if v, err := cvss30.ParseVector(vector); err == nil {
		return v.BaseScore()
	}
	if v, err := cvss20.ParseVector(vector); err == nil {
		return v.BaseScore()
	}
	return -1
}
