// Package protect decides which files a run may not change.
package protect

import (
	"pawl/internal/glob"
	"pawl/internal/run"
)

// always lists Pawl's own declarations, and CI definitions, which run with the repository's secrets.
var always = []string{
	".pawl",
	".{github,gitea,forgejo}/{workflows,actions}",
	".gitlab-ci.{yml,yaml}", ".gitlab/ci",
	".ci", ".circleci", ".buildkite",
	".woodpecker", ".woodpecker.{yml,yaml}",
	"Jenkinsfile",
	".{travis,drone,cirrus}.yml",
	"{,.}{azure-pipelines,appveyor}.{yml,yaml}",
	"bitbucket-pipelines.yml",
}

// Forbidden returns the changed files that the spec does not allow, and the violation that they are.
// If any file is protected, only the protected files are returned, because that is the more serious violation.
func Forbidden(spec run.Spec, changed []string) (run.Ending, []string) {
	var protected, outside []string
	for _, file := range changed {
		if glob.MatchFold(always, file) || glob.MatchFold(spec.Protect, file) {
			protected = append(protected, file)
		} else if len(spec.Paths) > 0 && !glob.Match(spec.Paths, file) {
			outside = append(outside, file)
		}
	}
	switch {
	case len(protected) > 0:
		return run.ViolateProtected, protected
	case len(outside) > 0:
		return run.ViolatePaths, outside
	default:
		return run.Ending{}, nil
	}
}
