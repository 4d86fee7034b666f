package diagnosis

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pawl/internal/run"
)

func TestSymptoms(t *testing.T) {
	for want, outputs := range map[Symptom][]string{
		{RefusedPort, "6379"}: {
			"    lock_test.go:31: dial tcp 127.0.0.1:6379: connect: connection refused",
			"    lock_test.go:31: expected <nil>, got dial tcp [::1]:6379: connect: connection refused",
			"Error: connect ECONNREFUSED ::1:6379",
			"\x1b[31mError\x1b[0m: connect ECONNREFUSED 127.0.0.1:6379\r\n",
			"E   ConnectionRefusedError: [Errno 111] Connection refused\n" +
				"E   redis.exceptions.ConnectionError: Error 111 connecting to localhost:6379. Connection refused.",
			"curl: (7) Failed to connect to localhost port 6379 after 0 ms: Couldn't connect to server",
			"bash: connect: Connection refused\nbash: line 1: /dev/tcp/127.0.0.1/6379: Connection refused",
			"Could not connect to Redis at 127.0.0.1:6379: Connection refused",
			"AnnotatedConnectException: Connection refused: localhost/127.0.0.1:6379",
		},
		{MissingBuild, "node_modules/@a/b/dist/b.js"}: {"a:test: Error: Cannot find module 'node_modules/@a/b/dist/b.js'"},
		{MissingBuild, "@a/b"}:                        {`Error: Failed to resolve entry for package "@a/b".`},
		{RefusedPort, "5432"}: {
			`connection to server at "localhost" (127.0.0.1), port 5432 failed: Connection refused`,
			"org.postgresql.util.PSQLException: Connection to localhost:5432 refused. Check that the hostname",
			"OSError: [Errno 111] Connect call failed ('127.0.0.1', 5432)",
		},
		{RefusedPort, ""}: {
			"ConnectionRefusedError: [Errno 111] Connection refused",
			"java.net.ConnectException: Connection refused",
			`Err(Os { code: 111, kind: ConnectionRefused, message: "Connection refused" })`,
			"connect: Connection refused",
		},
		{NoNetwork, "api.example.com"}: {
			`Get "http://api.example.com": dial tcp: lookup api.example.com on 10.0.0.53:53: ` +
				"dial udp 10.0.0.53:53: connect: network is unreachable",
			"dial tcp: lookup api.example.com on [::1]:53: read udp [::1]:4711->[::1]:53: read: connection refused",
			"Error: getaddrinfo EAI_AGAIN api.example.com",
			"java.net.UnknownHostException: api.example.com: Temporary failure in name resolution",
			"fatal: unable to access 'https://api.example.com/a/': Could not resolve host: api.example.com",
			"Failed to resolve 'api.example.com' ([Errno -3] Temporary failure in name resolution)",
		},
		{NoNetwork, ""}: {
			"urllib.error.URLError: <urlopen error [Errno -3] Temporary failure in name resolution>",
			"OSError: [Errno 101] Network is unreachable",
			`Custom { kind: Uncategorized, error: "failed to lookup address information: Try again" }`,
		},
		{MissingDownload, ""}: {
			"go: golang.org/x/tools/cmd/stringer@latest: module lookup disabled by GOPROXY=off",
			"npm error code ENOTCACHED",
		},
		{MissingPath, "/opt/sdk/x"}: {
			"open /opt/sdk/x: no such file or directory",
			"open /opt/sdk/x: permission denied",
			"FileNotFoundError: [Errno 2] No such file or directory: '/opt/sdk/x'",
			"Error: ENOENT: no such file or directory, open '/opt/sdk/x'",
			"java.io.FileNotFoundException: /opt/sdk/x (No such file or directory)",
			"java.nio.file.NoSuchFileException: /opt/sdk/x",
			`/opt/sdk/x: Os { code: 2, kind: NotFound, message: "No such file or directory" }`,
			"t.c:1:10: fatal error: /opt/sdk/x: No such file or directory",
			"ls: cannot access '/opt/sdk/x': No such file or directory",
		},
		{MissingPath, "./.env"}: {"sh: 1: .: cannot open ./.env: No such file"},
		{MissingPath, ".env"}:   {"FileNotFoundError: [Errno 2] No such file or directory: '.env'"},
		{ReadOnlyPath, "/usr/share/x"}: {
			"open /usr/share/x: read-only file system",
			"OSError: [Errno 30] Read-only file system: '/usr/share/x'",
			"Error: EROFS: read-only file system, open '/usr/share/x'",
			"java.io.FileNotFoundException: /usr/share/x (Read-only file system)",
			"touch: cannot touch '/usr/share/x': Read-only file system",
		},
		{ReadOnlyPath, ""}: {`Err(Os { code: 30, kind: ReadOnlyFilesystem, message: "Read-only file system" })`},
		{MissingProgram, "ffmpeg"}: {
			`exec: "ffmpeg": executable file not found in $PATH`,
			"in _execute_child\nFileNotFoundError: [Errno 2] No such file or directory: 'ffmpeg'",
			"Error: spawnSync ffmpeg ENOENT",
			`java.io.IOException: Cannot run program "ffmpeg": error=2, No such file or directory`,
			"sh: 1: ffmpeg: not found",
			"bash: line 1: ffmpeg: command not found",
			"env: 'ffmpeg': No such file or directory",
			"make: ffmpeg: No such file or directory",
		},
		{MissingVariable, "DATABASE_URL"}: {
			"  File \"<frozen os>\", line 679, in __getitem__\nKeyError: 'DATABASE_URL'",
			"bash: line 1: DATABASE_URL: unbound variable",
			"sh: 1: DATABASE_URL: parameter not set",
			"    db_test.go:12: DATABASE_URL is not set",
			"DATABASE_URL must be set: NotPresent",
			"error: environment variable `DATABASE_URL` not defined at compile time",
			"error: Environment variable not found: DATABASE_URL.",
			"Error: DATABASE_URL environment variable is required",
		},
		{MissingVariable, ""}: {"called `Result::unwrap()` on an `Err` value: NotPresent"},
		{TimeLimit, "10m0s"}:  {"[the gate was stopped: it timed out after 10m0s]"},
		{RefusesRoot, ""}: {
			"initdb: error: cannot be run as root",
			"Running as root without --no-sandbox is not supported.",
		},
		{NeedsPrivileges, ""}: {
			"chown /tmp/a: operation not permitted",
			"Error: EPERM: operation not permitted, chown '/tmp/a'",
		},
	} {
		for _, output := range outputs {
			if got := Symptoms(output); !slices.Equal(got, []Symptom{want}) {
				t.Errorf("%q: got %v, want %v", output, got, want)
			}
		}
	}
}

