package fleet_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixredis/fleet"
	"github.com/rxhystrix/hystrix/e2e/internal/server"
)

// runInstance is the program of one instance: the test binary, started again. It uses the
// defaults of Join and of go-redis, and takes its orders over HTTP.
func runInstance(name, redisAddr, listen, logPath string) {
	logFile, err := os.Create(logPath)
	if err != nil {
		log.Fatal(err)
	}
	slog.SetDefault(slog.New(slog.NewJSONHandler(logFile, nil)))
	reg := command.NewRegistry()
	if name == "web-1" {
		reg = command.NewRegistry(command.AllowFaults())
	}
	// No count ages out, no call times out and no probe is due, however slow the machine.
	if err := reg.Load("test", map[string]string{
		"hystrix.command.default.metrics.rollingStats.timeInMilliseconds":      "3600000",
		"hystrix.command.default.metrics.rollingPercentile.timeInMilliseconds": "3600000",
		"hystrix.command.default.execution.timeout.enabled":                    "false",
		"hystrix.command.default.circuitBreaker.sleepWindowInMilliseconds":     "3600000",
	}); err != nil {
		log.Fatal(err)
	}
	commands := map[string]*hystrix.Command[time.Duration, bool]{}
	for _, name := range []string{"Pay", "Search"} {
		commands[name] = hystrix.NewCommand(reg, name, dependency)
	}

	member, err := fleet.Join(context.Background(), reg, redis.NewClient(&redis.Options{Addr: redisAddr}), service, fleet.Name(name))
	if err != nil {
		log.Fatal(err)
	}
	atStart := fromFleet(reg)

	reply := func(path string, answer func(r *http.Request) any) {
		http.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) { _ = json.NewEncoder(w).Encode(answer(r)) })
	}
	reply("/values", func(*http.Request) any { return fromFleet(reg) })
	reply("/at-start", func(*http.Request) any { return atStart })
	reply("/leave", func(*http.Request) any { member.Leave(); return true })
	reply("/call/{command}/{takes}", func(r *http.Request) any {
		takes, _ := time.ParseDuration(r.PathValue("takes"))
		_, err := commands[r.PathValue("command")].Execute(r.Context(), takes)
		if failed, ok := errors.AsType[*command.Error](err); ok {
			return failed.Outcome().String()
		}
		return "success"
	})
	log.Fatal(http.ListenAndServe(listen, nil))
}

// dependency takes so long, and fails if that is negative.
func dependency(_ context.Context, takes time.Duration) (bool, error) {
	if takes < 0 {
		return false, errors.New("no card for ann@example.com")
	}
	time.Sleep(takes)
	return true, nil
}

// values are properties and their values.
type values = map[string]string

func fromFleet(reg *command.Registry) values {
	all := values{}
	for _, s := range append(reg.Settings("Pay"), reg.Settings("Search")...) {
		if s.Source == "fleet "+service && !s.Inert {
			all[s.Property] = s.Value
		}
	}
	return all
}

// An instance is a running process of the service.
type instance struct {
	*server.Process
	t               testing.TB
	name, addr, log string
}

func startInstance(t testing.TB, number int, redisAddr string) *instance {
	in := &instance{t: t, name: "web-" + strconv.Itoa(number), addr: "127.0.0.1:" + server.FreePort(t), log: filepath.Join(t.TempDir(), "log")}
	in.Process = server.Start(t, func() *exec.Cmd {
		cmd := exec.Command(os.Args[0], "instance", in.name, redisAddr, in.addr, in.log)
		cmd.Env = append(os.Environ(), haltOnRace)
		return cmd
	}, func() error { return getJSON("http://"+in.addr+"/values", new(values)) })
	return in
}

func getJSON(url string, into any) error {
	response, err := (&http.Client{Timeout: patience}).Get(url)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return errors.Join(err, fmt.Errorf("%s: %s", response.Status, body))
	}
	return json.Unmarshal(body, into)
}

func ask[T any](in *instance, path string) (answer T) {
	in.t.Helper()
	require.NoError(in.t, getJSON("http://"+in.addr+path, &answer), in.name)
	return answer
}

func (in *instance) values() values { return ask[values](in, "/values") }

// call returns the outcome of the last of so many calls.
func (in *instance) call(command string, times int, takes time.Duration) (outcome string) {
	for range times {
		outcome = ask[string](in, "/call/"+command+"/"+takes.String())
	}
	return outcome
}

type logLine struct {
	Time                        time.Time
	Msg, Property, Value, Entry string
}

// logged returns the lines whose message has the text.
func (in *instance) logged(text string) (lines []logLine) {
	all, err := os.ReadFile(in.log)
	require.NoError(in.t, err)
	for encoded := range strings.Lines(string(all)) {
		var line logLine
		if json.Unmarshal([]byte(encoded), &line) == nil && strings.Contains(line.Msg, text) {
			lines = append(lines, line)
		}
	}
	return lines
}

// valuesOf returns each value that a property has had there, with "" for an unset.
func (in *instance) valuesOf(property string) (values []string) {
	for _, line := range in.logged("property changed") {
		if line.Property == property {
			values = append(values, line.Value)
		}
	}
	return values
}
