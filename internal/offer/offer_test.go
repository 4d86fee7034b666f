package offer

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"pawl/internal/disk"
	"pawl/internal/run"
	"pawl/internal/testenv"
	"pawl/internal/toolchain"
)

// tree holds the text of a repository's files, by path.
type tree map[string]string

// project returns a project whose CI runs one job, on a machine with the given programs.
func (t tree) project(job, programs string) Project {
	files := tree{".gitlab-ci.yml": "test: " + job}
	maps.Copy(files, t)
	read := func(name string) (string, error) { return files[name], nil }
	return Project{
		Files:     toolchain.Files{Paths: slices.Sorted(maps.Keys(files)), Read: read},
		Installed: func(program string) bool { return slices.Contains(strings.Fields(programs), program) },
	}
}

func TestGates(t *testing.T) {
	const venv = "python3 -m venv .venv && pip install -r requirements.txt"
	for name, c := range map[string]struct {
		files                        tree
		script, programs, setup, run string
		// want has a line for each offer: NAME, the steps of its setup, and the reason against it.
		want []string
	}{
		"a check that a gate makes": {script: "go test -v ./...", programs: "go", run: "go test ./..."},
		"a check that a gate's task makes": {
			files: tree{"Makefile": "test:\n\tgo vet\n\tgo test"}, script: "go vet", programs: "go", run: "make test",
		},
		"further checks": {
			script: "go vet, go test -race, staticcheck", programs: "go", run: "go test",
			want: []string{
				"vet []", "ci-test [] another gate may run the same tests", "staticcheck [] staticcheck is not on PATH",
			},
		},
		"a function of a file that the script sources": {
			files:  tree{"test.sh": ". ./lib.sh\ntotal 2 3", "lint.sh": ". ./lib.sh\nshellcheck lib.sh"},
			script: "sh test.sh, sh lint.sh", programs: "sh",
			want: []string{"test []", "lint [] shellcheck is not on PATH"},
		},
		"the first test may extend setup": {
			script: "pip install pytest six, pytest", programs: "python3",
			want: []string{"test [python3 -m venv .venv && pip install pytest six]"},
		},
		"Python tools": {
			files: tree{"requirements.txt": "mypy==1.8\n# flake8\n"}, script: "pip install flake8==7, mypy, flake8",
			setup: venv, run: "pytest",
			want: []string{"mypy []", "flake8 [pip install flake8==7] it needs more setup"},
		},
		"dependency groups": {
			files:  tree{"pyproject.toml": "[dependency-groups]\ndev = ['mypy']\nlint = ['pylint']"},
			script: "uv run mypy, uv run pylint src", setup: "uv sync", run: "pytest",
			want: []string{"mypy []", "pylint [uv pip install pylint] it needs more setup"},
		},
		"Node tools": {
			files:  tree{"package.json": `{"scripts": {"types": "tsc", "lint": "xo"}, "devDependencies": {"typescript": "5"}}`},
			script: "npm run types, npm run lint", programs: "npm", setup: "npm ci", run: "npm test",
			want: []string{"types []", "lint [] xo is not on PATH"},
		},
		"a Node tool that setup does not install": {
			script: "node_modules/.bin/eslint .", run: "go test", want: []string{"eslint [] eslint is not on PATH"},
		},
		"a task that CI does not run": {
			files: tree{"justfile": "lint:\n  go vet"}, script: "echo", programs: "go just",
			want: []string{"lint [] CI is not known to run it"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := c.files.project("{script: ["+c.script+"]}", c.programs)
			if p.Setup = c.setup; c.run != "" {
				p.Gates = []run.Gate{{Name: "test", Run: c.run}}
			}
			var got []string
			for _, gate := range Find(p).Gates {
				got = append(got, strings.TrimSpace(fmt.Sprintf("%s %s %s", gate.Name, gate.Setup, gate.Reason)))
				if gate.Recommended != (gate.Reason == "") {
					t.Errorf("got %+v, want either a recommendation or a reason", gate)
				}
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got %q\nwant %q", got, c.want)
			}
		})
	}
}

