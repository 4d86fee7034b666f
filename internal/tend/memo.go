package tend

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"pawl/internal/deliver"
	"pawl/internal/forge"
	"pawl/internal/run"
	"pawl/internal/text"
)

const (
	// settleTime is how long a pull request must be unchanged before its time of update can be relied on.
	// Forges count in seconds.
	settleTime = 2 * time.Second
	// maxCheckInterval is the longest time for which a poll relies on CI's last result.
	maxCheckInterval = time.Hour
)

// memo records the state in which a pull request was last found to need nothing. Each version changes when the part
// that it covers must be looked at again, so that an idle pull request costs at most the call for its checks.
type memo struct {
	Comments string `json:"comments"`
	Target   string `json:"target"`
	Checks   string `json:"checks"`
	IsRed    bool   `json:"red"`
	// MayBeOutdated means that the forge could not tell whether the target must be merged in.
	MayBeOutdated bool `json:"may_be_outdated,omitempty"`
	// Checked is when the checks were read.
	Checked time.Time `json:"checked"`
	Why     string    `json:"why"`
}

func memoName(pull deliver.Pull) string { return "tended " + pull.URL }

// failedMergeMemo names the memo that holds the [targetVersion] of the last merge that has failed without an agent.
func failedMergeMemo(url string) string { return "failed merge " + url }

func (i *Inspector) readMemo(ctx context.Context, pull deliver.Pull) (m memo, err error) {
	stored, err := i.Publisher.Records.Memo(ctx, memoName(pull))
	if err != nil || stored == "" || i.Force {
		return m, err
	}
	err = json.Unmarshal([]byte(stored), &m)
	return m, err
}

func (i *Inspector) writeMemo(ctx context.Context, pull deliver.Pull, old, m memo) error {
	if time.Since(pull.Remote.Updated).Abs() < settleTime {
		m.Comments = ""
	}
	data, err := json.Marshal(m)
	if err != nil || m == old {
		return err
	}
	return i.Publisher.Records.SetMemo(ctx, memoName(pull), string(data))
}

// commentsVersion includes the number of comments, because GitLab does not record an update that follows another
// within a minute. It also changes once a week, because permissions change.
func (i *Inspector) commentsVersion(pull deliver.Pull) string {
	// The weeks of the pull requests start at different hours, so that not all of them are read at once.
	_, week := time.Now().Add(time.Duration(pull.Number%168) * time.Hour).ISOWeek()
	remote := pull.Remote
	return text.Digest(fmt.Sprint(remote.Updated.Unix(), remote.Comments, remote.Head, week, i.bots(pull)))
}

func targetVersion(head, target run.Commit) string { return text.Digest(string(head), string(target)) }

func (n Needs) targetVersion() string { return targetVersion(n.Pull.Remote.Head, n.target.Commit) }

// setChecks makes the version depend on the target if a check is red, because the target may have fixed it.
func (m *memo) setChecks(n Needs, checks forge.Checks) {
	m.Checks, m.Checked, m.IsRed = "", time.Now().UTC(), checks.State() == forge.Red
	if m.IsRed {
		m.Checks = text.Digest(fmt.Sprint(checks), n.targetVersion())
	}
}

func (i *Inspector) isTimeForChecks(pull deliver.Pull, m memo) bool {
	return !i.Polling || time.Since(m.Checked).Abs() >= min(time.Since(pull.Pushed)/4, maxCheckInterval)
}
