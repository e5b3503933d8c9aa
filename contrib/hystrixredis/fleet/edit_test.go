package fleet

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestABadEditIsRefusedBeforeAnythingIsStored(t *testing.T) {
	r := newRig(t)
	for want, e := range map[string]Edit{
		"must be true or false": {Property: forceOpen, Value: "yes"},
		"did you mean":          {Property: forceOpen + "n", Value: "true"},
		"unknown property":      {Property: revisionField, Unset: true},
		"longer than 1024":      {Property: timeout, Value: strings.Repeat(" ", 1024) + "1"},
		"not UTF-8":             {Property: "hystrix.command.\xff.circuitBreaker.forceOpen", Value: "true"},
		"can't be set for -1s":  {Property: forceOpen, Value: "true", For: -time.Second},
		"no value or expiry":    {Property: forceOpen, Unset: true, For: time.Second},
		"a variable's name":     {Property: "HYSTRIX_COMMAND_PAY_CIRCUITBREAKER_FORCEOPEN", Value: "true"},
		"edited twice":          {Property: retries, Value: "2"},
	} {
		_, err := r.Apply(t.Context(), "ann", Edit{Property: retries, Value: "1"}, e)
		assert.ErrorContains(t, err, want)
	}
	_, err := r.Apply(t.Context(), "", Edit{Property: retries, Value: "1"})
	assert.ErrorContains(t, err, "the author must be")
	assert.Empty(t, r.values())
	assert.False(t, r.redis.Exists(historyKey))
}

func TestAnotherAuthorsValueIsReplacedOnlyByName(t *testing.T) {
	r := newRig(t)
	first := r.set(timeout, "100")
	second := r.set(timeout, "200")
	assert.Equal(t, &Value{"100", "ann"}, second.Was)

	for _, e := range []Edit{
		{Property: timeout, Value: "300"},
		{Property: timeout, Unset: true},
		{Property: timeout, Value: "300", Replaces: first.ID},
	} {
		_, err := r.Apply(t.Context(), "bob", Edit{Property: retries, Value: "1"}, e)
		conflict, ok := errors.AsType[*ConflictError](err)
		require.True(t, ok, err)
		assert.Equal(t, second, conflict.Current)
		assert.ErrorContains(t, err, `set to "200" by "ann"`)
	}
	assert.Equal(t, map[string]string{timeout: "200"}, r.values())

	r.apply("bob", Edit{Property: timeout, Unset: true, Replaces: second.ID})
	_, err := r.Apply(t.Context(), "ann", Edit{Property: timeout, Value: "400", Replaces: second.ID})
	assert.ErrorContains(t, err, "no longer in force")
	r.set(timeout, "400")
}

func TestOperatorsAtOnceLoseNoChange(t *testing.T) {
	r := newRig(t)
	const operators = 8
	var all sync.WaitGroup
	won := make(chan string, operators)
	for i := range operators {
		all.Go(func() {
			name := strconv.Itoa(i + 1)
			_, err := r.Apply(t.Context(), name, Edit{Property: "hystrix.threadpool.P" + name + ".coreSize", Value: name})
			assert.NoError(t, err)
			if _, err = r.Apply(t.Context(), name, Edit{Property: timeout, Value: name}); err == nil {
				won <- name
			} else {
				assert.IsType(t, new(ConflictError), err)
			}
		})
	}
	all.Wait()
	require.Len(t, won, 1)
	assert.Equal(t, <-won, r.values()[timeout])
	assert.Len(t, r.values(), operators+1)
}

func TestAWriteFailsIfThePropertyHasChangedButNotIfItIsSentTwice(t *testing.T) {
	r := newRig(t)
	seen, err := r.store.settings(t.Context(), r.bad)
	require.NoError(t, err)
	write := func(records []record) bool {
		written, err := r.store.write(t.Context(), seen, records)
		require.NoError(t, err)
		return written
	}
	anns, _, _ := seen.edited("ann", []Edit{{Property: timeout, Value: "1"}})
	bobs, _, _ := seen.edited("bob", []Edit{{Property: retries, Value: "2"}, {Property: timeout, Value: "2"}})
	assert.Equal(t, []bool{true, true, false}, []bool{write(anns), write(anns), write(bobs)})
	assert.Equal(t, map[string]string{timeout: "1"}, r.values())
	history, _ := r.History(t.Context())
	assert.Len(t, history, 1)
}

