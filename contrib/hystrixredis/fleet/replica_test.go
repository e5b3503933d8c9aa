package fleet

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFlushDropsNothingAndNorDoesTheNextChange(t *testing.T) {
	r := newRig(t)
	forced := r.set(forceOpen, "true")
	n := r.node()
	r.flush()
	r.set(timeout, "250")

	want := map[string]string{forceOpen: "true", timeout: "250"}
	assert.Equal(t, want, n.sync().values())
	assert.Equal(t, want, r.node().values(), "an instance that starts later")
	history, _ := r.History(t.Context())
	assert.Equal(t, forced, history[0])
}

func TestARollBackUndoesNeitherASetNorAnUnset(t *testing.T) {
	r := newRig(t)
	r.set(forceOpen, "true")
	r.set(timeout, "100")
	rollBack := r.backUp()
	r.unset(forceOpen)
	r.set(timeout, "200")
	n := r.node()
	rollBack()
	assert.Equal(t, map[string]string{timeout: "200"}, n.sync().values())
	assert.Equal(t, n.values(), r.values())
}

func TestAnInstanceThatWasCutOffUndoesNoUnset(t *testing.T) {
	r := newRig(t)
	r.set(forceOpen, "true")
	cutOff := r.node()
	r.unset(forceOpen)
	informed := r.node()
	r.flush()

	cutOff.sync() // it is the first back, and writes what it has
	assert.Empty(t, informed.sync().values())
	assert.Empty(t, cutOff.sync().values())
	assert.Empty(t, r.values())
}

func TestAnUnsetJustAfterAFlushBeatsWhatIsWrittenBack(t *testing.T) {
	r := newRig(t)
	r.set(forceOpen, "true")
	n := r.node()
	r.flush()
	r.unset(forceOpen)
	assert.Empty(t, n.sync().values())
}

func TestAChangeWinsThoughRedissClockHasGoneBack(t *testing.T) {
	r := newRig(t)
	r.set(timeout, "100")
	n := r.node()
	r.redis.SetTime(time.Now().Add(-time.Hour))
	r.set(timeout, "200")
	assert.Equal(t, map[string]string{timeout: "200"}, n.sync().values())
}

func TestWhatIsWrittenBackKeepsItsTimeLeftAndItsUnknownFields(t *testing.T) {
	r := newRig(t)
	r.apply("ann", Edit{Property: forceOpen, Value: "true", For: time.Hour})
	r.plant(forceOpen, strings.Replace(r.redis.HGet(settingsKey, forceOpen), "{", `{"ticket":"kept",`, 1))
	n := r.node()
	r.flush()
	tomorrow := time.Now().Add(24 * time.Hour)
	r.redis.SetTime(tomorrow)
	n.sync()

	properties, _ := r.Properties(t.Context())
	require.Len(t, properties, 1)
	assert.WithinDuration(t, tomorrow.Add(time.Hour), properties[0].Expires, time.Minute)
	assert.Contains(t, r.redis.HGet(settingsKey, forceOpen), `"ticket":"kept"`)
}

func TestAJumpOfRedissClockEndsNothingEarlyOrLate(t *testing.T) {
	for _, jump := range []time.Duration{2 * time.Hour, -2 * time.Hour} {
		t.Run(jump.String(), func(t *testing.T) {
			r, then := newRig(t), time.Now().Add(jump)
			r.apply("ann", Edit{Property: forceOpen, Value: "true", For: time.Hour})
			first, second := r.node(), r.node()
			r.redis.SetTime(then)
			first.sync()

			properties, _ := r.Properties(t.Context())
			require.Len(t, properties, 1)
			assert.WithinDuration(t, then.Add(time.Hour), properties[0].Expires, time.Minute)
			revision := r.redis.HGet(settingsKey, revisionField)
			for _, n := range []*node{r.node(), second, first} {
				assert.Equal(t, map[string]string{forceOpen: "true"}, n.sync().values())
			}
			assert.Equal(t, revision, r.redis.HGet(settingsKey, revisionField), "it is put right once")
			history, _ := r.History(t.Context())
			assert.Len(t, history, 1)
		})
	}
}

func TestAPropertyThatIsOverriddenIsSaidToBe(t *testing.T) {
	r := newRig(t)
	r.set(forceOpen, "true")
	r.set(timeout, "250")
	r.set(retries, "2")
	n := r.node()
	require.NoError(t, n.reg.Set(forceOpen, "false"))
	require.NoError(t, n.reg.Load("late.yaml", map[string]string{timeout: "1s"}))
	assert.Equal(t, map[string]string{forceOpen: "Registry.Set overrides it", timeout: "late.yaml overrides it"}, n.replica.ineffective())
}

