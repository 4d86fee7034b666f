package git

import "regexp"

// unreachable matches what git, curl and ssh say about a remote that is down or overloaded. Git has one exit code for
// all its failures.
var unreachable = regexp.MustCompile(`(?is)\bgit (ls-remote|fetch|push|lfs): .*(` +
	`could not resolve|failed to connect|couldn't connect|connection (refused|reset|closed|timed out)|` +
	`operation timed out|network is unreachable|no route to host|empty reply from server|` +
	`(returned error:|HTTP) (5\d\d|408|429)\b|curl (18|28|52|55|56|92)\b)`)

// IsUnreachable reports whether a git command has failed because the remote is unavailable.
func IsUnreachable(err error) bool { return err != nil && unreachable.MatchString(err.Error()) }
