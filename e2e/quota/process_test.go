package quota_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixredis/quota"
	"github.com/rxhystrix/hystrix/e2e/internal/server"
)

const (
	perSecond = 100
	burst     = perSecond // the default
	leave     = -1        // in place of a demand
)

// TestMain is also the program of the fleet's processes.
func TestMain(m *testing.M) {
	if dir := os.Getenv("QUOTA_TEST_DIR"); dir != "" {
		if err := serve(dir, os.Getenv("QUOTA_TEST_REDIS"), os.Getenv("QUOTA_TEST_STRICT") != ""); err != nil {
			log.Fatal(err)
		}
		return
	}
	m.Run()
}

// serve calls a command as often as the file "demand" says, for three minutes at most.
// For each call that runs, it adds to the file "calls" two times between which it was admitted.
func serve(dir, addr string, strict bool) error {
	options, err := redis.ParseURL("redis://" + addr)
	if err != nil {
		return err
	}
	calls, err := os.Create(filepath.Join(dir, "calls"))
	if err != nil {
		return err
	}
	ctx := context.Background()
	q, err := quota.Open(ctx, redis.NewClient(options), quota.Config{Service: "shop", Name: "maps", PerSecond: perSecond, Strict: strict})
	if err != nil {
		return err
	}
	note := hystrix.NewCommand(command.NewRegistry(), "Note", func(_ context.Context, began time.Time) (int, error) {
		return fmt.Fprintln(calls, began.UnixNano(), time.Now().UnixNano())
	}).WithOperator(quota.Operator[time.Time, int](q))

	due, last := 0.0, time.Now()
	for end := last.Add(3 * time.Minute); last.Before(end); time.Sleep(40 * time.Millisecond) {
		text, _ := os.ReadFile(filepath.Join(dir, "demand"))
		demand, _ := strconv.ParseFloat(string(text), 64) // none, while the file is being written
		if demand == leave {
			break
		}
		due, last = due+demand*min(time.Since(last).Seconds(), 1), time.Now()
		for ; due >= 1; due-- {
			_, _ = note.Execute(ctx, time.Now()) // most are refused
		}
	}
	return q.Close()
}

type process struct {
	*server.Process
	t   *testing.T
	dir string
}

func start(t *testing.T, addr string, demand float64, env ...string) *process {
	p := &process{t: t, dir: t.TempDir()}
	p.demand(demand)
	p.Process = server.Start(t, func() *exec.Cmd {
		cmd := exec.Command(os.Args[0])
		cmd.Env = append(slices.Concat(os.Environ(), env), "QUOTA_TEST_DIR="+p.dir, "QUOTA_TEST_REDIS="+addr, "GORACE=halt_on_error=1")
		return cmd
	}, func() error { return nil })
	return p
}

func (p *process) demand(perSecond float64) {
	require.NoError(p.t, os.WriteFile(filepath.Join(p.dir, "demand"), fmt.Append(nil, perSecond), 0o600))
}

// A call was admitted at some time between these.
type call struct{ began, ran int64 }

func (p *process) calls() (calls []call) {
	text, _ := os.ReadFile(filepath.Join(p.dir, "calls")) // there is none until it has started
	for line := range strings.Lines(string(text)) {
		var c call
		if _, err := fmt.Sscan(line, &c.began, &c.ran); err == nil && strings.HasSuffix(line, "\n") {
			calls = append(calls, c)
		}
	}
	return calls
}