func TestAfterAnExpiryTheStandingValueComesBack(t *testing.T) {
	r := newRig(t)
	now := time.Now()
	r.redis.SetTime(now)
	standing := r.set(timeout, "100")
	r.apply("bob", Edit{Property: timeout, Value: "200", For: time.Minute, Replaces: standing.ID})
	r.apply("bob", Edit{Property: timeout, Value: "300", For: time.Hour})
	r.set(forceOpen, "true")
	r.apply("ann", Edit{Property: forceOpen, Value: "TRUE", For: time.Hour})

	r.redis.SetTime(now.Add(time.Hour - time.Second))
	assert.Equal(t, map[string]string{timeout: "300", forceOpen: "TRUE"}, r.values())
	r.redis.SetTime(now.Add(time.Hour))
	assert.Equal(t, map[string]string{timeout: "100"}, r.values())
	assert.Equal(t, r.values(), r.node().values())

	_, err := r.Apply(t.Context(), "bob", Edit{Property: timeout, Value: "1"})
	assert.ErrorContains(t, err, `by "ann"`, "it is hers again")
	history, _ := r.History(t.Context())
	require.Len(t, history, 7)
	assert.True(t, history[5].Expired && history[6].Expired)
}

func TestHistoryKeepsTheLastThousandWithTimeAndAuthor(t *testing.T) {
	r := newRig(t)
	now := time.Date(2030, 1, 2, 3, 4, 5, 6000, time.UTC)
	r.redis.SetTime(now)
	var edits []Edit
	for i := range historyLength {
		edits = append(edits, Edit{Property: fmt.Sprintf("hystrix.threadpool.P%d.coreSize", i), Value: "1"})
	}
	_, err := r.Apply(t.Context(), "bob", edits...)
	require.NoError(t, err)
	r.redis.SetTime(now.Add(time.Second))
	last := r.set(timeout, "5")

	history, err := r.History(t.Context())
	require.NoError(t, err)
	assert.Equal(t, Change{ID: last.ID, Property: timeout, Value: "5", Author: "ann", Time: now.Add(time.Second)}, history[historyLength-1])
	stored, _ := r.redis.ZMembers(historyKey)
	assert.Len(t, stored, historyLength)
}

func TestPastTheLimitOnlyANewPropertyIsRefused(t *testing.T) {
	s := settings{now: time.Now(), records: map[string]record{}, texts: map[string]string{timeout: "stored"}}
	for i := range maxProperties - 1 {
		s.records[strconv.Itoa(i)] = record{Change: Change{ID: "x"}}
	}
	records, _, err := s.edited("ann", []Edit{{Property: timeout, Value: "1"}})
	require.NoError(t, err)
	s.records[timeout] = records[0]
	_, _, err = s.edited("ann", []Edit{{Property: retries, Value: "1"}})
	assert.ErrorContains(t, err, "10000 properties")
	_, _, err = s.edited("ann", []Edit{{Property: timeout, Value: "2"}})
	assert.NoError(t, err)
}

func TestABrokenHistoryKeepsNothingFromBeingWrittenBack(t *testing.T) {
	r := newRig(t)
	r.set(forceOpen, "true")
	n := r.node()
	r.flush()
	require.NoError(t, r.redis.Set(historyKey, "not a sorted set"))
	n.sync()
	assert.Equal(t, map[string]string{forceOpen: "true"}, r.node().values())
	_, err := r.History(t.Context())
	assert.ErrorContains(t, err, "WRONGTYPE")
}

func TestServicesShareNothing(t *testing.T) {
	r := newRig(t)
	for _, name := range []string{"", "a}:x", "{a", "a\n", "\xff", strings.Repeat("a", 201)} {
		_, err := Open(r.client, name)
		assert.ErrorContains(t, err, "the service's name", name)
		_, err = Join(t.Context(), newRegistry(), r.client, name)
		assert.ErrorContains(t, err, "the service's name", name)
	}
	r.set(forceOpen, "true")
	r.join("one").Leave()
	r.join("two")
	for _, name := range []string{"sho", "shop:settings", "*", "Shop"} {
		properties, _ := r.open(name).Properties(t.Context())
		history, _ := r.open(name).History(t.Context())
		instances, err := r.open(name).Instances(t.Context())
		require.NoError(t, err)
		assert.Zero(t, len(properties)+len(history)+len(instances), name)
	}
	for _, key := range r.redis.Keys() {
		assert.Regexp(t, `^hystrix:\{shop\}:(settings|steady|history|instances|instance:\w+)$`, key)
	}
}

func TestNoErrorQuotesACommandsArguments(t *testing.T) {
	err := failed("reading", errors.New("ERR unknown command 'auth', with args beginning with: 'sesame'"))
	assert.EqualError(t, err, "fleet: reading: ERR unknown command 'auth'")
}
