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

// Finding is a value that looks like a credential.
type Finding struct {
	// Rule says how the value was recognized. For [Find], it is the name of a gitleaks rule, such as "github-pat".
	Rule  string
	Value string
}

// ruleSet is the part of the gitleaks configuration that Pawl uses. The exported fields are decoded from TOML.
type ruleSet struct {
	Rules []rule
	// Allowlist applies to all rules.
	Allowlist allowlist
}

// rule describes one format of credential.
type rule struct {
	ID    string
	Regex string
	// Path is a regular expression for the files that the rule applies to. An empty Path matches every file.
	Path string
	// Entropy is the threshold that the entropy of a credential exceeds.
	Entropy float64
	// SecretGroup is the group of Regex that captures the credential. If it is 0, the first group that matched is used.
	SecretGroup int
	// Keywords are in lowercase. The rule applies only to a text that contains one of them.
	Keywords   literals
	Allowlists []allowlist

	// searcher compiles Regex when it is first needed.
	searcher func() *searcher
}

// allowlist describes matches that are not credentials, such as the examples in documentation.
type allowlist struct {
	Regexes   []string
	Stopwords []string
	// RegexTarget is empty if Regexes apply to the credential. Otherwise they apply to the rule's entire match.
	RegexTarget string
}

// impreciseRules go by the position of a value instead of its format, so they mistake examples for credentials.
// Pawl omits them because a finding discards a run's work.
var impreciseRules = []string{
	"generic-api-key", "curl-auth-header", "curl-auth-user", "hashicorp-tf-password", "kubernetes-secret-yaml",
}

// rules returns the default rules of gitleaks. Pawl does not use the gitleaks detector, which would compile all rules
// for every diff, link a library for each archive format, and obey a "gitleaks:allow" comment that an agent can write.
var rules = sync.OnceValue(func() ruleSet {
	var set ruleSet
	if err := toml.Unmarshal([]byte(gitleaks.DefaultConfig), &set); err != nil {
		panic("secret: the rules of gitleaks do not load: " + err.Error())
	}
	set.Rules = slices.DeleteFunc(set.Rules, func(r rule) bool {
		return r.Regex == "" || slices.Contains(impreciseRules, r.ID)
	})
	for i := range set.Rules {
		r := &set.Rules[i]
		for k, keyword := range r.Keywords {
			r.Keywords[k] = lowerASCII(keyword)
		}
		r.searcher = sync.OnceValue(func() *searcher { return newSearcher(r.Regex) })
	}
	return set
})

// regexpCache maps the source of a regular expression to its *regexp.Regexp.
var regexpCache sync.Map

// cachedRegexp is like [regexp.MustCompile], but compiles each expression only once.
func cachedRegexp(source string) *regexp.Regexp {
	re, ok := regexpCache.Load(source)
	if !ok {
		re, _ = regexpCache.LoadOrStore(source, regexp.MustCompile(source))
	}
	return re.(*regexp.Regexp)
}

// Find returns the values in the text of a file that have the format of a credential. It takes time in proportion to
// the length of the text, and fails only when ctx is done.
func Find(ctx context.Context, path, text string) ([]Finding, error) {
	set := rules()
	lower := lowerASCII(text)
	seen := map[Finding]bool{}
	var found []Finding
	for _, r := range set.Rules {
		if !r.Keywords.occurIn(lower) || !cachedRegexp(r.Path).MatchString(path) {
			continue
		}
		for groups := range r.searcher().matches(text, lower) {
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
			if groups == nil {
				continue
			}
			match := groups[0]
			finding := Finding{Rule: r.ID, Value: r.credential(groups)}
			if !seen[finding] && r.accepts(match, finding.Value) && !set.Allowlist.allows(match, finding.Value) {
				seen[finding] = true
				found = append(found, finding)
			}
		}
	}
	return found, nil
}

// credential returns the first non-empty group of a match, starting at SecretGroup, or else the entire match.
func (r rule) credential(groups []string) string {
	return cmp.Or(cmp.Or(groups[max(1, r.SecretGroup):]...), groups[0])
}

// accepts reports whether the value in a match of the rule counts as a credential.
func (r rule) accepts(match, value string) bool {
	if r.ID == "private-key" && !cachedRegexp(`[A-Za-z0-9+/]{32}`).MatchString(value) {
		return false // This is code that only mentions the BEGIN and END lines of a key.
	}
	allows := func(list allowlist) bool { return list.allows(match, value) }
	return entropy(value) > r.Entropy && !slices.ContainsFunc(r.Allowlists, allows)
}

// allows reports whether the list exempts the value in a match.
func (a allowlist) allows(match, value string) bool {
	target := value
	if a.RegexTarget != "" {
		target = match
	}
	for _, source := range a.Regexes {
		if cachedRegexp(source).MatchString(target) {
			return true
		}
	}
	lower := strings.ToLower(value)
	return slices.ContainsFunc(a.Stopwords, func(word string) bool { return strings.Contains(lower, word) })
}

// entropy returns the Shannon entropy of s, in bits per byte.
func entropy(s string) float64 {
	var counts [256]float64
	for i := range len(s) {
		counts[s[i]]++
	}
	var bits float64
	for _, count := range counts {
		if count > 0 {
			share := count / float64(len(s))
			bits -= share * math.Log2(share)
		}
	}
	return bits
}
