package maven

import (
	"fmt"
	"slices"
	"strings"

	"pawl/internal/pattern/deps/ecosystem"
)

// Exact returns the version in a range that has only one, such as [1.0]. It returns any other version unchanged.
func Exact(version string) string {
	if n := len(version); n > 2 && version[0] == '[' && version[n-1] == ']' && !strings.Contains(version, ",") {
		return version[1 : n-1]
	}
	return version
}

// IsDynamic reports whether a declared version stands for whichever matching version is the highest.
func IsDynamic(version string) bool {
	return strings.ContainsAny(Exact(version), "[](),") || strings.HasSuffix(version, "+") ||
		slices.Contains([]string{"LATEST", "RELEASE", "latest.release", "latest.integration"}, version)
}

// dynamicAllows reports whether a dynamic version in the syntax of Maven or Gradle matches a version.
func dynamicAllows(dynamic, version string) bool {
	if prefix, ok := strings.CutSuffix(dynamic, "+"); ok {
		return strings.HasPrefix(version, prefix)
	}
	if !strings.ContainsAny(dynamic, "[](),") {
		return true
	}
	// Gradle also writes an exclusive bound with a reversed bracket.
	if rest, ok := strings.CutPrefix(dynamic, "]"); ok {
		dynamic = "(" + rest
	}
	if rest, ok := strings.CutSuffix(dynamic, "["); ok {
		dynamic = rest + ")"
	}
	return ecosystem.Maven.Allows(strings.ReplaceAll(dynamic, " ", ""), version)
}

// Choose returns the version of a package that a build would use today for a declared version.
func (r *Resolver) Choose(declared []Repository, name, version string) (string, error) {
	if !IsDynamic(version) {
		return Exact(version), nil
	}
	if r.remote == nil {
		return "", errOffline
	}
	versions, err := r.remote.Versions(declared, name)
	if err != nil {
		return "", fmt.Errorf("its version %s could not be resolved: %w", version, err)
	}
	versions = slices.DeleteFunc(versions, func(v string) bool { return !dynamicAllows(version, v) })
	if len(versions) == 0 {
		return "", fmt.Errorf("no release matches its version %s", version)
	}
	return slices.MaxFunc(versions, ecosystem.Maven.Compare), nil
}
