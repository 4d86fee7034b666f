package app

import (
	"embed"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"pawl/internal/config"
)

//go:embed ci
var ciFiles embed.FS

// ciTargets has, for each thing that can start Pawl, its template and the file that is made of that.
var ciTargets = map[string][2]string{
	"github":  {"github.yml", ".github/workflows/pawl.yml"},
	"gitlab":  {"gitlab.yml", ".gitlab-ci.yml"},
	"systemd": {"systemd.service", config.Dir + "/pawl.service"},
	"launchd": {"launchd.plist", config.Dir + "/pawl.serve.plist"},
}

// CITargets lists the things that can start Pawl.
func CITargets() []string { return slices.Sorted(maps.Keys(ciTargets)) }

// ParseCI checks the name of something that can start Pawl.
func ParseCI(s string) (string, error) {
	if s = strings.ToLower(s); ciTargets[s][0] == "" {
		return "", fmt.Errorf("use one of: %s", strings.Join(CITargets(), ", "))
	}
	return s, nil
}

// ciFile returns the path and the content of a workflow or a unit.
func (a *App) ciFile(root, target string) (file, content string, err error) {
	name, file := ciTargets[target][0], ciTargets[target][1]
	if theirs, err := os.ReadFile(filepath.Join(root, file)); target == "gitlab" && err == nil && !strings.Contains(string(theirs), "pawl serve") {
		file = ".gitlab/ci/pawl.yml"
	}
	program, err := os.Executable()
	if err != nil {
		return "", "", err
	}
	env := maps.Clone(a.env)
	maps.DeleteFunc(env, func(name, _ string) bool {
		return !slices.Contains([]string{"PATH", "PAWL_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"}, name)
	})
	if env["PAWL_HOME"] != "" {
		env["PAWL_HOME"] = a.configDir
	}
	percent := strings.NewReplacer("%", "%%").Replace
	parsed, err := template.New(name).Delims("[[", "]]").Funcs(template.FuncMap{
		"percent": percent,
		"script":  ciScript,
		"unit":    func(s string) string { return percent(strconv.Quote(s)) },
		"shell":   func(s string) (string, error) { return syntax.Quote(s, syntax.LangBash) },
	}).ParseFS(ciFiles, "ci/"+name)
	if err != nil {
		return "", "", err
	}
	var out strings.Builder
	err = parsed.Execute(&out, struct {
		Program, Root, File, Keys, Log string
		Env                            map[string]string
		Crons                          []string
	}{program, root, filepath.Join(root, file), filepath.Join(a.configDir, "keys.env"), a.expand("~/Library/Logs/pawl.log"), env, crons(root)})
	return file, out.String(), err
}

// ciScript returns a script that the workflows share, with all but its first line indented for a block of YAML.
func ciScript(name string, indent int) (string, error) {
	script, err := ciFiles.ReadFile("ci/" + name)
	return strings.ReplaceAll(strings.TrimSpace(string(script)), "\n", "\n"+strings.Repeat(" ", indent)), err
}

// crons returns cron lines, in UTC, that cover every slot of the loops in the next year. Each slot is rounded up to five minutes, the least that CI allows.
func crons(root string) (lines []string) {
	const step = 5 * time.Minute
	type when struct{ hours, days map[int]bool }
	byMinute := map[int]when{}
	for loop, err := range config.LoadLoops(root) {
		end := time.Now().AddDate(1, 0, 0)
		for at := loop.Schedule.Next(time.Now()); err == nil && !at.IsZero() && at.Before(end); at = loop.Schedule.Next(at) {
			at = at.UTC().Add(step - time.Nanosecond).Truncate(step)
			if byMinute[at.Minute()].hours == nil {
				byMinute[at.Minute()] = when{map[int]bool{}, map[int]bool{}}
			}
			byMinute[at.Minute()].hours[at.Hour()], byMinute[at.Minute()].days[int(at.Weekday())] = true, true
		}
	}
	field := func(set map[int]bool, all int) string {
		if len(set) == all {
			return "*"
		}
		return strings.ReplaceAll(strings.Trim(fmt.Sprint(slices.Sorted(maps.Keys(set))), "[]"), " ", ",")
	}
	for _, minute := range slices.Sorted(maps.Keys(byMinute)) {
		lines = append(lines, fmt.Sprintf("%d %s * * %s", minute, field(byMinute[minute].hours, 24), field(byMinute[minute].days, 7)))
	}
	if lines == nil {
		return []string{"0 0 * * *"}
	}
	return lines
}
