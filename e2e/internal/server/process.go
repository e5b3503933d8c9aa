// Package server starts real servers on loopback for a test, and kills, freezes and
// restarts them. It needs Linux.
package server

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A Process is a program that runs until its test ends. Its methods are for that test's goroutine.
type Process struct {
	t       testing.TB
	command func() *exec.Cmd
	ready   func() error
	log     string
	running *exec.Cmd // nil once killed
}

// Start runs what command returns, and waits until ready gives nil. It calls command
// again for each restart. If the test fails, the program's output goes to its log.
func Start(t testing.TB, command func() *exec.Cmd, ready func() error) *Process {
	t.Helper()
	p := &Process{t: t, command: command, ready: ready, log: filepath.Join(t.TempDir(), "output")}
	t.Cleanup(func() {
		p.Kill()
		if output, _ := os.ReadFile(p.log); t.Failed() {
			t.Logf("the end of the server's output:\n%s", output[max(0, len(output)-4000):])
		}
	})
	p.Restart()
	return p
}

// Restart kills the program if it is running, starts it again, and waits until it is ready.
func (p *Process) Restart() {
	p.t.Helper()
	p.Kill()
	log, err := os.OpenFile(p.log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	require.NoError(p.t, err)
	defer func() { _ = log.Close() }() // the program has its own copy
	cmd := p.command()
	cmd.Stdout, cmd.Stderr = log, log
	require.NoError(p.t, cmd.Start(), ".ci/run names the Debian packages that these tests need")
	p.running = cmd
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(20 * time.Millisecond) {
		err := p.ready()
		if err == nil {
			return
		}
		require.True(p.t, time.Now().Before(deadline), "%s never became ready: %v", cmd.Path, err)
	}
}

// Kill ends the program and its children with no warning, as a crash would.
func (p *Process) Kill() {
	if p.running == nil {
		return
	}
	for _, pid := range stopTree(p.running.Process.Pid) {
		_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended by itself
	}
	_ = p.running.Wait() // the error is the signal
	p.running = nil
}

// Freeze stops the program and its children. Their sockets stay open, and nothing answers.
// It waits for every thread, since one may go on answering for a moment after the signal is sent.
func (p *Process) Freeze() {
	p.t.Helper()
	tree := stopTree(p.running.Process.Pid)
	for deadline := time.Now().Add(time.Minute); slices.ContainsFunc(tree, isRunning); time.Sleep(time.Millisecond) {
		require.True(p.t, time.Now().Before(deadline), "%s never stopped", p.running.Path)
	}
}

// isRunning reports whether a process has a thread that has neither stopped nor ended.
func isRunning(pid int) bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", pid))
	return slices.ContainsFunc(threads, func(path string) bool {
		status, _ := os.ReadFile(path) // none, if it has just ended
		return activeState.Match(status)
	})
}

var activeState = regexp.MustCompile(`(?m)^State:\s+[RSD]`)

// Thaw lets a frozen program go on.
func (p *Process) Thaw() { signalTree(p.running.Process.Pid, syscall.SIGCONT) }

func stopTree(pid int) []int { return signalTree(pid, syscall.SIGSTOP) }

// signalTree signals a process and then its descendants, and returns them all. A process
// group would not do, since each of PostgreSQL's children starts its own.
func signalTree(pid int, signal syscall.Signal) []int {
	_ = syscall.Kill(pid, signal) // it may have ended by itself
	tree := []int{pid}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			if child, err := strconv.Atoi(child); err == nil {
				tree = append(tree, signalTree(child, signal)...)
			}
		}
	}
	return tree
}

// FreePort returns a port of 127.0.0.1 that nothing listens on just now.
func FreePort(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}
