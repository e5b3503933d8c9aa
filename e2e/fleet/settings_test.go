package fleet_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/contrib/hystrixredis/fleet"
)

const (
	forcePay    = "hystrix.command.Pay.circuitBreaker.forceOpen"
	forceSearch = "hystrix.command.Search.circuitBreaker.forceOpen"
	retries     = "hystrix.command.Search.retry.maxRetries"
	volume      = "hystrix.command.Search.circuitBreaker.requestVolumeThreshold"
	settingsKey = "hystrix:{" + service + "}:settings"
)

// A story is one fleet's life, so each step starts with what the ones before it left in force.
type story struct {
	*site
	want values
}

func TestSettingsOnFiveProcesses(t *testing.T) {
	t.Parallel()
	s := &story{newSite(t, 4), values{}}
	for _, step := range []struct {
		name string
		run  func()
	}{
		{"a forced circuit reaches all within a second", s.force},
		{"an instance that starts late has it from its first call", s.startLate},
		{"an invalid value is refused", s.refuse},
		{"two operators", s.twoOperators},
		{"Redis restarts with its data", s.restartWithData},
		{"Redis is rolled back", s.rollBack},
		{"an edit just after a rollback meets the change that Redis lost", s.editAfterRollBack},
		{"Redis restarts empty, and an instance restarts while it is away", s.restartEmpty},
		{"Redis is flushed", s.flush},
		{"keys are given the wrong type", s.wrongTypes},
		{"a frozen instance misses an unset and a flush", s.freezeInstance},
		{"Redis freezes, and a forced circuit expires meanwhile", s.freezeRedis},
		{"an unknown property, and bad data", s.unknownAndBad},
		{"a value that only one registry takes", s.faults},
	} {
		began := time.Now()
		t.Log(step.name)
		step.run()
		s.agree(s.want)
		require.False(t, t.Failed())
		t.Logf("  took %v", time.Since(began).Round(time.Millisecond))
	}
}

func (s *story) set(property, value string, flags ...string) {
	s.run(append([]string{"set", property, value}, flags...)...)
	s.want[property] = value
}

func (s *story) unset(property string) {
	s.run("unset", property)
	delete(s.want, property)
}

// holds checks, without waiting, that no instance has dropped anything.
func (s *story) holds() {
	s.t.Helper()
	for _, in := range s.instances {
		assert.Equal(s.t, s.want, in.values(), in.name)
		assert.Equal(s.t, "short_circuited", in.call("Pay", 1, 0), in.name)
		assert.Equal(s.t, "success", in.call("Search", 1, 0), in.name)
		// Nor for a moment, between two looks: Pay was forced once, and never since.
		assert.Equal(s.t, []string{"true"}, in.valuesOf(forcePay), in.name)
	}
}

func (s *story) stored() []fleet.Change {
	operator, err := fleet.Open(s.client, service)
	require.NoError(s.t, err)
	changes, _ := operator.Properties(s.t.Context()) // none, while this client reconnects
	return changes
}

func (s *story) awaitStored() {
	s.t.Helper()
	until(s.t, func(t assert.TestingT) bool {
		stored := values{}
		for _, c := range s.stored() {
			stored[c.Property] = c.Value
		}
		return assert.Equal(t, s.want, stored)
	})
}

func (s *story) force() {
	assert.Equal(s.t, "success", s.instances[0].call("Pay", 1, 0))
	s.set(forcePay, "true")
	s.agree(s.want)
	for _, in := range s.instances {
		until(s.t, func(t assert.TestingT) bool { return assert.NotEmpty(t, in.logged("property changed")) })
		delay := in.logged("property changed")[0].Time.Sub(s.stored()[0].Time)
		s.t.Logf("  %s had it after %v", in.name, delay)
		assert.Less(s.t, delay, time.Second)
	}
	s.holds()
}

