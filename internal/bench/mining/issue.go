package mining

import (
	"context"
	"regexp"
	"strconv"
	"strings"

	"pawl/internal/forge"
)

// IssueReader reads the issues of the repository. Where a number is that of a pull request, it returns that.
type IssueReader interface {
	Issue(ctx context.Context, number int) (forge.Issue, error)
}

var (
	closedIssue = regexp.MustCompile(`(?i)\b(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?):? +#(\d{1,9})\b`)
	mergedPull  = regexp.MustCompile(`\A(?:Merge pull request #(\d{1,9})\b|.*\(#(\d{1,9})\))`)
)

// linkedIssue returns the issue that a commit has closed, directly or through its pull request. If the commit has a
// pull request that closes no issue, it returns that. The result is empty if there is neither.
func linkedIssue(ctx context.Context, issues IssueReader, message string) (forge.Issue, error) {
	read := func(pattern *regexp.Regexp, s string) (forge.Issue, error) {
		groups := pattern.FindStringSubmatch(s)
		if groups == nil {
			return forge.Issue{}, nil
		}
		number, _ := strconv.Atoi(strings.Join(groups[1:], "")) // Exactly one group has matched, with only digits.
		issue, err := issues.Issue(ctx, number)
		if forge.IsNotFound(err) {
			return forge.Issue{}, nil
		}
		return issue, err
	}
	if issue, err := read(closedIssue, message); err != nil || issue.Number != 0 && !issue.IsPull {
		return issue, err
	}
	pull, err := read(mergedPull, message)
	if err != nil || !pull.IsPull {
		return forge.Issue{}, err // On GitLab, that number belongs to an unrelated issue.
	}
	if issue, err := read(closedIssue, pull.Body); err != nil || issue.Number != 0 && !issue.IsPull {
		return issue, err
	}
	return pull, nil
}