func TestOrdinaryFailuresHaveNoSymptom(t *testing.T) {
	for _, output := range []string{
		"--- FAIL: TestConnectionRefused (0.00s)\n    a_test.go:9: got 3, want 4",
		`    a_test.go:9: got <nil>, want "dial tcp 127.0.0.1:6379: connect: connection refused"`,
		`    a_test.go:9: expected error "open /etc/app: no such file or directory", got nil`,
		"E       assert 'ok' == '[Errno 111] Connection refused'",
		"E         - [Errno 111] Connection refused",
		`>       raise OSError("[Errno 111] Connection refused")`,
		"    with pytest.raises(ConnectionRefusedError):\nE   Failed: DID NOT RAISE <class 'ConnectionRefusedError'>",
		"AssertionError: 'ok' != 'sh: 1: ffmpeg: not found'",
		"    prices['USD']\nE   KeyError: 'USD'",
		`    Expected: "connect ECONNREFUSED 127.0.0.1:6379"` + "\n" + `    Received: "ok"`,
		`  12 |   throw new Error("DATABASE_URL is not set")`,
		"assertion `left == right` failed\n  left: 1\n right: Err(Os { code: 111, kind: ConnectionRefused, message: \"\" })",
		"org.opentest4j.AssertionFailedError: expected: <java.net.UnknownHostException: a.com> but was: <null>",
		"t: t.c:5: main: Assertion `total(2, 3) == 6' failed.",
		"user 7: not found",
		"panic: test timed out after 30s",
	} {
		if got := Symptoms(output); len(got) > 0 {
			t.Errorf("%q: got %v", output, got)
		}
	}
}

