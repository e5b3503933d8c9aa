package main

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixredis/fleet"
)

func TestMain(m *testing.M) {
	logging.Disable()
	goleak.VerifyTestMain(m)
}

const (
	forceOpen = "hystrix.command.Pay.circuitBreaker.forceOpen"
	maxQueue  = "hystrix.threadpool.Pay.maxQueueSize"
	settings  = "hystrix:{shop}:settings"
)

// A shell runs the program with an environment of its own.
type shell struct {
	t     *testing.T
	redis *miniredis.Miniredis
	env   map[string]string
}

func newShell(t *testing.T) *shell {
	server := miniredis.RunT(t)
	server.SetTime(time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC))
	// Without these, the first change would wait for instances.
	require.NoError(t, server.Set("hystrix:{shop}:steady", "0"))
	server.HSet("hystrix:{shop}:settings", "revision", "first")
	return &shell{t, server, map[string]string{
		"HYSTRIXFLEET_REDIS": "redis://" + server.Addr(), "HYSTRIXFLEET_SERVICE": "shop", "HYSTRIXFLEET_AUTHOR": "ann",
	}}
}

func (s *shell) run(wantStatus int, arguments ...string) (stdout, stderr string) {
	s.t.Helper()
	var out, errs strings.Builder
	status := run(s.t.Context(), arguments, func(name string) string { return s.env[name] }, &out, &errs)
	require.Equal(s.t, wantStatus, status, "%q: %s", arguments, &errs)
	return out.String(), errs.String()
}

func (s *shell) output(arguments ...string) string {
	s.t.Helper()
	stdout, _ := s.run(0, arguments...)
	return stdout
}

func (s *shell) failure(wantStatus int, arguments ...string) string {
	s.t.Helper()
	stdout, stderr := s.run(wantStatus, arguments...)
	assert.Empty(s.t, stdout)
	return stderr
}

func TestSetGetUnsetAndHistory(t *testing.T) {
	s := newShell(t)
	stdout, stderr := s.run(0, "set", maxQueue, "-1")
	assert.Equal(t, maxQueue+": set to -1 (was not set)\n", stdout)
	assert.Contains(t, stderr, "no instance of this service is listed")
	assert.Equal(t, "-1\n", s.output("get", maxQueue))

	s.redis.SetTime(time.Date(2030, 1, 2, 3, 5, 0, 0, time.UTC))
	refusal := s.failure(1, "-author", "bob", "set", maxQueue, "5", "-for", "1h")
	assert.Contains(t, refusal, `was set to "-1" by "ann" at 2030-01-02T03:04:05Z; to replace that, add -replace `)
	s.output("set", "--author=bob", "-for", "1h", maxQueue, "5", "-replace", strings.TrimSpace(refusal[strings.LastIndex(refusal, " "):]))
	assert.Regexp(t, `^PROPERTY +VALUE +AUTHOR +TIME +ID +NOTE\n`+maxQueue+
		`  5 until 2030-01-02T04:05:00Z, then -1  bob +2030-01-02T03:05:00Z  \w{10}\n$`, s.output("get"))

	s.redis.SetTime(time.Date(2030, 1, 2, 3, 6, 0, 0, time.UTC))
	s.output("unset", maxQueue, "-author", "bob")
	assert.Contains(t, s.failure(1, "get", maxQueue), "is not set")
	s.output("set", forceOpen, "true")
	assert.Regexp(t, `^TIME .*
2030-01-02T03:04:05Z  \w+  ann +\S+  set to -1 \(was not set\)
2030-01-02T03:05:00Z  \w+  bob +\S+  set to 5 until 2030-01-02T04:05:00Z, then -1 \(was -1, by ann\)
2030-01-02T03:06:00Z  \w+  bob +\S+  unset \(was 5, by bob\)
$`, s.output("history", maxQueue))
}

