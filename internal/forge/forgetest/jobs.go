package forgetest

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// job is one attempt at the job "build" on a commit.
type job struct {
	id, attempt int
	commit, log string
	// state is "pending", "success" or "failure".
	state string
}

func (s *fake) Job(commit, log string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	attempts := s.jobsOf(commit)
	if len(attempts) == 0 || attempts[len(attempts)-1].state != "pending" {
		attempts = append(attempts, s.startJob(commit))
	}
	j := &s.jobs[attempts[len(attempts)-1].id-1]
	if j.log, j.state = log, "failure"; log == "" {
		j.state = "success"
	}
	s.statuses[commit] = j.state
}

func (s *fake) startJob(commit string) job {
	j := job{id: len(s.jobs) + 1, attempt: len(s.jobsOf(commit)) + 1, commit: commit, state: "pending"}
	s.jobs, s.statuses[commit] = append(s.jobs, j), j.state
	return j
}

func (s *fake) jobsOf(commit string) []job {
	return slices.DeleteFunc(slices.Clone(s.jobs), func(j job) bool { return j.commit != commit })
}

// runID returns the ID of a commit's workflow run or pipeline, which is that of its first job. It is 0 without a job.
func (s *fake) runID(commit string) int { return append(s.jobsOf(commit), job{})[0].id }

// jobAt returns the job whose ID is a part of the request's path.
func (s *fake) jobAt(r *http.Request, name string) (job, bool) {
	id, err := strconv.Atoi(r.PathValue(name))
	if err != nil || id < 1 || id > len(s.jobs) {
		return job{}, false
	}
	return s.jobs[id-1], true
}

// rerun starts a job again, unless a later attempt has replaced it.
func (s *fake) rerun(old job) (job, bool) {
	if old.attempt != len(s.jobsOf(old.commit)) || old.state == "pending" {
		return job{}, false
	}
	return s.startJob(old.commit), true
}

func (s *fake) serveLog(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	j, ok := s.jobAt(r, "job_id")
	s.mu.Unlock()
	if !ok {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "text/plain")
	for line := range strings.Lines(j.log) {
		fmt.Fprint(w, "2026-01-01T00:00:00.0000000Z ", line)
	}
}

func (s *fake) githubJobs(route func(string, func(call) any)) {
	route("GET /actions/runs/{run_id}/jobs", func(c call) any {
		first, ok := s.jobAt(c.Request, "run_id")
		if !ok { // It is an added run.
			return object{"total_count": 0, "jobs": []object{}}
		}
		attempts := s.jobsOf(first.commit)
		latest := attempts[len(attempts)-1]
		o := githubResult(latest.state)
		o["id"], o["name"], o["run_attempt"] = latest.id, "build", latest.attempt
		return object{"total_count": 1, "jobs": []object{o}}
	})
	route("POST /actions/runs/{run_id}/rerun-failed-jobs", func(c call) any {
		first, ok := s.jobAt(c.Request, "run_id")
		if !ok {
			return http.StatusNotFound
		}
		attempts := s.jobsOf(first.commit)
		if _, ok := s.rerun(attempts[len(attempts)-1]); !ok {
			return http.StatusForbidden
		}
		return object{}
	})
	const logs = "GET /api/v3/repos/{owner}/{repo}/actions/jobs/{job_id}/logs"
	s.HandleFunc(logs, func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !s.accepts(r) {
			http.NotFound(w, r)
			return
		}
		http.Redirect(w, r, "/logs/"+r.PathValue("job_id"), http.StatusFound)
	})
	s.HandleFunc("GET /logs/{job_id}", s.serveLog)
}

func (s *fake) gitlabJobs(route func(string, func(call) any)) {
	render := func(j job) object {
		return object{"id": j.id, "name": "build", "status": strings.Replace(j.state, "failure", "failed", 1)}
	}
	route("GET /pipelines/{pipeline_id}/jobs", func(c call) any {
		first, ok := s.jobAt(c.Request, "pipeline_id")
		if !ok {
			return http.StatusNotFound
		}
		attempts := s.jobsOf(first.commit)
		isListed := func(j job) bool { return j.attempt == len(attempts) || c.URL.Query().Get("include_retried") == "true" }
		slices.Reverse(attempts)
		return page(c, attempts, isListed, render)
	})
	route("GET /pipelines/{pipeline_id}/bridges", func(call) any { return []object{} })
	route("POST /jobs/{job_id}/retry", func(c call) any {
		old, ok := s.jobAt(c.Request, "job_id")
		if !ok {
			return http.StatusNotFound
		}
		j, ok := s.rerun(old)
		if !ok {
			return http.StatusForbidden
		}
		return render(j)
	})
	s.HandleFunc("GET /api/v4/projects/{project}/jobs/{job_id}/trace", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Private-Token") != fakeToken {
			http.NotFound(w, r)
			return
		}
		s.serveLog(w, r)
	})
}
