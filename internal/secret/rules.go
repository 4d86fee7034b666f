package secret

import (
	"cmp"
	"context"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	gitleaks "github.com/zricethezav/gitleaks/v8/config"
)

// Finding is something that has the form of a credential.
type Finding struct {
	// Rule is the name of the gitleaks rule, such as "github-pat".
	Rule  string
	Value string
}

type rule struct {
	ID, Regex, Path string
	Entropy         float64
	SecretGroup     int
	Keywords        literals
	Allowlists      []allowlist

	// searcher compiles the rule when it is first needed.
	searcher func() *searcher
}

type allowlist struct {
	Regexes, Stopwords []string
	RegexTarget        string
}

type ruleSet struct {
	Rules     []rule
	Allowlist allowlist
}

// The rules are gitleaks' own. Its detector is not used: that would compile them all for every
// diff, link a library for each archive format, and obey a "gitleaks:allow" that an agent can write.
var rules = sync.OnceValue(func() ruleSet {
	var set ruleSet
	if err := toml.Unmarshal([]byte(gitleaks.DefaultConfig), &set); err != nil {
		panic("secret: the rules of gitleaks do not load: " + err.Error())
	}
	// These go by the place of a value and not by its form, so they take examples for credentials. A violation discards a run's work.
	guesses := []string{"generic-api-key", "curl-auth-header", "curl-auth-user", "hashicorp-tf-password", "kubernetes-secret-yaml"}
	set.Rules = slices.DeleteFunc(set.Rules, func(r rule) bool { return slices.Contains(guesses, r.ID) || r.Regex == "" })
	for i, r := range set.Rules {
		for k, keyword := range r.Keywords {
			r.Keywords[k] = lowerASCII(keyword)
		}
		set.Rules[i].searcher = sync.OnceValue(func() *searcher { return newSearcher(r.Regex) })
	}
	return set
})

var compiled sync.Map

func pattern(source string) *regexp.Regexp {
	re, ok := compiled.Load(source)
	if !ok {
		re, _ = compiled.LoadOrStore(source, regexp.MustCompile(source))
	}
	return re.(*regexp.Regexp)
}

// Find returns what looks like a credential in the text of a file. It takes time in proportion to the text's length,
// and fails only when ctx is done.
func Find(ctx context.Context, path, text string) ([]Finding, error) {
	var found []Finding
	set, lower, seen := rules(), lowerASCII(text), map[Finding]bool{}
	for _, r := range set.Rules {
		if !r.Keywords.occurIn(lower) || !pattern(r.Path).MatchString(path) {
			continue
		}
		for match := range r.searcher().matches(text, lower) {
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			} else if match == nil {
				continue
			}
			finding := Finding{Rule: r.ID, Value: cmp.Or(cmp.Or(match[max(1, r.SecretGroup):]...), match[0])}
			if !seen[finding] && r.accepts(match[0], finding.Value) && !set.Allowlist.allows(match[0], finding.Value) {
				found, seen[finding] = append(found, finding), true
			}
		}
	}
	return found, nil
}

// accepts reports whether the value in a match of the rule counts as a credential.
func (r rule) accepts(match, value string) bool {
	if r.ID == "private-key" && !pattern(`[A-Za-z0-9+/]{32}`).MatchString(value) {
		return false // Code that only names the two ends of a key.
	}
	allows := func(list allowlist) bool { return list.allows(match, value) }
	return entropy(value) > r.Entropy && !slices.ContainsFunc(r.Allowlists, allows)
}

func (a allowlist) allows(match, value string) bool {
	target := value
	if a.RegexTarget != "" {
		target = match
	}
	return slices.ContainsFunc(a.Regexes, func(source string) bool { return pattern(source).MatchString(target) }) ||
		slices.ContainsFunc(a.Stopwords, func(word string) bool { return strings.Contains(strings.ToLower(value), word) })
}

// entropy is Shannon's, in bits for each byte.
func entropy(s string) (bits float64) {
	var counts [256]float64
	for i := range len(s) {
		counts[s[i]]++
	}
	for _, count := range counts {
		if share := count / float64(len(s)); count > 0 {
			bits -= share * math.Log2(share)
		}
	}
	return bits
}