func TestSettingAKeyThatNoInstanceHasIsWarnedOf(t *testing.T) {
	s, reg := newShell(t), command.NewRegistry()
	hystrix.NewCommand(reg, "Pay", func(context.Context, int) (int, error) { return 0, nil })
	client := redis.NewClient(&redis.Options{Addr: s.redis.Addr()})
	defer func() { _ = client.Close() }()
	member, err := fleet.Join(t.Context(), reg, client, "shop")
	require.NoError(t, err)
	defer member.Leave()
	require.Eventually(t, func() bool { return strings.Contains(s.output("instances"), "live") }, time.Minute, 20*time.Millisecond)

	for key, warned := range map[string]bool{"Pay": false, "default": false, "pay": true, "Pa": true} {
		for property, value := range map[string]string{forceOpen: "true", maxQueue: "5"} {
			_, stderr := s.run(0, "set", strings.Replace(property, "Pay", key, 1), value)
			assert.Equal(t, warned, strings.Contains(stderr, "no instance has its key"), "%s for %s", property, key)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	s := newShell(t)
	for want, arguments := range map[string][]string{
		"needs a command":      {},
		`no command "list"`:    {"list"},
		"number of arguments":  {"set", forceOpen},
		"not defined: -ttl":    {"set", forceOpen, "true", "-ttl", "1h"},
		"positive time":        {"set", forceOpen, "true", "-for", "0"},
		"needs an argument":    {"set", forceOpen, "true", "-for"},
		"unset takes no -for":  {"unset", forceOpen, "-for", "1h"},
		"get takes no -listen": {"get", "-listen", "127.0.0.1:0"},
	} {
		assert.Contains(t, s.failure(2, arguments...), want)
	}
	assert.Contains(t, s.failure(1, "set", forceOpen, "yes"), "must be true or false")
	assert.Contains(t, s.failure(1, "get", "-service", "a}b"), "brace")
	assert.Equal(t, usage, s.output("set", "-h"))
	assert.Equal(t, usage, s.output("help"))
	delete(s.env, "HYSTRIXFLEET_SERVICE")
	assert.Contains(t, s.failure(2, "get"), "needs -service")
	delete(s.env, "HYSTRIXFLEET_REDIS")
	assert.Contains(t, s.failure(2, "get"), "needs -redis")
}

func TestAPasswordIsNeverShown(t *testing.T) {
	s := newShell(t)
	s.redis.RequireAuth("right")
	url := "redis://:sesame@" + s.redis.Addr()
	s.env["HYSTRIXFLEET_REDIS"] = url
	for _, arguments := range [][]string{{"get"}, {"-h"}, {url}, {"-" + url}, {"set", url, "1"}, {"set", forceOpen, url}, {"-for", url}, {"-cluster=" + url}, {strings.Replace(url, "redis", "valkey", 1)}} {
		var out strings.Builder
		run(t.Context(), arguments, func(name string) string { return s.env[name] }, &out, &out)
		assert.NotEmpty(t, out.String())
		assert.NotContains(t, out.String(), "sesame", arguments)
	}
	s.output("get", "-redis", "redis://:right@"+s.redis.Addr())
}

// connect dials nothing, so these addresses are never contacted.
func TestAURLThatCouldLeakItsPasswordOrHasNoHostIsRefused(t *testing.T) {
	for _, url := range []string{
		"redis://", "redis://:6379", "host:6379", "http://host", "redis://:se%same@host", "redis://:ses/ame@host", "redis://user:123/4@host",
		"redis://user:123#4@host", "redis://user:123?4@host", "redis://:a@b#c@host", "redis://:sesame@host/db", "redis://host?sesame=1",
	} {
		client, err := connect(url, false)
		assert.Nil(t, client, url)
		assert.Equal(t, errBadURL, err, url)
	}
}

func TestInstancesAndTextFromRedisStaysText(t *testing.T) {
	s := newShell(t)
	const hostile = "\x1b]0;x\a\n\t\u202e\u009b"
	s.redis.HSet(settings, "new\x1b", `{"v":1,"order":1,"id":"\u001b","property":"new\u001b","value":"\u001b[2J\n","author":"\r\u009b"}`, hostile, hostile)
	_, _ = s.redis.ZAdd("hystrix:{shop}:history", 1, s.redis.HGet(settings, "new\x1b"))
	reg := command.NewRegistry()
	hystrix.NewCommand(reg, hostile+"\xff", func(context.Context, int) (int, error) { return 0, nil }, command.ForceOpen(true))
	client := redis.NewClient(&redis.Options{Addr: s.redis.Addr()})
	defer func() { _ = client.Close() }()
	member, err := fleet.Join(t.Context(), reg, client, "shop", fleet.Name("wéb"))
	require.NoError(t, err)
	defer member.Leave()

	require.Eventually(t, func() bool { return strings.Contains(s.output("instances"), "new") }, time.Minute, 20*time.Millisecond)
	assert.Regexp(t, `\nwéb +live +\S+ +1 +`+regexp.QuoteMeta(`\x1b]0;x\a\n\t\u202e\u009b\xff  new\x1b`)+"\n$", s.output("instances"))
	assert.Contains(t, s.output("get"), "no effect on 1 of 1: unknown property")
	for _, arguments := range [][]string{{"get"}, {"get", "new\x1b"}, {"history"}, {"unset", "new\x1b", "-replace", "\x1b"}} {
		stdout, stderr := s.run(0, arguments...)
		assert.Contains(t, stdout, `\x1b[2J\n`)
		assert.Regexp(t, "^[ -~\n]*$", stdout+stderr)
	}
}

func TestTheServerAnswersOnlyToItsOwnNamesAndItsPassword(t *testing.T) {
	in := &invocation{flags: flags{hosts: []string{"fleet.example"}, author: "ann"}}
	page := in.guard(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, in.authorOf(r)) }))
	ask := func(host, user, password string) *httptest.ResponseRecorder {
		r, w := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
		r.Host = host
		r.SetBasicAuth(user, password)
		page.ServeHTTP(w, r)
		return w
	}
	for _, host := range []string{"127.0.0.1:7979", "[::1]:7979", "LOCALHOST", "fleet.example:443"} {
		assert.Equal(t, "ann", ask(host, "someone", "").Body.String(), host)
	}
	for _, host := range []string{"", "other.example:7979", "127.0.0.1.other.example", "localhost.other.example"} {
		assert.Equal(t, http.StatusMisdirectedRequest, ask(host, "", "").Code, host)
	}
	in.password = "sesame"
	assert.Equal(t, http.StatusUnauthorized, ask("localhost", "bob", "wrong").Code)
	assert.Equal(t, http.StatusUnauthorized, ask("localhost", "", "sesame").Code)
	assert.Equal(t, "bob", ask("localhost", "bob", "sesame").Body.String())
}

