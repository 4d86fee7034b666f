// Package verdict keeps what an agent has said about each finding of a dependency sweep, for as long as it holds.
//
// A verdict holds until its finding or the code that it rests on changes. How much code that is depends on what a wrong
// verdict would cost: "reachable" rests only on the lines that it cites, and "unused" on every file that uses the
// package and every line that names a package which brings it in. So it ends when the code starts to use the package,
// or to use it differently.
package verdict

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"pawl/internal/pattern"
	"pawl/internal/text"
)

// Rating says whether production code can reach a vulnerability.
type Rating string

// The ratings. A verdict about a finding that is not a vulnerability is Unclear.
const (
	Reachable   Rating = "reachable"
	Unclear     Rating = ""
	Unused      Rating = "unused"
	Development Rating = "development"
)

const (
	// maxText limits the length of a verdict.
	maxText = 800
	// maxMisses is how often an agent is asked about a vulnerability without giving an answer that can be used.
	maxMisses = 2
	// retention is how long a verdict is kept after its finding was last seen, because a finding may return.
	retention = 90 * 24 * time.Hour
)

// Subject is a finding, as far as a verdict depends on it.
type Subject struct {
	// ID stays the same while the finding changes.
	ID string
	// Facts is a digest of what the agent is told about the finding.
	Facts string
	// Names lists the names by which code uses the package, and ParentNames those of the packages that bring it in.
	Names, ParentNames []string
	IsVulnerability    bool
}

// Verdict is what an agent has said about one finding. It is stored, so its JSON names must not change.
type Verdict struct {
	Rating Rating `json:"rating,omitempty"`
	// Text cites each of the Places as path:line. It is empty if the agent said nothing.
	Text   string  `json:"text,omitempty"`
	Places []Place `json:"places,omitempty"`
	// Judged is the time of the scan that asked for the verdict, and Seen that of the last one that had its finding.
	Judged time.Time `json:"judged"`
	Seen   time.Time `json:"seen"`
	// Misses counts the answers in a row that were missing, or that cited a place which does not exist.
	Misses int `json:"misses,omitempty"`

	Facts string `json:"facts"`
	// Usage is a digest of the code that uses the package.
	Usage    string `json:"usage,omitempty"`
	Revision string `json:"revision,omitempty"`
}

// Status is what is known about a finding.
type Status struct {
	// Verdict is the last one, with its places where they are now. It is zero if there is none.
	Verdict
	// Outdated means that the finding or the code has changed since the verdict.
	Outdated bool
}

// IsDue reports whether an agent should be asked about the finding.
func (s Status) IsDue() bool {
	return s.Judged.IsZero() || s.Outdated || s.Misses > 0 && s.Misses < maxMisses
}

// Book holds the verdicts of one loop, by the ID of their subject.
type Book map[string]Verdict

// Check returns what is known about a finding in some code. The Revision of the result changes when a verdict becomes
// outdated, and not when the next verdict replaces it, so that a loop can tell a week with work from one without.
func (b Book) Check(s Subject, code *Code) Status {
	v, known := b[s.ID]
	if !known {
		return Status{}
	}
	usage := code.usage(s, v)
	moved, lost := code.follow(v.Places)
	if v.Facts != s.Facts || v.Usage != usage || lost != nil {
		v.Revision = text.Digest(append(lost, v.Revision, s.Facts, usage)...)
		return Status{Verdict: v, Outdated: true}
	}
	v.Text = Rewrite(v.Text, v.Places, func(s string) string { return s }, func(i int) string { return moved[i].String() })
	v.Places = moved
	return Status{Verdict: v}
}

// Record stores an agent's answer about a finding, which is empty if the agent gave none. scanned is the time of the
// scan that asked. Recording the same answer again changes nothing, and neither does the answer to an older scan.
func (b Book) Record(s Subject, code *Code, answer string, scanned time.Time) {
	last := b.Check(s, code)
	if last.Judged.After(scanned) || answer == "" && !last.IsDue() {
		return
	}
	v := Verdict{Judged: scanned, Seen: scanned, Facts: s.Facts, Revision: last.Revision}
	v.Text = text.FirstLine(answer, maxText)
	if s.IsVulnerability {
		v.Rating, v.Text = cutRating(v.Text)
	}
	var allExist bool
	v.Text, v.Places, allExist = code.resolve(v.Text)
	if s.IsVulnerability && (answer == "" || !allExist) {
		// An agent that invents a place may have invented the rest, so its answer must not make a finding less urgent.
		if v.Rating != Reachable {
			v.Rating = Unclear
		}
		switch {
		case last.Judged.Equal(scanned):
			v.Misses = max(1, last.Misses)
		case last.Outdated:
			v.Misses = 1
		default:
			v.Misses = last.Misses + 1
		}
	}
	v.Usage = code.usage(s, v)
	b[s.ID] = v
}

// Prune notes which findings a scan has seen, and forgets the verdicts of those that have long been gone.
func (b Book) Prune(seen []Subject, now time.Time) {
	for _, s := range seen {
		if v, known := b[s.ID]; known && now.After(v.Seen) {
			v.Seen = now
			b[s.ID] = v
		}
	}
	for id, v := range b {
		if now.Sub(v.Seen) > retention {
			delete(b, id)
		}
	}
}

// ratingWord matches the word that starts an answer, and the punctuation that sets it apart from the rest.
var ratingWord = regexp.MustCompile(`(?i)^[*_\s]*(?:(reachable|used)|` +
	`(unused|unreachable|not (?:used|reachable|reached))|` +
	`(development|dev[- ]only|tests? only)|(unclear|unknown))\b([*_]*\s*(?:[:.,;—–]|-\s|$)[*_\s]*)?`)

// cutRating returns the rating that starts an answer, and the rest of the answer.
func cutRating(answer string) (Rating, string) {
	match := ratingWord.FindStringSubmatch(answer)
	if match == nil {
		return Unclear, answer
	}
	rating := []Rating{Reachable, Unused, Development, Unclear}[slices.IndexFunc(match[1:5], func(word string) bool {
		return word != ""
	})]
	if rest := answer[len(match[0]):]; match[5] != "" && rest != "" {
		return rating, rest
	}
	if match[5] == "" && rating != Reachable {
		return Unclear, answer // The word starts a sentence, which may go on to say the opposite.
	}
	return rating, answer
}

// Place is a line of the repository.
type Place struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	// Context is a digest of the line and those around it, by which it is found again if it moves.
	Context string `json:"context,omitempty"`
}

func (p Place) String() string { return p.Path + ":" + strconv.Itoa(p.Line) }

// Rewrite returns a verdict's text with each citation replaced by what cite returns for the index of its place, and
// with prose applied to the text in between.
func Rewrite(s string, places []Place, prose func(string) string, cite func(int) string) string {
	var out strings.Builder
	done := 0
	for _, at := range pattern.FindLocations(s) {
		if i := slices.IndexFunc(places, func(p Place) bool { return p.String() == s[at.Start:at.End] }); i >= 0 {
			out.WriteString(prose(s[done:at.Start]) + cite(i))
			done = at.End
		}
	}
	return out.String() + prose(s[done:])
}
