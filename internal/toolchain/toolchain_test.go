package toolchain

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pawl/internal/glob"
)

func TestEveryToolchainIsComplete(t *testing.T) {
	names := map[string]bool{}
	for _, tc := range All() {
		if tc.Name == "" || names[tc.Name] {
			t.Errorf("the name %q is empty or is used twice", tc.Name)
		}
		names[tc.Name] = true
		t.Run(tc.Name, func(t *testing.T) {
			checkPatterns(t, tc)
			checkPaths(t, tc)
			checkConsistency(t, tc)
			if tc.Project.Detect != nil {
				checkDetection(t, tc)
			}
		})
	}
}

// checkDetection checks what a toolchain needs once Pawl detects its projects.
func checkDetection(t *testing.T, tc *Toolchain) {
	recipe, err := tc.Project.Detect(Directory{Installed: func(string) bool { return true }})
	if err != nil || recipe != (Recipe{}) {
		t.Errorf("Detect finds %+v in an empty directory (%v)", recipe, err)
	}
	required := map[string]bool{
		"Project.Markers": len(tc.Project.Markers) > 0,
		"Programs.Tools":  len(tc.Programs.Tools) > 0,
		"a list of the files that decide the tests": len(tc.Tests.Settings)+len(tc.Tests.Scripts)+
			len(tc.Tests.Mixed) > 0,
	}
	if !tc.Project.Fallback {
		required["Dependencies.Manifests"] = len(tc.Dependencies.Manifests) > 0
		required["Sandbox.OfflineEnv"] = len(tc.Sandbox.OfflineEnv) > 0
		required["a registry"] = len(tc.Registry.Defaults)+len(tc.Registry.SetupHosts) > 0
		required["Source.Extensions"] = len(tc.Source.Extensions) > 0
		required["Source.Language"] = tc.Source.Language != nil
		required["Audit.Linters"] = len(tc.Audit.Linters) > 0
		required["a marker that is a manifest"] = slices.ContainsFunc(tc.Project.Markers, IsManifest)
	}
	for what, present := range required {
		if !present {
			t.Errorf("%s is missing", what)
		}
	}
}

// checkPatterns matters because patterns are compiled on first use, and because an empty pattern matches everything.
func checkPatterns(t *testing.T, tc *Toolchain) {
	regexps := slices.Concat(
		tc.Dependencies.Manifests, tc.Dependencies.Outputs, tc.Dependencies.VendorDirs,
		tc.Programs.Interpreters,
		tc.Registry.Variables, tc.Registry.PublicSettings, tc.Registry.Publishing, tc.Registry.HostLogins,
		tc.Tests.FailureLines, tc.Tests.PassLines, tc.Tests.NotStarted,
		tc.Source.Generated, tc.Source.Auxiliary,
		tc.Audit.Linters, tc.Audit.TestRunners, tc.Audit.ScriptFiles, tc.Audit.ScriptExtensions,
		tc.Audit.PackageRunners,
	)
	for _, registry := range tc.Registry.Defaults {
		regexps = append(regexps, registry.ReplacedBy)
	}
	for _, expr := range regexps {
		re, err := regexp.Compile(expr)
		switch {
		case err != nil:
			t.Error(err)
		case re.MatchString(""):
			t.Errorf("%q matches the empty string", expr)
		case slices.Contains(tc.Registry.HostLogins, expr) && re.NumSubexp() != 1:
			t.Errorf("%q must have one group, for the host", expr)
		case slices.Contains(tc.Audit.PackageRunners, expr) && re.NumSubexp() != 0:
			t.Errorf("%q must have no capturing group", expr)
		}
	}
	for _, pattern := range slices.Concat(tc.Tests.Cases, tc.Tests.Scripts, tc.Tests.Settings) {
		if _, err := glob.Parse(pattern); err != nil {
			t.Error(err)
		}
	}
	for _, pattern := range slices.Concat(tc.Dependencies.ReadOnlyDirs, tc.Installation.InstallMarkers) {
		if _, err := path.Match(pattern, ""); err != nil {
			t.Errorf("%q: %v", pattern, err)
		}
	}
}

// checkPaths checks that every path stays inside the directory to which it is relative.
func checkPaths(t *testing.T, tc *Toolchain) {
	s := tc.Sandbox
	paths := slices.Concat(s.TreePrograms, s.HomePrograms, s.Downloads, tc.Dependencies.BuildDirs,
		tc.Dependencies.ScratchDirs)
	for _, file := range tc.Registry.Files {
		paths = append(paths, file.Name)
	}
	for link, target := range s.HomeLinks {
		paths = append(paths, link, target)
		if top, _, _ := strings.Cut(target, "/"); !slices.Contains(s.Downloads, top) {
			t.Errorf("builds cannot read %s, because %s is not in Sandbox.Downloads", target, top)
		}
	}
	for _, name := range paths {
		if !filepath.IsLocal(name) {
			t.Errorf("%q is not a local path", name)
		}
	}
}

func checkConsistency(t *testing.T, tc *Toolchain) {
	for _, name := range tc.Installation.Variables {
		if secretSetting.MatchString(name) {
			t.Errorf("every sandbox gets %s, which looks like a secret", name)
		}
	}
	for _, extension := range tc.Source.Extensions {
		if ForSource("a"+extension) != tc {
			t.Errorf("%q has no dot, or belongs to another toolchain", extension)
		}
	}
	for _, mixed := range tc.Tests.Mixed {
		if _, err := path.Match(mixed.Name, ""); err != nil || mixed.Splice == nil {
			t.Errorf("the mixed file %q has a bad name or no Splice", mixed.Name)
		}
	}
	for _, registry := range tc.Registry.Defaults {
		if len(registry.Hosts) == 0 {
			t.Error("a default registry has no host")
		}
	}
	if p := tc.Registry.PrivateModules; p != nil && (p.Configured == nil || p.List == nil || p.Hosts == nil) {
		t.Error("Registry.PrivateModules is missing a function")
	}
	if len(tc.Dependencies.BuildDirs) > 0 && len(tc.Project.Markers) == 0 {
		t.Error("Dependencies.BuildDirs has no effect without Project.Markers")
	}
}

func TestBuildTests(t *testing.T) {
	for command, want := range map[string]string{
		"go vet ./... && go test -race ./...": "go vet ./... && go test -exec=true -race ./...",
		"cargo test":                          "",
	} {
		if got := BuildTests(command); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}
