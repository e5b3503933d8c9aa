package server

import (
	"bufio"
	"fmt"
	"net"
	"os/exec"
	"testing"
	"time"
)

// A Redis is a running redis-server.
type Redis struct {
	*Process
	Addr string
	Dir  string // where it keeps its data, if arguments such as "--appendonly yes" ask it to
}

// StartRedis starts an empty Redis, which saves nothing unless the arguments say so.
func StartRedis(t testing.TB, arguments ...string) *Redis {
	t.Helper()
	port := FreePort(t)
	r := &Redis{Addr: "127.0.0.1:" + port, Dir: t.TempDir()}
	arguments = append([]string{"--bind", "127.0.0.1", "--port", port, "--dir", r.Dir, "--save", ""}, arguments...)
	r.Process = Start(t, func() *exec.Cmd { return exec.Command("redis-server", arguments...) }, r.ping)
	return r
}

func (r *Redis) ping() error {
	conn, err := net.DialTimeout("tcp", r.Addr, time.Second)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	_, _ = fmt.Fprint(conn, "PING\r\n") // the read tells of any trouble
	if reply, _ := bufio.NewReader(conn).ReadString('\n'); reply != "+PONG\r\n" {
		return fmt.Errorf("PING got %q", reply)
	}
	return nil
}
