package config

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"pawl/internal/glob"
	"pawl/internal/run"
	"pawl/internal/text"
)

// A scalarType says how one kind of single value is parsed and described.
type scalarType[T any] struct {
	// name is shown on the reference page. It is empty for an enum, whose choices are shown instead.
	name   string
	parse  func(string) (T, error)
	schema func() *jsonschema.Schema
	// keepsSpaces is described at [scalar].
	keepsSpaces bool
}

// These regular expressions are shared by the readers and the schemas, so they must mean the same in Go and in
// JavaScript.
const (
	absolutePattern  = `^(/|~/)`
	branchPattern    = `^[^\s~^:?*\[\\-][^\s~^:?*\[\\]*$`
	forgeHostPattern = `^[^/@\s]+$`
	labelPattern     = `^[^,]+$`
	modelPattern     = `^[\w.-]+/[!-~]+$`
	namePattern      = `^[A-Za-z][\w-]{0,31}$`
	notBlankPattern  = `\S`
	packagePattern   = `^[\w@*][\w@*./+~!-]*$`
	toolPattern      = `^[\w./-]+$`
	variablePattern  = `^[A-Za-z_]\w{0,63}$`
)

// checkPattern returns s, with an error if s does not match pattern. The error says that s is not what.
func checkPattern(s, pattern, what string) (string, error) {
	if !regexp.MustCompile(pattern).MatchString(s) {
		return "", fmt.Errorf("%q is not %s", s, what)
	}
	return s, nil
}

func parseString(s string) (string, error) { return s, nil }

var stringType = scalarType[string]{
	name:   "string",
	parse:  parseString,
	schema: func() *jsonschema.Schema { return textSchema("") },
}

// sentenceType is text that must not be blank. The reader of the enclosing table checks that.
var sentenceType = scalarType[string]{
	name:   "string",
	parse:  parseString,
	schema: func() *jsonschema.Schema { return textSchema(notBlankPattern) },
}

// enum returns the type whose values are the given words.
func enum[T ~string](choices ...T) scalarType[T] {
	return scalarType[T]{
		parse:  func(s string) (T, error) { return parseEnum(s, choices...) },
		schema: func() *jsonschema.Schema { return enumSchema(choices...) },
	}
}

// parseEnum returns the choice that equals s in any letter case.
func parseEnum[T ~string](s string, choices ...T) (T, error) {
	names := make([]string, len(choices))
	for i, choice := range choices {
		if strings.EqualFold(s, string(choice)) {
			return choice, nil
		}
		names[i] = string(choice)
	}
	return "", fmt.Errorf("%q is not one of: %s", s, strings.Join(names, ", "))
}

var boolType = scalarType[bool]{
	name: "boolean",
	parse: func(s string) (bool, error) {
		word, err := parseEnum(s, "true", "false", "yes", "no")
		return word == "true" || word == "yes", err
	},
	schema: func() *jsonschema.Schema { return anyOf(&jsonschema.Schema{Type: "boolean"}, enumSchema("yes", "no")) },
}

// maxCount is far above any useful number of steps or tokens, and far below an overflow.
const maxCount = 1_000_000_000

// ParseCount parses a whole number of at least 1, such as 20, 200_000 or 200k.
func ParseCount[T int | int64](s string) (T, error) {
	lower := strings.ToLower(s)
	digits, scale := strings.ReplaceAll(lower, "_", ""), int64(1)
	if rest, ok := strings.CutSuffix(lower, "k"); ok {
		digits, scale = rest, 1e3
	} else if rest, ok := strings.CutSuffix(lower, "m"); ok {
		digits, scale = rest, 1e6
	}
	n, err := strconv.ParseInt(digits, 10, 32)
	if err != nil || n < 1 || n*scale > maxCount {
		return 0, fmt.Errorf("%q is not a whole number from 1 to %d", s, maxCount)
	}
	return T(n * scale), nil
}

// count returns a count that is parsed into target.
func count[T int | int64](target *T) value {
	return one(target, scalarType[T]{name: "count", parse: ParseCount[T], schema: countSchema})
}

func countSchema() *jsonschema.Schema {
	return &jsonschema.Schema{
		Types:   []string{"integer", "string"},
		Pattern: `^0*[1-9]([\d_]*|\d*[kKmM])$`,
		Minimum: new(1.0),
		Maximum: new(float64(maxCount)),
	}
}

const day = 24 * time.Hour

