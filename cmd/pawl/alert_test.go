package main

import (
	"fmt"
	"strings"
	"testing"

	"pawl/internal/forge/forgetest"
	"pawl/internal/model/modeltest"
	"pawl/internal/pattern/deps/depstest"
	"pawl/internal/testenv"
)

// Each new advisory meets a sweep that is killed at another point. The loop's next run must announce it, once.
func TestAVulnerabilityIsAnnouncedOnceAcrossKills(t *testing.T) {
	testenv.Integration(t)
	t.Parallel()
	hooks, site, registry := startWebhookServer(t), forgetest.GitHub(t), depstest.Start()
	t.Cleanup(registry.Close)
	answer := func(modeltest.Request) modeltest.Reply { return modeltest.Say("[1] Unused: nothing imports it.") }
	u := newUser(t, answer, fmt.Sprintf("notify: {json: {url: %q}}\n", hooks.url+"/json"))
	u.env = append(registry.Env(), "FORGE_TOKEN="+site.Token)
	u.writeRepoFile(t, "requirements.txt", "a==1.0.0")
	u.writeRepoFile(t, ".pawl/loops/deps.md", fmt.Sprintf(
		"---\npattern: deps\nlevel: L1\nbudget: {run: $1}\nreport: issue\nwith: {osv: %q}\n---\n", registry.URL+"/osv"))
	testenv.Sh(t, u.repo, "git add -A; git commit -qm Sweep")
	connect(t, site, u.repo, u.home)
	registry.Publish("pypi a 1.0.0\nosv FIRST PyPI/a")
	u.pawl(t, "run", "deps")
	hooks.take("/json")

	points := []string{
		"recorded reported:2", "forge wr:1", "forge wr:2", "forge wr:3", "forge wr:4", "recorded ended:1",
		"alerts stored:1", "alerts queued:1",
	}
	for i, point := range points {
		id := fmt.Sprintf("NEW-%d", i)
		registry.Publish("osv " + id + " PyPI/a")
		cmd := u.command(t.Context(), "run", "deps")
		cmd.Env = append(cmd.Env, "KILL_AT="+point)
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() >= 0 {
			t.Fatalf("the run was not killed at %s:\n%s", point, out)
		}
		killed := u.latestRunID(t)
		u.pawl(t, "run", "deps")
		u.output(t, "resume", killed)

		report := readForge(t, site).Reports[0]
		notices := hooks.take("/json")
		if len(report.Comments) != i+1 || !strings.Contains(report.Comments[i], id) || !strings.Contains(report.Body, id) ||
			len(notices) != 1 || !strings.Contains(notices[0], id) {
			t.Fatalf("after a kill at %s, the comments are %q and the notices %q", point, report.Comments, notices)
		}
	}
}