func TestTheDefaultIsLoopbackAndControlsBeyondItNeedAPassword(t *testing.T) {
	var f flags
	for _, arguments := range [][]string{{"serve"}, {"serve", "-listen", ""}} { // as from a variable that is not set
		_, _ = f.parse(arguments, func(string) string { return "" })
		assert.Equal(t, "127.0.0.1:7979", f.listen)
		assert.False(t, f.controls)
	}
	assert.Contains(t, newShell(t).failure(1, "serve", "-controls", "-listen", "127.0.0.1:0", "-host", "fleet.example"), "HYSTRIXFLEET_PASSWORD")
	for address, want := range map[string]bool{"127.0.0.1:1": true, "[::1]:1": true, ":1": false, "0.0.0.0:1": false, "192.0.2.1:1": false} {
		f.listen = address
		_, local, err := f.listenAddress()
		require.NoError(t, err)
		assert.Equal(t, want, local, address)
	}
}

func TestServeEndsWithItsContext(t *testing.T) {
	s := newShell(t)
	ctx, cancel := context.WithCancel(t.Context())
	out, status := make(lines, 1), make(chan int)
	go func() {
		status <- run(ctx, []string{"serve", "-listen", "127.0.0.1:0"}, func(name string) string { return s.env[name] }, out, io.Discard)
	}()
	response, err := http.Post(regexp.MustCompile(`http://\S+`).FindString(<-out)+"?circuit=Pay&action=force-open", "", nil)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	assert.Equal(t, http.StatusMethodNotAllowed, response.StatusCode)
	cancel()
	assert.Zero(t, <-status)
}

type lines chan string

func (l lines) Write(p []byte) (int, error) {
	l <- string(p)
	return len(p), nil
}