// storedAt returns settings as a Redis whose clock shows now would give them.
func storedAt(now time.Time, order int64, changes ...Change) settings {
	s := settings{now: now, received: time.Now(), records: map[string]record{}}
	for _, c := range changes {
		c.ID = fmt.Sprint("id", order)
		s.records[c.Property] = newRecord(order, c)
	}
	return s
}

func TestAnExpiryNeedsNeitherRedisNorTheRightTime(t *testing.T) {
	for _, skew := range []time.Duration{0, -24 * time.Hour, 24 * time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			n, now := newNode(t), time.Now().Add(skew)
			stored := storedAt(now, 10,
				Change{Property: forceOpen, Value: "true", Expires: now.Add(time.Minute)},
				Change{Property: timeout, Value: "5", Expires: now.Add(time.Hour), Then: &Value{"7", "ann"}})
			n.replica.merge(stored)

			time.Sleep(time.Minute - 1)
			assert.Equal(t, map[string]string{forceOpen: "true", timeout: "5"}, n.values())
			assert.False(t, n.replica.ahead(stored))
			time.Sleep(2 * time.Nanosecond)
			assert.Equal(t, map[string]string{timeout: "5"}, n.values())
			assert.True(t, n.replica.ahead(stored))
			time.Sleep(time.Hour)
			assert.Equal(t, map[string]string{timeout: "7"}, n.values())

			// Redis comes back with the old changes, and a clock by which they still have time.
			stored.received = time.Now()
			lacking := n.replica.merge(stored)
			assert.Equal(t, map[string]string{timeout: "7"}, n.values())
			require.Len(t, lacking, 2)
			assert.True(t, lacking[0].Expired && lacking[1].Expired)
		})
	}
}

func TestASlowReplyIsNotTakenForAJumpOfTheClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, forced := newNode(t), Change{Property: forceOpen, Value: "true", Expires: time.Now().Add(time.Hour)}
		for _, roundTrip := range []time.Duration{time.Minute, 0, 10 * time.Minute, 0} {
			stored := storedAt(time.Now(), 10, forced)
			time.Sleep(roundTrip)
			stored.received, stored.roundTrip = time.Now(), roundTrip
			assert.Empty(t, n.replica.merge(stored), roundTrip)
		}
	})
}

func TestAnExpiryOnAnInstanceThatWasCutOffDoesNotEndARenewal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t)
		n.replica.merge(storedAt(time.Now(), 10, Change{Property: forceOpen, Value: "true", Expires: time.Now().Add(time.Minute)}))
		time.Sleep(time.Hour)
		assert.Empty(t, n.replica.merge(storedAt(time.Now(), 12, Change{Property: forceOpen, Value: "true"})))
		assert.Equal(t, map[string]string{forceOpen: "true"}, n.values())
	})
}

func TestAValueThatIsRefusedLeavesTheOneBeforeUntilThatExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t)
		n.replica.merge(storedAt(time.Now(), 10, Change{Property: timeout, Value: "5", Expires: time.Now().Add(time.Minute), Then: &Value{"7", "ann"}}))
		n.replica.merge(storedAt(time.Now(), 20, Change{Property: timeout, Value: "auto"}, Change{Property: retries, Value: "2"}))
		assert.Equal(t, map[string]string{timeout: "5", retries: "2"}, n.values())
		time.Sleep(time.Hour)
		assert.Equal(t, map[string]string{timeout: "7", retries: "2"}, n.values())
		assert.Contains(t, n.replica.ineffective()[timeout], `got "auto"`)
	})
}

func TestAnUnknownPropertyIsSkippedOnceAndKeptForThoseThatKnowIt(t *testing.T) {
	r := newRig(t)
	r.plant(unknown, newRecord(1, Change{ID: "a", Property: unknown, Value: "true", Author: "ann"}).text)
	r.set(timeout, "250")
	n := r.node()
	r.flush()
	r.set("hystrix.command.Pya.retry.maxRetries", "1")

	assert.Equal(t, map[string]string{timeout: "250"}, n.sync().sync().values())
	assert.Equal(t, 1, n.logged.count("was skipped"))
	assert.Contains(t, n.replica.ineffective()[unknown], "unknown property")
	assert.Contains(t, n.replica.ineffective()["hystrix.command.Pya.retry.maxRetries"], "no command")
	assert.Equal(t, "true", r.values()[unknown])

	r.unset(unknown)
	assert.NotContains(t, n.sync().replica.ineffective(), unknown)
}