func TestAdvice(t *testing.T) {
	locate := func(path string) (Place, string) {
		return map[string]Place{".env": Ignored, "/opt/sdk": Hidden, "~/.tool": Home}[path], path
	}
	for _, c := range []struct {
		symptom Symptom
		facts   Facts
		// want is a part of the advice, or "" if there must be none.
		want string
	}{
		{Symptom{RefusedPort, "6379"}, Facts{}, "sidecars: {redis:"},
		{Symptom{RefusedPort, "5432"}, Facts{}, "PostgreSQL on port 5432"},
		{Symptom{RefusedPort, ""}, Facts{Sidecars: true}, "Check the ports of `sidecars`"},
		{Symptom{RefusedPort, "7072"}, Facts{}, "If the tests start that server"},
		{Symptom{MissingBuild, "dist/a.js"}, Facts{}, "npm run build && "},
		{Symptom{RefusedPort, "41873"}, Facts{}, ""},
		{Symptom{NoNetwork, "a.com"}, Facts{}, "\nnetwork: [a.com]"},
		{Symptom{NoNetwork, "a.com"}, Facts{Setup: true}, `repos: {"/shop": {setup_network: [a.com]}}`},
		{Symptom{NoNetwork, "a.com"}, Facts{OpenNetwork: true}, "this machine's network"},
		{Symptom{NoNetwork, "db"}, Facts{}, "`sidecars`"},
		{Symptom{NoNetwork, "a.invalid"}, Facts{}, ""},
		{Symptom{MissingDownload, ""}, Facts{}, "`setup`"},
		{Symptom{MissingPath, ".env"}, Facts{}, "{carry: [.env]}"},
		{Symptom{MissingPath, "/opt/sdk"}, Facts{}, "{expose: [/opt/sdk]}"},
		{Symptom{MissingPath, "~/.tool"}, Facts{}, "home directory of its own"},
		{Symptom{MissingPath, "/opt/gone"}, Facts{}, ""},
		{Symptom{ReadOnlyPath, "/var/x"}, Facts{}, "$TMPDIR"},
		{Symptom{MissingProgram, "jq"}, Facts{}, "`setup`"},
		{Symptom{MissingVariable, "A_B"}, Facts{}, "{env: [A_B]}"},
		{Symptom{MissingVariable, "A_B"}, Facts{Variables: []string{"A_B"}}, ""},
		{Symptom{TimeLimit, "1s"}, Facts{}, "`timeout`"},
		{Symptom{RefusesRoot, ""}, Facts{Root: true}, "another user"},
		{Symptom{RefusesRoot, ""}, Facts{}, ""},
		{Symptom{NeedsPrivileges, ""}, Facts{}, "privileges"},
	} {
		c.facts.Repo, c.facts.Locate = "/shop", locate
		got := strings.Join(Advice([]Symptom{c.symptom}, c.facts), "\n")
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%v: got %q, want %q", c.symptom, got, c.want)
		}
	}
}

func TestReadsCI(t *testing.T) {
	for line, want := range map[string]bool{
		`if os.Getenv("CI") != "" {`:     true,
		`process.env.CI === 'true'`:      true,
		`os.environ.get("CI")`:           true,
		`std::env::var_os("CI")`:         true,
		`System.getenv("CI")`:            true,
		`[ -n "${CI:-}" ]`:               true,
		`import { isCI } from "std-env"`: true,
		`// CI runs this on each push`:   false,
		`os.Getenv("CI_TOKEN")`:          false,
	} {
		hasWord := slices.ContainsFunc(CIWords(), func(word string) bool { return strings.Contains(line, word) })
		if got := hasWord && ReadsCI(line); got != want {
			t.Errorf("%q: got %t", line, got)
		}
	}
}

func TestKeyLines(t *testing.T) {
	var progress strings.Builder
	for i := range 30 {
		fmt.Fprintf(&progress, "compiling part %d\n", i)
	}
	noise := progress.String()
	for output, want := range map[string][]string{
		"one\n\n\x1b[31mtwo\x1b[0m\ntwo\n": {"one", "two"},
		"--- FAIL: TestA (0.00s)\n    a_test.go:9: got 3, want 4\n" + noise + "ok  \tFAIL\n": {
			"--- FAIL: TestA (0.00s)", "a_test.go:9: got 3, want 4",
		},
		noise + "thread 'a' panicked at src/a.rs:3:5:\nwrong total\n  left: 5\n right: 6\n": {
			"thread 'a' panicked at src/a.rs:3:5:", "wrong total", "left: 5", "right: 6",
		},
		"=== FAILURES ===\n    except ValueError as e:\nE   KeyError: 'a'\n" + noise: {"E KeyError: 'a'"},
		"1 ECONNREFUSED ::1:80\n2 ECONNREFUSED ::1:80\n3 ECONNREFUSED ::1:81\n" + noise: {
			"1 ECONNREFUSED ::1:80", "3 ECONNREFUSED ::1:81",
		},
		"connect: Connection refused\n" + noise: {"connect: Connection refused"},
	} {
		if got := KeyLines(output); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := KeyLines(noise); len(got) != maxKeyLines || got[maxKeyLines-1] != "compiling part 29" {
		t.Errorf("without a sign of failure, got %q, want the last lines", got)
	}
}

func TestDescribe(t *testing.T) {
	gate := run.GateResult{Output: "FAIL: b\n"}
	if got := Counts(gate) + Describe(gate); got != "> FAIL: b" {
		t.Errorf("without tests, got %q", got)
	}
	gate.Tests = &run.TestSummary{Passed: 1, Skipped: 2, Failed: strings.Split("a\x1b[2J,b,c,d,e,f,g,h,i,j", ",")}
	gate.Tests.Missing = []string{"k"}
	if got := Counts(gate); got != " (1 test passed, 10 failed, 2 skipped, 1 missing)" {
		t.Errorf("got the counts %q", got)
	}
	if got := Describe(gate); got != "- a\n- b\n- c\n- d\n- e\n- f\n- g\n- h\n- and 2 more\n> FAIL: b" {
		t.Errorf("got %q", got)
	}
}