func (s *story) startLate() {
	assert.Equal(s.t, s.want, ask[values](s.start(), "/at-start"))
	s.prints(`^INSTANCE.*\n(web-\d +live +\S+ +2 +Pay +-\n){5}$`, "instances")
}

func (s *story) refuse() {
	output, err := s.try("set", retries, "many")
	assert.Error(s.t, err)
	assert.Contains(s.t, output, "must be a whole number")
	assert.NotContains(s.t, s.run("history"), retries)
}

func (s *story) twoOperators() {
	var all sync.WaitGroup
	var outputs [4]string
	var errs [4]error
	for i, arguments := range [][]string{{retries, "1", "ann"}, {retries, "2", "bob"}, {volume, "30", "bob"}, {forceSearch, "false", "ann"}} {
		all.Go(func() { outputs[i], errs[i] = s.try("set", arguments[0], arguments[1], "-author", arguments[2]) })
	}
	all.Wait()
	require.True(s.t, (errs[0] == nil) != (errs[1] == nil) && errs[2] == nil && errs[3] == nil, outputs)
	winner := 0
	if errs[0] != nil {
		winner = 1
	}
	maps.Copy(s.want, values{retries: strconv.Itoa(winner + 1), volume: "30", forceSearch: "false"})
	s.agree(s.want)

	id := regexp.MustCompile(`-replace (\w+)`).FindStringSubmatch(outputs[1-winner])
	require.NotNil(s.t, id, outputs)
	s.set(retries, "3", "-replace", id[1])
	assert.Regexp(s.t, `\n20\S+Z +\w+ +(ann|bob) .* set to [12] .*\n20\S+Z +\w+ +ann .* set to 3 \(was [12], by (ann|bob)\)\n$`, s.run("history", retries))
}

func (s *story) save() { require.NoError(s.t, s.client.Save(s.t.Context()).Err()) }

// killRedis returns once every instance has noticed.
func (s *story) killRedis() { s.takeAway(s.redis.Kill) }

func (s *story) takeAway(how func()) {
	for _, in := range s.instances {
		until(s.t, func(t assert.TestingT) bool {
			return assert.Len(t, in.logged("are in reach again"), len(in.logged("out of reach")))
		})
	}
	how()
	for _, in := range s.instances {
		until(s.t, func(t assert.TestingT) bool {
			return assert.Len(t, in.logged("out of reach"), len(in.logged("are in reach again"))+1)
		})
	}
}

func (s *story) restartWithData() {
	history := s.run("history")
	s.save()
	s.killRedis()
	s.holds()
	s.redis.Restart()
	assert.Equal(s.t, history, s.run("history"))
	s.set(retries, "4")
}

func (s *story) rollBack() {
	s.awaitStored()
	s.save()
	s.set(retries, "5")
	s.unset(forceSearch)
	s.agree(s.want)
	s.redis.Restart()
	s.awaitStored()
	s.holds()
}

func (s *story) editAfterRollBack() {
	const sleep = "hystrix.command.Search.circuitBreaker.sleepWindowInMilliseconds"
	s.save()
	s.set(sleep, "6000", "-author", "bob")
	s.agree(s.want)
	s.killRedis()
	time.Sleep(2 * time.Second) // the shortest outage that an edit is sure to notice
	s.redis.Restart()
	output, err := s.try("set", sleep, "7000")
	assert.Error(s.t, err)
	assert.Contains(s.t, output, `"bob"`)
}

func (s *story) restartEmpty() {
	s.killRedis()
	require.NoError(s.t, os.Remove(filepath.Join(s.redis.Dir, "dump.rdb")))
	s.holds()
	newcomer := s.instances[4]
	newcomer.Restart()
	assert.Empty(s.t, newcomer.values())
	assert.Equal(s.t, "success", newcomer.call("Pay", 1, 0))

	s.redis.Restart()
	s.agree(s.want)
	s.holds()
	assert.Regexp(s.t, `bob +\S+requestVolumeThreshold +set to 30`, s.run("history"))
}