func TestOnlyAGateInTheSamePartOfTheTreeMayRunTheSameTests(t *testing.T) {
	files := tree{"api/go.mod": "", "app/a.csproj": ""}
	p := files.project("{script: [cd api, go test -race, cd ../app, dotnet test]}", "go dotnet")
	p.Gates = []run.Gate{{Name: "api-test", Run: "go test", Dir: "api"}}
	got := Find(p).Gates
	if len(got) != 2 || !strings.Contains(got[0].Reason, "same tests") || !strings.Contains(got[1].Reason, "no project") {
		t.Errorf("got %+v, want another reason for each directory", got)
	}
}

func TestPreCommitGetsItsHooksInSetup(t *testing.T) {
	gates := Find(tree{".pre-commit-config.yaml": "repos: [{repo: local}]"}.project("{}", "")).Gates
	if len(gates) != 1 || !strings.HasSuffix(strings.Join(gates[0].Setup, ""), "pre-commit install-hooks") {
		t.Errorf("got %+v", gates)
	}
}

func TestSidecars(t *testing.T) {
	const services = "{services: [redis, postgres, mysql]}"
	p := tree{}.project(services, "valkey-server valkey-cli initdb postgres pg_isready")
	p.AsRoot = true
	offers := Find(p)
	if len(offers.Sidecars) != 2 || len(offers.Notes) != 1 || !strings.Contains(offers.Notes[0], "service mysql") {
		t.Fatalf("got %+v, want two sidecars and a note", offers)
	}
	if redis := offers.Sidecars[0]; !redis.Recommended || !strings.HasPrefix(redis.Run, "valkey-server") {
		t.Errorf("got %+v, want Valkey in place of Redis", redis)
	}
	if postgres := offers.Sidecars[1]; postgres.Recommended || !strings.Contains(postgres.Reason, "root") {
		t.Errorf("got %+v, want no PostgreSQL for root", postgres)
	}

	p = tree{}.project(services, "")
	p.Sidecars = []run.Sidecar{{Name: "mysql"}, {Name: "db", Run: "serve --port 5432"}}
	offers = Find(p)
	if len(offers.Sidecars) != 1 || offers.Sidecars[0].Reason != "redis-server is not on PATH" || len(offers.Notes) > 0 {
		t.Errorf("got %+v, want only Redis, which is missing", offers)
	}
}

func TestPostgresSidecarHasTheUserAndTheDatabase(t *testing.T) {
	testenv.Integration(t)
	path := filepath.Join(testenv.Root(t), ".cache/servers/fleet/bin") + ":" + os.Getenv("PATH")
	port := testenv.FreePort(t)
	p := tree{}.project("{services: [{name: postgres, command: [-p, "+port+"]}], "+
		`variables: {POSTGRES_USER: "app user", POSTGRES_DB: App-Test}}`, "")
	p.Installed = func(program string) bool {
		_, found := disk.LookPath(program, path)
		return found
	}
	sidecar := Find(p).Sidecars[0]
	if !sidecar.Recommended {
		testenv.Missing(t, "PostgreSQL, which `make test-servers` installs")
	}

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	env := []string{"PATH=" + path, "TMPDIR=" + t.TempDir()}
	shell := func(script string) *exec.Cmd {
		args := []string{"sh", "-c", script}
		if os.Geteuid() == 0 {
			args = append([]string{"unshare", "--map-user=1000", "--map-group=1000"}, args...)
		}
		cmd := exec.CommandContext(ctx, args[0], args[1:]...)
		cmd.Env = env
		cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGQUIT) }
		return cmd
	}
	server := shell(sidecar.Run)
	server.Stderr = t.Output()
	testenv.Must(t, server.Start())
	defer func() {
		cancel()
		_ = server.Wait() // It was told to end.
	}()
	query := "until " + sidecar.Ready + " -q; do sleep 0.1; done; " +
		`psql -At -h 127.0.0.1 -p ` + port + ` -U "app user" -c 'select current_database()' App-Test`
	if output, err := shell(query).CombinedOutput(); string(output) != "App-Test\n" {
		t.Errorf("got %q, %v", output, err)
	}
}
