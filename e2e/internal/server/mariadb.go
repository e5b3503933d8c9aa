package server

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A MariaDB is a running mariadbd. What it has committed outlives a Kill.
type MariaDB struct {
	*Process
	DSN string // as go-sql-driver/mysql takes it
}

// StartMariaDB starts a MariaDB with an empty database, and arguments such as "--max-connections=10".
func StartMariaDB(t testing.TB, arguments ...string) *MariaDB {
	t.Helper()
	dir, port := shallowTempDir(t), FreePort(t)
	common := []string{
		"--no-defaults", "--datadir=" + filepath.Join(dir, "data"), "--tmpdir=" + dir, "--skip-name-resolve",
		"--innodb-buffer-pool-size=32M", "--innodb-log-file-size=8M",
		"--innodb-flush-log-at-trx-commit=2", "--innodb-flush-method=nosync", // a kill spares the page cache
	}
	if os.Getuid() == 0 {
		common = append(common, "--user=root")
	}
	output, err := exec.Command("mariadb-install-db", append(common, "--auth-root-authentication-method=normal")...).CombinedOutput()
	require.NoError(t, err, "%s", output)

	addr := "127.0.0.1:" + port
	arguments = slices.Concat(common, []string{"--bind-address=127.0.0.1", "--port=" + port, "--socket=" + filepath.Join(dir, "socket")}, arguments)
	process := Start(t, func() *exec.Cmd { return exec.Command("/usr/sbin/mariadbd", arguments...) }, func() error { return greets(addr) })
	return &MariaDB{Process: process, DSN: "root@tcp(" + addr + ")/test"}
}

// greets waits for the server's first byte, since it listens before it is ready.
func greets(addr string) error {
	conn, err := net.DialTimeout("tcp", addr, time.Second)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	_, err = conn.Read(make([]byte, 1))
	return err
}
