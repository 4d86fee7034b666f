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

// Severity is how grave an advisory is.
type Severity string

// Unknown is the severity of an advisory that states none. It may be anything, so it ranks above those that are known to be mild.
const Unknown Severity = "unknown"

var ranks = []Severity{"low", "medium", Unknown, "high", "critical"}

// Compare orders severities, the mildest first.
func (s Severity) Compare(other Severity) int {
	return slices.Index(ranks, s) - slices.Index(ranks, other)
}

// graver returns the graver of two ratings of one vulnerability. One that is known stands over none.
func graver(a, b Severity) Severity {
	if a == Unknown || b != Unknown && b.Compare(a) > 0 {
		return b
	}
	return a
}

type score struct{ Score string }

// label is a database's own rating, which may have any shape.
type label struct{ Severity json.RawMessage }

// rate takes a database's own word if it has one, and else the highest CVSS score.
func rate(own label, scores []score) Severity {
	named := func(word string) Severity {
		s := Severity(strings.Replace(strings.ToLower(strings.Trim(word, `"`)), "moderate", "medium", 1))
		if !slices.Contains(ranks, s) {
			return Unknown
		}
		return s
	}
	if s := named(string(own.Severity)); s != Unknown {
		return s
	}
	highest := Unknown
	for _, s := range scores {
		word, _ := cvss31.Rating(base(s.Score)) // There is no word for a vector that does not parse.
		highest = graver(highest, named(word))
	}
	return highest
}

func base(vector string) float64 {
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
