// These tests run a fleet of real processes on a real Redis, and work it with the real
// hystrixfleet and its page. They need redis-server and chromium on PATH.
package fleet_test

import (
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/e2e/internal/poll"
	"github.com/rxhystrix/hystrix/e2e/internal/server"
)

const (
	service = "shop"
	// patience is long, since every wait ends as soon as its condition holds.
	patience = time.Minute
	// haltOnRace makes a race end the process, which a test can't miss.
	haltOnRace = "GORACE=halt_on_error=1 atexit_sleep_ms=0"
)

var hystrixfleet string // the program's path

func TestMain(m *testing.M) {
	if len(os.Args) == 6 && os.Args[1] == "instance" {
		runInstance(os.Args[2], os.Args[3], os.Args[4], os.Args[5])
	}
	logging.Disable()
	dir, err := os.MkdirTemp("", "hystrixfleet")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	hystrixfleet = filepath.Join(dir, "hystrixfleet")
	build := []string{"build", "-o", hystrixfleet}
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		build = append(build, "-race")
	}
	if output, err := exec.Command("go", append(build, "github.com/rxhystrix/hystrix/contrib/hystrixredis/cmd/hystrixfleet")...).CombinedOutput(); err != nil {
		log.Panicf("building hystrixfleet: %v\n%s", err, output)
	}
	m.Run()
}

// A site is a Redis and the instances of the service on it.
type site struct {
	t         testing.TB
	redis     *server.Redis
	client    *redis.Client
	instances []*instance
}

func newSite(t testing.TB, instances int) *site {
	s := &site{t: t, redis: server.StartRedis(t)}
	s.client = redis.NewClient(&redis.Options{Addr: s.redis.Addr})
	t.Cleanup(func() { _ = s.client.Close() })
	for range instances {
		s.start()
	}
	return s
}

func (s *site) start() *instance {
	in := startInstance(s.t, len(s.instances)+1, s.redis.Addr)
	s.instances = append(s.instances, in)
	return in
}

func (s *site) command(arguments ...string) *exec.Cmd {
	cmd := exec.Command(hystrixfleet, arguments...)
	cmd.Env = []string{haltOnRace, "HYSTRIXFLEET_REDIS=redis://" + s.redis.Addr, "HYSTRIXFLEET_SERVICE=" + service, "HYSTRIXFLEET_AUTHOR=ann"}
	return cmd
}

func (s *site) try(arguments ...string) (string, error) {
	output, err := s.command(arguments...).CombinedOutput()
	return string(output), err
}

// run runs hystrixfleet, which must succeed, and returns what it printed.
func (s *site) run(arguments ...string) string {
	s.t.Helper()
	output, err := s.try(arguments...)
	require.NoError(s.t, err, "%s: %s", strings.Join(arguments, " "), output)
	return output
}

// serve starts the dashboard, and returns its URL and its process.
func (s *site) serve(arguments ...string) (string, *os.Process) {
	addr := "127.0.0.1:" + server.FreePort(s.t)
	var cmd *exec.Cmd
	server.Start(s.t, func() *exec.Cmd {
		cmd = s.command(append([]string{"serve", "-listen", addr}, arguments...)...)
		return cmd
	}, func() error { return getJSON("http://"+addr+"/?data=", new(any)) })
	return "http://" + addr + "/", cmd.Process
}

// agree waits until the instances, or else all of them, have exactly these values from the fleet.
func (s *site) agree(want values, instances ...*instance) {
	s.t.Helper()
	if instances == nil {
		instances = s.instances
	}
	for _, in := range instances {
		until(s.t, func(t assert.TestingT) bool { return assert.Equal(t, want, in.values(), in.name) })
	}
}

// prints waits until the output of hystrixfleet matches a regular expression.
func (s *site) prints(pattern string, arguments ...string) {
	s.t.Helper()
	until(s.t, func(t assert.TestingT) bool { return assert.Regexp(t, pattern, s.run(arguments...)) })
}

func until(t testing.TB, check func(assert.TestingT) bool) {
	t.Helper()
	poll.Until(t, patience, check)
}
