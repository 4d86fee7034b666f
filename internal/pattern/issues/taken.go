package issues

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"pawl/internal/forge"
	"pawl/internal/text"
)

// checkAssignees returns a skipError if an issue is assigned, and not to Pawl's own account.
func (s scanner) checkAssignees(ctx context.Context, issue forge.Issue) error {
	for _, login := range issue.Assignees {
		if isOwn, err := s.publisher.Discussion.IsOwnAccount(ctx, login); isOwn || err != nil {
			return err
		}
	}
	if len(issue.Assignees) > 0 {
		return skipError("is assigned to " + text.List(issue.Assignees))
	}
	return nil
}

// checkOtherPulls returns a skipError if someone else's open pull request says that it closes an issue.
func (s scanner) checkOtherPulls(ctx context.Context, issue forge.Issue) error {
	others, err := s.publisher.Tracker.OpenByOthers(ctx)
	for _, pull := range others {
		if slices.Contains(closedBy(issue, pull.Title+"\n\n"+pull.Body), issue.Number) {
			return skipError(fmt.Sprintf("already has a pull request by %s: %s", pull.Author.Login, pull.URL))
		}
	}
	return err
}

const anyReference = `(?:issues?\s+)?(?:(?:[\w./-]*#|GH-)\d+|https?://[^\s,)]+\d)`

// closingPhrase matches a keyword that closes issues on some forge, and the list of references after it.
var closingPhrase = regexp.MustCompile(
	`(?i)\b(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?)[*_:\s\[(]+` +
		anyReference + `(?:(?:\s*,\s*|\s+)(?:and\s+)?` + anyReference + `)*`)

// closedBy returns the numbers of the issues that a post says it closes, in the repository of the given issue.
func closedBy(sibling forge.Issue, post string) []int {
	return references(sibling, strings.Join(closingPhrase.FindAllString(text.StripHidden(post), -1), "\n"))
}

// reference matches "#1", "GH-1", "owner/repo#1" and the URL of an issue. It captures the repository and the number.
var reference = regexp.MustCompile(`(?i)(?:^|[^\w&/.-])(?:([\w.-]+(?:/[\w.-]+)+)?#|GH-|` +
	`https?://([^\s/]+/[\w./-]+?)(?:/-)?/(?:issues|work_items)/)(\d{1,9})\b`)

// references returns the numbers of the issues that a text refers to, in the repository of the given issue.
func references(sibling forge.Issue, post string) (numbers []int) {
	var repo string // The host and the path.
	if own := reference.FindStringSubmatch(sibling.URL); own != nil {
		repo = own[2]
	}
	_, path, _ := strings.Cut(repo, "/")
	for _, match := range reference.FindAllStringSubmatch(post, -1) {
		number, _ := strconv.Atoi(match[3]) // The pattern matches only a few digits.
		isHere := match[1]+match[2] == "" || match[1] != "" && strings.EqualFold(match[1], path) ||
			match[2] != "" && strings.EqualFold(match[2], repo)
		if isHere && number > 0 && !slices.Contains(numbers, number) {
			numbers = append(numbers, number)
		}
	}
	return numbers
}
