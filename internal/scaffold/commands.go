package scaffold

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"pawl/internal/config"
	"pawl/internal/offer"
	"pawl/internal/run"
	"pawl/internal/text"
)

// Commands are the part of a repository's configuration that says how to check it.
type Commands struct {
	Setup    string        `json:"setup"`
	Gates    []run.Gate    `json:"gates"`
	Sidecars []run.Sidecar `json:"sidecars"`
}

// WithRecommended returns the commands together with the offers that are recommended.
func (c Commands) WithRecommended(offers offer.Offers) Commands {
	c.Gates, c.Sidecars = slices.Clip(c.Gates), slices.Clip(c.Sidecars)
	var steps []string
	if c.Setup != "" {
		steps = []string{c.Setup}
	}
	for _, gate := range offers.Gates {
		if gate.Recommended {
			c.Gates = append(c.Gates, gate.Gate())
			steps = append(steps, gate.Setup...)
		}
	}
	c.Setup = config.JoinSetup(steps)
	for _, sidecar := range offers.Sidecars {
		if sidecar.Recommended {
			c.Sidecars = append(c.Sidecars, sidecar.Sidecar())
		}
	}
	return c
}

// YAML returns the commands as keys of a configuration. It includes an empty setup, so that none is detected.
func (c Commands) YAML() string {
	var none offer.Offers
	return entry{lines: field("setup", c.Setup)}.render("") + c.gatesYAML(none) + c.sidecarsYAML(none)
}

// OffersYAML returns offers as lines to add to a configuration. As in a new configuration, only those that are
// recommended are not commented out.
func OffersYAML(offers offer.Offers) string {
	var none Commands
	return none.setupYAML(offers) + none.gatesYAML(offers) + none.sidecarsYAML(offers)
}

// setupYAML returns the key `setup`, or "". A step is commented out if every gate that needs it is.
func (c Commands) setupYAML(offers offer.Offers) string {
	var (
		steps []string
		users = map[string][]string{}
		isOn  = map[string]bool{}
	)
	for _, gate := range offers.Gates {
		for _, step := range gate.Setup {
			if users[step] == nil {
				steps = append(steps, step)
			}
			users[step] = append(users[step], gate.Name)
			isOn[step] = isOn[step] || gate.Recommended
		}
	}
	if steps == nil && c.Setup != "" {
		return entry{lines: field("setup", c.Setup)}.render("")
	}
	var entries []entry
	if c.Setup != "" {
		entries = append(entries, entry{lines: scalar("-", c.Setup)})
	}
	for _, step := range steps {
		comment := "for " + text.List(users[step])
		entries = append(entries, entry{lines: scalar("-", step), comment: comment, isOff: !isOn[step]})
	}
	return section("setup", entries)
}

// gatesYAML returns the key `gates`, or "".
func (c Commands) gatesYAML(offers offer.Offers) string {
	var entries []entry
	for _, gate := range c.Gates {
		entries = append(entries, entry{lines: gateLines(gate)})
	}
	for _, gate := range offers.Gates {
		entries = append(entries, offered(gateLines(gate.Gate()), gate.Source(), gate.Reason))
	}
	return section("gates", entries)
}

// sidecarsYAML returns the key `sidecars`, or "".
func (c Commands) sidecarsYAML(offers offer.Offers) string {
	var entries []entry
	for _, sidecar := range c.Sidecars {
		entries = append(entries, entry{lines: sidecarLines(sidecar)})
	}
	for _, sidecar := range offers.Sidecars {
		entries = append(entries, offered(sidecarLines(sidecar.Sidecar()), sidecar.File, sidecar.Reason))
	}
	return section("sidecars", entries)
}

func gateLines(gate run.Gate) []string {
	var more []string
	if gate.Dir != "" {
		more = append(more, field("dir", gate.Dir)...)
	}
	if gate.Results != "" {
		more = append(more, field("results", gate.Results)...)
	}
	if gate.Timeout != run.DefaultGateTimeout {
		more = append(more, field("timeout", gate.Timeout.String())...)
	}
	if more == nil {
		return field(gate.Name, gate.Run)
	}
	return mapping(gate.Name, field("run", gate.Run), more)
}

func sidecarLines(sidecar run.Sidecar) []string {
	fields := [][]string{field("run", sidecar.Run), field("ready", sidecar.Ready)}
	if sidecar.Timeout != time.Minute {
		fields = append(fields, field("timeout", sidecar.Timeout.String()))
	}
	var env []string
	for _, name := range slices.Sorted(maps.Keys(sidecar.Env)) {
		env = append(env, field(name, sidecar.Env[name])...)
	}
	if env != nil {
		fields = append(fields, mapping("env", env))
	}
	return mapping(sidecar.Name, fields...)
}

// entry is one value of a YAML mapping or list. The YAML is written here, and not by a library, because an entry must
// stay valid when the user removes the comment marks from its lines.
type entry struct {
	lines   []string
	comment string
	// isOff is true if the entry is commented out.
	isOff bool
}

func offered(lines []string, source, reason string) entry {
	if reason == "" {
		return entry{lines: lines, comment: "from " + source}
	}
	return entry{lines: lines, comment: "from " + source + "; " + reason, isOff: true}
}

func (e entry) render(indent string) string {
	var out strings.Builder
	for i, line := range e.lines {
		if e.isOff {
			line = "# " + line
		}
		if i == 0 && e.comment != "" {
			line += "  # " + strings.Map(visible, text.FirstLine(e.comment, 300))
		}
		out.WriteString(indent + line + "\n")
	}
	return out.String()
}

// visible replaces a character that YAML or a reader could take for something else.
func visible(c rune) rune {
	if unicode.IsPrint(c) {
		return c
	}
	return '?'
}

// section returns a key with its entries. If they are all commented out, so is the key.
func section(key string, entries []entry) string {
	if entries == nil {
		return ""
	}
	isOn := func(e entry) bool { return !e.isOff }
	out := []string{entry{lines: []string{key + ":"}, isOff: !slices.ContainsFunc(entries, isOn)}.render("")}
	for _, e := range entries {
		out = append(out, e.render("  "))
	}
	return strings.Join(out, "")
}

func mapping(key string, fields ...[]string) []string {
	return append([]string{inline(key) + ":"}, indented(slices.Concat(fields...))...)
}

func field(key, value string) []string { return scalar(inline(key)+":", value) }

// scalar returns a value after a prefix. A script becomes a block, if a block can hold it exactly.
func scalar(prefix, value string) []string {
	lines := strings.Split(value, "\n")
	isFragile := func(line string) bool {
		return line == "" || strings.HasSuffix(line, " ") || strings.Map(visible, line) != line
	}
	if len(lines) == 1 || strings.HasPrefix(value, " ") || slices.ContainsFunc(lines, isFragile) {
		return []string{prefix + " " + inline(value)}
	}
	return append([]string{prefix + " |"}, indented(lines)...)
}

func indented(lines []string) []string {
	result := make([]string, len(lines))
	for i, line := range lines {
		result[i] = "  " + line
	}
	return result
}

// needsQuotes matches the text that YAML would not read as the same string.
var needsQuotes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^$|^[^A-Za-z_./(]|^\.[^/v]|: |:$| #| $|^(?i:null|true|false|yes|no|on|off|y|n)$`)
})

// inline returns a string as YAML on one line.
func inline(s string) string {
	switch {
	case strings.Map(visible, s) != s:
		return strconv.Quote(s) // YAML has all of Go's escapes.
	case needsQuotes().MatchString(s):
		return "'" + strings.ReplaceAll(s, "'", "''") + "'"
	default:
		return s
	}
}