// ParseDuration parses a positive length of time, such as 90s, 30m or 1h30m.
func ParseDuration(s string) (time.Duration, error) {
	const longest = 30 * day
	d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(s, " ", "")))
	if err != nil || d <= 0 || d > longest {
		return 0, fmt.Errorf("%q is not a length of time above zero and up to %s: write it like 90s, 30m or 2h",
			s, text.Duration(longest))
	}
	return d, nil
}

var durationType = scalarType[time.Duration]{
	name:   "duration",
	parse:  ParseDuration,
	schema: func() *jsonschema.Schema { return stringSchema(`^([\d.]+ *(ns|us|µs|ms|s|m|h) *)+$`) },
}

// ParseAge parses a number of days, such as 30d. Zero is allowed.
func ParseAge(s string) (time.Duration, error) {
	days, err := strconv.ParseUint(strings.TrimSuffix(strings.ToLower(s), "d"), 10, 16)
	if err != nil {
		return 0, fmt.Errorf("%q is not a number of days: write it like 30d", s)
	}
	return time.Duration(days) * day, nil
}

var ageType = scalarType[time.Duration]{
	name:  "days",
	parse: ParseAge,
	schema: func() *jsonschema.Schema {
		return &jsonschema.Schema{
			Types:   []string{"string", "integer"},
			Pattern: `^\d{1,5}d?$`,
			Minimum: new(0.0),
			Maximum: new(float64(math.MaxUint16)),
		}
	},
}

var moneyType = scalarType[run.Money]{
	name:  "money",
	parse: run.ParseMoney,
	schema: func() *jsonschema.Schema {
		return &jsonschema.Schema{
			Types:   []string{"number", "string"},
			Pattern: `^(\$|USD)? ?(\d+(\.\d{0,9})?|\.\d{1,9}) ?(\$|USD)?$`,
			Minimum: new(0.0),
			Maximum: new(run.MaxMoney.Dollars()),
		}
	},
}

// ParseModel checks that s has the form PROVIDER/MODEL.
func ParseModel(s string) (string, error) {
	const what = "a model: write PROVIDER/MODEL, like anthropic/claude-sonnet-5-5 or ollama/qwen3"
	return checkPattern(s, modelPattern, what)
}

var modelType = scalarType[string]{
	name:   "model",
	parse:  ParseModel,
	schema: func() *jsonschema.Schema { return stringSchema(modelPattern) },
}

// ParseEffort parses the name of an effort level.
func ParseEffort(s string) (run.Effort, error) { return parseEnum(s, run.Efforts()...) }

var effortType = scalarType[run.Effort]{
	parse:  ParseEffort,
	schema: func() *jsonschema.Schema { return enumSchema(run.Efforts()...) },
}

// ParseURL checks that s is an HTTP or HTTPS URL without credentials.
func ParseURL(s string) (string, error) {
	if strings.Contains(s, "@") {
		return "", errors.New("a URL must contain no credentials")
	}
	u, err := url.Parse(s)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", fmt.Errorf("%q is not a URL that starts with http:// or https://", s)
	}
	return s, nil
}

var urlType = scalarType[string]{
	name:   "URL",
	parse:  ParseURL,
	schema: func() *jsonschema.Schema { return stringSchema(`^https?://[^@/][^@]*$`) },
}

func parseVariable(s string) (string, error) {
	return checkPattern(s, variablePattern, "the name of an environment variable")
}

func variableSchema() *jsonschema.Schema { return stringSchema(variablePattern) }

var variableType = scalarType[string]{name: "variable name", parse: parseVariable, schema: variableSchema}

// secretVariableType is the name of a variable that contains a secret. Its error does not repeat the value, because
// a common mistake is to write the secret itself.
var secretVariableType = scalarType[string]{
	name: "variable name",
	parse: func(s string) (string, error) {
		if _, err := parseVariable(s); err != nil {
			return "", errors.New("give the name of the environment variable that holds the key, not the key")
		}
		return s, nil
	},
	schema: variableSchema,
}

// parseName checks the name of an agent, a subagent or an MCP server.
func parseName(s string) (string, error) {
	return checkPattern(s, namePattern, "a name of up to 32 letters, digits, dashes and underscores")
}

var globType = scalarType[string]{
	name:   "glob",
	parse:  glob.Parse,
	schema: func() *jsonschema.Schema { return textSchema(`^[^!]`) },
}
