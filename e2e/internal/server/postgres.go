package server

import (
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A Postgres is a running PostgreSQL. What it has committed outlives a Kill.
type Postgres struct {
	*Process
	URL string

	bin, dir string
	owner    *syscall.Credential // nil unless the test runs as root, which PostgreSQL refuses to do
}

// StartPostgres starts an empty PostgreSQL, with settings such as "max_connections=5".
func StartPostgres(t testing.TB, settings ...string) *Postgres {
	t.Helper()
	bins, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	require.NotEmpty(t, bins, ".ci/run names the Debian packages that these tests need")
	port := FreePort(t)
	p := &Postgres{URL: "postgres://test@127.0.0.1:" + port + "/postgres?sslmode=disable", bin: bins[len(bins)-1], dir: shallowTempDir(t)}
	if os.Getuid() == 0 {
		p.owner = nobody(t)
		require.NoError(t, os.Chown(p.dir, int(p.owner.Uid), int(p.owner.Gid)))
	}
	output, err := p.program("initdb", "-D", ".", "-U", "test", "--auth=trust", "--no-sync", "--no-locale", "-E", "UTF8").CombinedOutput()
	require.NoError(t, err, "%s", output)

	arguments := []string{"-D", ".", "-p", port}
	for _, setting := range append([]string{
		"listen_addresses=127.0.0.1", "unix_socket_directories=", "shared_buffers=16MB",
		"fsync=off", "dynamic_shared_memory_type=mmap", // a kill spares the page cache, and would leave files in /dev/shm
	}, settings...) {
		arguments = append(arguments, "-c", setting)
	}
	p.Process = Start(t,
		func() *exec.Cmd { p.awaitOrphans(); return p.program("postgres", arguments...) },
		func() error {
			return p.program("pg_isready", "-h", "127.0.0.1", "-p", port, "-U", "test", "-d", "postgres").Run()
		})
	t.Cleanup(p.quit)
	return p
}

func (p *Postgres) program(name string, arguments ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(p.bin, name), arguments...)
	cmd.Dir, cmd.SysProcAttr = p.dir, &syscall.SysProcAttr{Credential: p.owner}
	return cmd
}

// awaitOrphans waits until a killed server's children have let go of its shared memory. Until then no other will start.
func (p *Postgres) awaitOrphans() {
	lock, _ := os.ReadFile(filepath.Join(p.dir, "postmaster.pid"))
	lines := strings.Split(string(lock), "\n")
	if len(lines) < 7 {
		return
	}
	_, id, _ := strings.Cut(strings.Join(strings.Fields(lines[6]), " "), " ") // the line has a key and an id
	for deadline := time.Now().Add(time.Minute); isAttached(id) && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
}

func isAttached(id string) bool {
	table, _ := os.ReadFile("/proc/sysvipc/shm")
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) > 6 && fields[1] == id {
			return fields[6] != "0"
		}
	}
	return false
}

// quit lets the server remove its shared memory, which a kill would leave behind.
func (p *Postgres) quit() {
	if p.running == nil {
		return
	}
	p.Thaw()
	_ = p.running.Process.Signal(syscall.SIGQUIT) // it may have ended by itself
	_ = p.running.Wait()
	p.running = nil
}

func nobody(t testing.TB) *syscall.Credential {
	account, err := user.Lookup("nobody")
	require.NoError(t, err)
	uid, _ := strconv.Atoi(account.Uid)
	gid, _ := strconv.Atoi(account.Gid)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}

// shallowTempDir is like t.TempDir, whose parent is closed to other users and whose name can be too long for a socket's path.
func shallowTempDir(t testing.TB) string {
	dir, err := os.MkdirTemp("", "e2e")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}