func (s *story) flushAll() {
	until(s.t, func(t assert.TestingT) bool { return assert.NoError(t, s.client.FlushAll(s.t.Context()).Err()) })
}

func (s *story) flush() {
	s.flushAll()
	s.set(retries, "6")
	s.agree(s.want)
	s.awaitStored()
	s.holds()
}

func (s *story) wrongTypes() {
	require.NoError(s.t, s.client.MSet(s.t.Context(), settingsKey, "junk", "hystrix:{shop}:history", "junk", "hystrix:{shop}:instances", "junk").Err())
	s.awaitStored()
	s.holds()
	s.prints(`(web-\d +live .*\n){5}`, "instances")
	s.prints(`forceOpen +set to true`, "history")
}

func (s *story) freezeInstance() {
	stale, rest := s.instances[0], s.instances[1:]
	s.set(forceSearch, "true")
	s.agree(s.want)
	stale.Freeze()
	s.unset(forceSearch)
	s.set(retries, "7")
	s.agree(s.want, rest...)

	// The worst order: Redis forgets, and the one that is out of date gets to it first.
	for _, in := range rest {
		in.Freeze()
	}
	s.flushAll()
	stale.Thaw()
	s.prints(regexp.QuoteMeta(forceSearch)+" +true", "get")
	for _, in := range rest {
		in.Thaw()
	}
	s.awaitStored()
	s.agree(s.want)
	s.holds()
	for _, in := range rest {
		assert.Equal(s.t, 1, strings.Count(fmt.Sprint(in.valuesOf(forceSearch)), "true"), "%s undid the unset", in.name)
	}
}

func (s *story) freezeRedis() {
	before := maps.Clone(s.want)
	s.set(forceSearch, "true", "-for", "5s")
	s.agree(s.want)
	s.takeAway(s.redis.Freeze)
	s.want = before
	s.agree(s.want)
	s.holds()

	s.redis.Thaw()
	s.prints(`expired, and so unset \(was true, by ann\)\n$`, "history", forceSearch)
	s.set(retries, "8")
}

func (s *story) unknownAndBad() {
	const unknown = "hystrix.command.Pay.teleport.enabled"
	later := fmt.Sprintf(`{"v":1,"order":1,"id":"later","property":%q,"value":"true","author":"cy","time":"2030-01-01T00:00:00Z","new":1}`, unknown)
	require.NoError(s.t, s.client.HSet(s.t.Context(), settingsKey, unknown, later, forcePay, "garbage", "junk", "\x1b[2J", "revision", "by hand").Err())
	s.set(retries, "9")
	s.agree(s.want)
	s.holds()

	s.prints(`teleport.enabled +true +cy .* no effect on 5 of 5: unknown property`, "get")
	s.prints(`(web-\d +live .*teleport.enabled\n){5}`, "instances")
	s.prints(`bad data.*entry=junk(.|\n)*forceOpen +true`, "get")
	s.set(retries, "10")
	s.agree(s.want)
	for _, in := range s.instances {
		assert.Len(s.t, in.logged("property was skipped"), 1, in.name)
		junk := 0
		for _, line := range in.logged("bad data") {
			if line.Entry == "junk" {
				junk++
			}
		}
		assert.Equal(s.t, 1, junk, in.name)
	}
}

func (s *story) faults() {
	const faults = "hystrix.command.Search.fault.failurePercentage"
	s.run("set", faults, "100")
	s.set(retries, "0")
	s.agree(s.want, s.instances[1:]...)
	s.prints(`failurePercentage +100 .* no effect on 4 of 5: .*AllowFaults`, "get")
	assert.Equal(s.t, "failure", s.instances[0].call("Search", 1, 0))
	assert.Equal(s.t, "success", s.instances[1].call("Search", 1, 0))
	s.unset(faults)
}
