package issues

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"pawl/internal/forge"
	"pawl/internal/run"
	"pawl/internal/text"
)

// skipError says why the scan skips one issue and continues with the next.
// Its text completes a sentence whose subject is that issue.
type skipError string

func (e skipError) Error() string { return string(e) }

// The reasons to skip an issue.
const (
	errUntrusted skipError = "was neither written nor labelled by somebody with write access"
	errEdited    skipError = "may have been edited by somebody without write access: read it, and label it again"
	errSettled   skipError = "was parked or needed no change: label it again to retry"
	errWithdrawn skipError = "has changed since the run asked its question"
	errHasPull   skipError = "has a pull request"
	errNoAnswer  skipError = "is waiting for an answer"

	errConfidential skipError = "is confidential, and a pull request would make it known"
)

// skipReason returns the skipError in err, if there is one.
func skipReason(err error) (skipError, bool) { return errors.AsType[skipError](err) }

// skipItemOnly converts an error that would skip the whole run into one that skips only the current work item.
// It returns other errors, including a handoff to another run, unchanged.
func skipItemOnly(err error) error {
	stop, ok := errors.AsType[*run.StopError](err)
	if ok && stop.Ending.Outcome == run.Skipped && stop.Handoff == nil {
		return skipError("is skipped: " + err.Error())
	}
	return err
}

// minAgeToCache is how long an issue must be unchanged before a decision about it is cached.
// GitLab does not record an update that follows another within a minute.
const minAgeToCache = 2 * time.Minute

// withSkipCache calls check, and caches its result if that is a skipError. The cache saves calls to the forge until the
// issue or the loop's configuration changes. It also expires each week, because permissions change.
func (s scanner) withSkipCache(ctx context.Context, issue forge.Issue, check func() error) error {
	_, week := time.Now().ISOWeek()
	name := "passed " + issue.URL
	version := text.Digest(fmt.Sprint(issue.Updated.Unix(), week), s.env.ConfigDigest())
	memo, err := s.publisher.Records.Memo(ctx, name)
	if err != nil {
		return err
	}
	if reason, current := strings.CutPrefix(memo, version); current && !s.config.Force {
		return skipError(reason)
	}
	err = check()
	if reason, skipped := skipReason(err); skipped && time.Since(issue.Updated) > minAgeToCache {
		if err := s.publisher.Records.SetMemo(ctx, name, version+string(reason)); err != nil {
			return err
		}
	}
	return err
}
