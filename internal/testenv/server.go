package testenv

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Server is a real server on loopback. It lasts as long as its test, and can be stopped and started again.
type Server struct {
	Address string

	tb          testing.TB
	run, health []string
	cmd         *exec.Cmd
}

// fleetProgram returns the path of a program that `make test-servers` installs.
func fleetProgram(tb testing.TB, name string) string {
	tb.Helper()
	path := filepath.Join(Root(tb), ".cache/servers/fleet/bin", name)
	if _, err := os.Stat(path); err != nil {
		Missing(tb, name+", which `make test-servers` installs")
	}
	return path
}

// FreePort returns a port of loopback that nothing listens on.
func FreePort(tb testing.TB) string {
	tb.Helper()
	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
	Must(tb, err)
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

// Postgres starts a server with an empty database.
func Postgres(tb testing.TB) *Server {
	tb.Helper()
	var as []string
	if os.Geteuid() == 0 {
		as = strings.Fields("unshare --map-user=1000 --map-group=1000") // It refuses root.
	}
	dir, port := tb.TempDir(), FreePort(tb)
	Sh(tb, dir, fmt.Sprintf("%s '%s' --no-sync --locale=C --encoding=UTF8 --auth=trust --username=pawl .", strings.Join(as, " "), fleetProgram(tb, "initdb")))
	return start(tb, "postgres://pawl@127.0.0.1:"+port+"/postgres?sslmode=disable",
		append(as, fleetProgram(tb, "postgres"), "-D", dir, "-h", "127.0.0.1", "-p", port, "-k", ""),
		[]string{fleetProgram(tb, "pg_isready"), "-h", "127.0.0.1", "-p", port, "-U", "pawl", "-d", "postgres"})
}

// DumpPostgres returns all that a server holds, as text.
func DumpPostgres(tb testing.TB, s *Server) string {
	tb.Helper()
	dump, err := s.command([]string{fleetProgram(tb, "pg_dump"), s.Address}).Output()
	Must(tb, err)
	return string(dump)
}

// Temporal starts a server that keeps its state in a file.
func Temporal(tb testing.TB) *Server {
	tb.Helper()
	program, port := fleetProgram(tb, "temporal"), FreePort(tb)
	return start(tb, "127.0.0.1:"+port,
		[]string{
			program, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port, "--db-filename", filepath.Join(tb.TempDir(), "temporal.db"),
			"--dynamic-config-value", "frontend.enableServerVersionCheck=false",
		},
		[]string{program, "operator", "cluster", "health", "--address", "127.0.0.1:" + port})
}

func start(tb testing.TB, address string, run, health []string) *Server {
	tb.Helper()
	s := &Server{Address: address, tb: tb, run: run, health: health}
	tb.Cleanup(s.Stop)
	s.Start()
	return s
}

func (s *Server) command(args []string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...) //nolint:noctx // Stop ends it in good order.
	cmd.Env = append(Env(), "HOME="+s.tb.TempDir(), "TEMPORAL_VERSION_CHECK_DISABLED=1")
	return cmd
}

// Start starts the server, and returns once it answers.
func (s *Server) Start() {
	s.tb.Helper()
	var log strings.Builder
	s.cmd = s.command(s.run)
	s.cmd.Stderr = &log
	Must(s.tb, s.cmd.Start())
	for deadline := time.Now().Add(time.Minute); s.command(s.health).Run() != nil; time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Stop()
			s.tb.Fatalf("%s has not started:\n%s", s.run, &log)
		}
	}
}

// Stop ends the server, and all its connections.
func (s *Server) Stop() {
	if s.cmd != nil && s.cmd.Process != nil {
		_ = s.cmd.Process.Signal(syscall.SIGINT) // It may have ended by itself.
		_ = s.cmd.Wait()
	}
	s.cmd = nil
}
