package cilog

import "regexp"

// transientFailure matches what a network, a registry or the runner itself prints when it fails, and a test runner's
// own word for a test that fails only sometimes.
var transientFailure = regexp.MustCompile(`(?i)\b(ECONNRESET|ETIMEDOUT|EAI_AGAIN|socket hang up|` +
	`connection (reset|timed out)|i/o timeout|TLS handshake timeout|temporary failure in name resolution|` +
	`could not resolve host|network is unreachable|50[234] (bad gateway|service (temporarily )?unavailable|` +
	`gateway time-?out)|429 too many requests|toomanyrequests|no space left on device|` +
	`runner has received a shutdown signal|lost communication with the server|job failed \(system failure\)|` +
	`flaky( test|:))`)

// LooksFlaky reports whether an excerpt suggests that the job may pass if it is simply run again.
func LooksFlaky(excerpt string) bool { return transientFailure.MatchString(excerpt) }
