package scaffold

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
	"pawl/internal/home"
)

//go:embed ci
var ciTemplates embed.FS

// ciTargets has, for each system that can start Pawl, the name of its template and the file to write.
var ciTargets = map[string]struct{ template, file string }{
	"github":  {"github.yml", ".github/workflows/pawl.yml"},
	"gitlab":  {"gitlab.yml", gitlabPipeline},
	"systemd": {"systemd.service", config.Dir + "/pawl.service"},
	"launchd": {"launchd.plist", config.Dir + "/pawl.serve.plist"},
}

// CITargets lists the systems that can start Pawl.
func CITargets() []string { return slices.Sorted(maps.Keys(ciTargets)) }

// ParseCITarget checks the name of a system that can start Pawl, and returns it in lower case.
func ParseCITarget(name string) (string, error) {
	name = strings.ToLower(name)
	if _, ok := ciTargets[name]; !ok {
		return "", fmt.Errorf("use one of: %s", strings.Join(CITargets(), ", "))
	}
	return name, nil
}

// ciFile returns the path of a target's file. GitLab has a single pipeline file, so if that already exists for another
// purpose, Pawl's job goes into a file for it to include.
func ciFile(root, target string) string {
	file := ciTargets[target].file
	if target != "gitlab" {
		return file
	}
	existing, err := os.ReadFile(filepath.Join(root, file))
	if err == nil && !strings.Contains(string(existing), "pawl serve") {
		return ".gitlab/ci/pawl.yml"
	}
	return file
}

// ciData is the input of the templates.
type ciData struct {
	// Program is the path of this executable.
	Program string
	// Root is the repository's root.
	Root string
	// File is the absolute path of the file that is being written.
	File string
	// Keys is the file from which a service reads the user's keys.
	Keys string
	// Log is the file to which a service on macOS writes its log.
	Log string
	// Env has the variables that a service needs to find the same tools and state as this process.
	Env   map[string]string
	Crons []string
	// Stage is the stage of the job on GitLab.
	Stage string
}

// renderCI returns the content of a target's workflow or unit.
func renderCI(h *home.Home, root, target, file string) (string, error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	env := map[string]string{}
	for _, name := range []string{"PATH", "PAWL_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"} {
		if value, ok := h.Env[name]; ok {
			env[name] = value
		}
	}
	if env["PAWL_HOME"] != "" {
		env["PAWL_HOME"] = h.ConfigDir() // The variable may be a relative path.
	}

	name := ciTargets[target].template
	escapePercent := strings.NewReplacer("%", "%%").Replace
	parsed, err := template.New(name).Delims("[[", "]]").Funcs(template.FuncMap{
		"percent": escapePercent,
		"script":  indentedScript,
		"unit":    func(s string) string { return escapePercent(strconv.Quote(s)) },
		"shell":   func(s string) (string, error) { return syntax.Quote(s, syntax.LangBash) },
	}).ParseFS(ciTemplates, "ci/"+name)
	if err != nil {
		return "", err
	}
	stage, _ := gitlabStage(root)
	var content strings.Builder
	err = parsed.Execute(&content, ciData{
		Program: program,
		Root:    root,
		File:    filepath.Join(root, file),
		Keys:    filepath.Join(h.ConfigDir(), "keys.env"),
		Log:     h.Expand("~/Library/Logs/pawl.log"),
		Env:     env,
		Crons:   cronLines(loopSchedules(root), time.Now()),
		Stage:   stage,
	})
	return content.String(), err
}

// indentedScript returns a script that the workflows share, with all lines but the first indented for a YAML block.
func indentedScript(name string, indent int) (string, error) {
	script, err := ciTemplates.ReadFile("ci/" + name)
	return strings.ReplaceAll(strings.TrimSpace(string(script)), "\n", "\n"+strings.Repeat(" ", indent)), err
}
