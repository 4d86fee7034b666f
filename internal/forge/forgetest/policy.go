package forgetest

import (
	"fmt"
	"net/http"
	"slices"
	"time"
)

// TokenKind is a kind of GitHub token.
type TokenKind int

// The kinds of token.
const (
	// Classic has scopes, and no permissions.
	Classic TokenKind = iota
	// FineGrained cannot read check runs, because the repository is private.
	FineGrained
	// Actions is the token of a workflow. As by default, it may not open pull requests.
	Actions
)

// Policy holds the settings of a fake. The zero Policy allows everything.
type Policy struct {
	Token TokenKind
	// Lacks lists the scopes or the permissions that the token does not have, such as "workflow" or "issues=write".
	Lacks []string
	// MergeQueue, Signatures and Approvals are rules of the branch main. As for an administrator, the fake reports
	// them and refuses no merge.
	MergeQueue, Signatures bool
	Approvals              int
	// Computing is the number of further reads of a pull request for which its merge state is not known.
	Computing int
	// OldServer leaves out the times of GitLab's approvals.
	OldServer bool
	// RateLimit is the number of requests after which the fake refuses more, if it is not zero.
	RateLimit int
}

// Run is a workflow run or a pipeline.
type Run struct {
	Workflow int
	// Event is "push" or "schedule", for example.
	Event, Branch string
	// State is a conclusion in GitHub's words, or "pending".
	State string
}

type startedRun struct {
	Run
	id     int
	commit string
}

// onFake changes the state of a fake. Gitea has no counterpart to the methods that use it.
func (s *Site) onFake(change func(*fake)) {
	f := s.Users.(*fake)
	f.mu.Lock()
	defer f.mu.Unlock()
	change(f)
}

// SetPolicy replaces the settings of a fake.
func (s *Site) SetPolicy(p Policy) { s.onFake(func(f *fake) { f.policy = p }) }

// Counted returns the number of requests that a fake has counted against its rate limit.
func (s *Site) Counted() (n int) {
	s.onFake(func(f *fake) { n = f.counted })
	return n
}

// AddRun adds a run to a commit of a fake. It is newer than all others.
func (s *Site) AddRun(commit string, r Run) {
	s.onFake(func(f *fake) { f.runs = append(f.runs, startedRun{r, 1000 + len(f.runs), commit}) })
}

// runsOf returns the added runs of a commit, newest first.
func (s *fake) runsOf(commit string) []startedRun {
	runs := slices.DeleteFunc(slices.Clone(s.runs), func(r startedRun) bool { return r.commit != commit })
	slices.Reverse(runs)
	return runs
}

// MakeConfidential hides an issue of the fake GitLab from all but the project's members.
func (s *Site) MakeConfidential(number int) {
	s.onFake(func(f *fake) { f.items[number-1].confidential = true })
}

// Dequeue takes a pull request out of a fake's merge queue.
func (s *Site) Dequeue(number int) { s.onFake(func(f *fake) { f.items[number-1].queued = false }) }

// Approve approves a pull request on a fake, in a later second than all that came before.
func (s *Site) Approve(user string, number int) {
	NextSecond()
	s.onFake(func(f *fake) { f.addNote(f.items[number-1], note{kind: "approval", author: user}) })
}

// RequestChanges requests changes to a pull request on a fake, without a comment.
func (s *Site) RequestChanges(user string, number int) {
	s.onFake(func(f *fake) { f.addNote(f.items[number-1], note{kind: "objection", author: user}) })
}

// NextSecond waits until a forge would give a new event a later time.
func NextSecond() { time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second))) }

// isComputing counts one read of a pull request's merge state.
func (s *fake) isComputing() bool {
	s.policy.Computing--
	return s.policy.Computing >= 0
}

func (s *fake) lacksApprovals(i *item) bool {
	approvals := slices.DeleteFunc(verdicts(i), ofKind("objection"))
	return len(approvals) < s.policy.Approvals
}

// enqueue adds a pull request to the merge queue if it has the given head, and reports whether it did.
func (s *fake) enqueue(i *item, head string) bool {
	i.queued = s.policy.MergeQueue && s.tip(i) == head
	return i.queued
}

// count counts a request against the rate limit, and returns the refusal if that has been reached.
func (s *fake) count(header http.Header) (refusal reply, refused bool) {
	limit, prefix := s.policy.RateLimit, "X-RateLimit-"
	refusal = errorReply(http.StatusForbidden, "API rate limit exceeded")
	if s.kind == "gitlab" {
		prefix, refusal = "RateLimit-", errorReply(http.StatusTooManyRequests, "Retry later")
	}
	s.counted++
	if limit > 0 {
		header.Set(prefix+"Remaining", fmt.Sprint(max(limit-s.counted, 0)))
		header.Set(prefix+"Reset", fmt.Sprint(time.Now().Add(time.Hour).Unix()))
	}
	return refusal, limit > 0 && s.counted > limit
}

func (s *fake) MakeReadOnly() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.readOnly = true
}

func (p giteaUsers) MakeReadOnly() {
	p.do(Dev, "PUT", "/collaborators/"+Bot, object{"permission": "read"})
}

// forkPath has another name than the repository, as a fork may.
const forkPath = Bot + "/shop-1"

func (s *fake) fork() {
	s.hasFork = true
	s.git("git clone -q --bare . ../../" + forkPath + ".git")
}