func TestAValidValueThatOneRegistryRefusesBlocksNothingElse(t *testing.T) {
	const faults = "hystrix.command.Pay.fault.failurePercentage"
	r := newRig(t)
	r.set(faults, "50")
	r.set(timeout, "250")
	n := r.node()
	assert.Equal(t, map[string]string{timeout: "250"}, n.values())
	assert.Contains(t, n.replica.ineffective()[faults], "AllowFaults")
}

func TestBadDataIsReportedOnceAndSkipped(t *testing.T) {
	good := newRecord(1<<52, Change{ID: "a", Property: forceOpen, Value: "false"}).text
	for name, text := range map[string]string{
		"empty": "", "not JSON": "false", "null": "null", "cut short": good[:40],
		"no version":   strings.Replace(good, `"v":1,`, "", 1),
		"no order":     strings.Replace(good, strconv.Itoa(1<<52), "-1", 1),
		"misplaced":    strings.Replace(good, "Pay", "Ship", 1),
		"wrong type":   strings.Replace(good, `"false"`, "false", 1),
		"odd expiry":   strings.Replace(good, "{", `{"expires":"0000-01-01T00:00:00+01:00",`, 1),
		"far too long": good + strings.Repeat(" ", maxRecordLength),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.set(forceOpen, "true")
			n := r.node()
			r.plant(forceOpen, text)
			r.plant(retries, text)
			r.set(timeout, "250")

			assert.Equal(t, map[string]string{forceOpen: "true", timeout: "250"}, n.sync().sync().values())
			assert.Equal(t, 2, n.logged.count("bad data"))
			assert.Equal(t, n.values(), r.values(), "the last good change is written back")
			r.unset(retries)
			assert.Zero(t, r.node().logged.count("bad data"))
		})
	}
}

func TestALaterFormatIsSkippedAndLeftAlone(t *testing.T) {
	r := newRig(t)
	r.set(forceOpen, "true")
	n := r.node()
	const later = `{"order":"of another type","v":2}`
	r.plant(forceOpen, later)
	assert.Equal(t, map[string]string{forceOpen: "true"}, n.sync().values())
	assert.Equal(t, 1, n.logged.count("later format"))
	_, err := r.Apply(t.Context(), "ann", Edit{Property: forceOpen, Unset: true})
	assert.ErrorIs(t, err, errLaterFormat)
	assert.Equal(t, later, r.redis.HGet(settingsKey, forceOpen))
}

// Whatever Redis loses, and whoever is out of touch, the fleet ends on the last change that any instance saw.
func TestTheFleetConverges(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r, random := newRig(t), rand.New(rand.NewPCG(seed, 0))
			nodes, want, rollBack := []*node{r.node(), r.node()}, map[string]string{}, r.backUp()
			anyNode := func() *node { return nodes[random.IntN(len(nodes))] }
			for step := 1; step <= 40; step++ {
				switch property := []string{timeout, retries}[random.IntN(2)]; random.IntN(8) {
				case 0, 1:
					want[property] = r.set(property, strconv.Itoa(step)).Value
					anyNode().sync()
				case 2:
					r.unset(property)
					delete(want, property)
					anyNode().sync()
				case 3:
					r.flush()
				case 4:
					rollBack()
				case 5:
					rollBack = r.backUp()
				case 6:
					nodes = append(nodes, r.node())
				default:
					anyNode().sync()
				}
			}
			for _, n := range nodes {
				n.sync()
			}
			for _, n := range nodes {
				assert.Equal(t, want, n.sync().values())
			}
			assert.Equal(t, want, r.values())
		})
	}
}

// The monotonic clock stands still while a machine is suspended, which puts its deadlines off.
func TestAnInstanceThatWasSuspendedPutsOffNoExpiryForTheRest(t *testing.T) {
	r := newRig(t)
	forced := r.apply("ann", Edit{Property: forceOpen, Value: "true", For: time.Hour})
	n := r.node()
	n.replica.update(func(*logLines) {
		h := n.replica.latest[forceOpen]
		h.deadline = h.deadline.Add(20 * time.Minute)
		n.replica.latest[forceOpen] = h
	})
	for _, lose := range []func(){func() {}, r.flush} {
		lose()
		n.sync()
		properties, _ := r.Properties(t.Context())
		assert.Equal(t, []Change{forced}, properties)
	}
}

func TestTheFarthestExpiryIsLeftAsItIs(t *testing.T) {
	r := newRig(t)
	r.redis.SetTime(time.Now())
	forced := r.apply("ann", Edit{Property: forceOpen, Value: "true", For: math.MaxInt64})
	r.node()
	properties, _ := r.Properties(t.Context())
	assert.Equal(t, []Change{forced}, properties)
}
