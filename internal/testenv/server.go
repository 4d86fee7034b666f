package testenv

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Server is a real server on the loopback interface. It runs until its test ends, and can be stopped and restarted.
type Server struct {
	// Address is what a client connects to: a URL for PostgreSQL, or a host and port for Temporal.
	Address string

	tb testing.TB
	// serveArgs is the command that runs the server.
	serveArgs []string
	// healthArgs is a command that succeeds once the server is ready.
	healthArgs []string
	stopSignal syscall.Signal
	// cmd is the running server, or nil.
	cmd *exec.Cmd
}

// serverProgram returns the path of a program that `make test-servers` installs.
func serverProgram(tb testing.TB, name string) string {
	tb.Helper()
	Integration(tb)
	path := filepath.Join(Root(tb), ".cache/servers/fleet/bin", name)
	if _, err := os.Stat(path); err != nil {
		Missing(tb, name+", which `make test-servers` installs")
	}
	return path
}

// FreePort returns a port on the loopback interface that nothing listens on.
func FreePort(tb testing.TB) string {
	tb.Helper()
	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
	Must(tb, err)
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

// Postgres starts a PostgreSQL server with an empty database.
func Postgres(tb testing.TB) *Server {
	tb.Helper()
	dir := tb.TempDir()
	Sh(tb, dir, fmt.Sprintf("%s '%s' --no-sync --locale=C --encoding=UTF8 --auth=trust --username=pawl .",
		strings.Join(asUser(), " "), serverProgram(tb, "initdb")))
	port := FreePort(tb)
	serve := []string{serverProgram(tb, "postgres"), "-D", dir, "-h", "127.0.0.1", "-p", port, "-k", ""}
	health := []string{serverProgram(tb, "pg_isready"), "-h", "127.0.0.1", "-p", port, "-U", "pawl", "-d", "postgres"}
	address := "postgres://pawl@127.0.0.1:" + port + "/postgres?sslmode=disable"
	return startServer(tb, address, slices.Concat(asUser(), serve), health)
}

// PgBouncer starts a pooler in front of a PostgreSQL server. mode is its pool_mode.
func PgBouncer(tb testing.TB, postgres *Server, mode string) *Server {
	tb.Helper()
	root := filepath.Join(Root(tb), ".cache/servers/pgbouncer")
	program := root + "/usr/sbin/pgbouncer"
	if _, err := os.Stat(program); err != nil {
		Missing(tb, "PgBouncer, which `make test-servers` installs on Debian and Ubuntu")
	}
	libraries, _ := filepath.Glob(root + "/usr/lib/*-linux-*") // The pattern is valid.
	backend, port := parseURL(tb, postgres.Address), FreePort(tb)
	dir := Dir(tb, map[string]string{"users": `"pawl" ""`})
	settings := fmt.Sprintf("[databases]\n* = host=127.0.0.1 port=%s\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"+
		"listen_port = %s\nunix_socket_dir =\nauth_type = trust\nauth_file = %s/users\npool_mode = %s\n"+
		"default_pool_size = 80\n", backend.Port(), port, dir, mode)
	Must(tb, os.WriteFile(dir+"/ini", []byte(settings), 0o600))
	serve := append(asUser(), "env", "LD_LIBRARY_PATH="+strings.Join(libraries, ":"), program, dir+"/ini")
	health := []string{serverProgram(tb, "pg_isready"), "-h", "127.0.0.1", "-p", port, "-U", "pawl", "-d", "postgres"}
	backend.Host = "127.0.0.1:" + port
	s := startServer(tb, backend.String(), serve, health)
	s.stopSignal = syscall.SIGTERM // After SIGINT, it would wait for its clients.
	return s
}

// asUser returns the start of a command that runs a server which refuses to run as root.
func asUser() []string {
	if os.Geteuid() != 0 {
		return nil
	}
	return []string{"unshare", "--map-user=1000", "--map-group=1000"}
}

func parseURL(tb testing.TB, address string) *url.URL {
	tb.Helper()
	u, err := url.Parse(address)
	Must(tb, err)
	return u
}

// DumpPostgres returns the content of a PostgreSQL server's database, as SQL.
func DumpPostgres(tb testing.TB, s *Server) string {
	tb.Helper()
	dump, err := s.command([]string{serverProgram(tb, "pg_dump"), s.Address}).Output()
	Must(tb, err)
	return string(dump)
}

// Temporal starts a Temporal server that keeps its state in a file, so that the state survives a restart.
func Temporal(tb testing.TB) *Server {
	tb.Helper()
	program := serverProgram(tb, "temporal")
	port := FreePort(tb)
	address := "127.0.0.1:" + port
	serve := []string{
		program, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port,
		"--db-filename", filepath.Join(tb.TempDir(), "temporal.db"),
		// The server has one connection for all its work, which must not wait for the disk.
		"--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=OFF",
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false",
	}
	health := []string{program, "operator", "cluster", "health", "--address", address}
	return startServer(tb, address, serve, health)
}

func startServer(tb testing.TB, address string, serveArgs, healthArgs []string) *Server {
	tb.Helper()
	s := &Server{Address: address, tb: tb, serveArgs: serveArgs, healthArgs: healthArgs, stopSignal: syscall.SIGINT}
	tb.Cleanup(s.Stop)
	s.Start()
	return s
}

func (s *Server) command(args []string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...) //nolint:noctx // Stop shuts the server down cleanly.
	cmd.Env = append(Env(), "HOME="+s.tb.TempDir(), "TEMPORAL_VERSION_CHECK_DISABLED=1")
	return cmd
}

// Start starts the server, and returns once the server is ready.
func (s *Server) Start() {
	s.tb.Helper()
	var log strings.Builder
	s.cmd = s.command(s.serveArgs)
	s.cmd.Stderr = &log
	Must(s.tb, s.cmd.Start())
	deadline := time.Now().Add(time.Minute)
	for s.command(s.healthArgs).Run() != nil {
		if time.Now().After(deadline) {
			s.Stop()
			s.tb.Fatalf("%s has not started:\n%s", s.serveArgs, &log)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// Stop shuts the server down, which closes all of its connections.
func (s *Server) Stop() {
	if s.cmd != nil && s.cmd.Process != nil {
		_ = s.cmd.Process.Signal(s.stopSignal) // The server may already have ended.
		_ = s.cmd.Wait()
	}
	s.cmd = nil
}
