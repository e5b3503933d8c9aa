package limit

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

// A model is a dependency in its steady state, with callers who want so many calls a second.
type model struct {
	workers, service, demand float64
	route                    float64 // is added to every call
}

// read returns what a round shows under the limit.
func (m model) read(limit float64) reading {
	load := math.Floor(limit)
	if m.demand <= m.workers/m.service {
		load = min(load, m.demand*(m.service+m.route))
	}
	latency := max(m.service+m.route, load*m.service/m.workers)
	spread := 0.5 * m.service / latency
	return reading{
		latency: latency, spread: spread, noise: spread / 7, allowance: 1, answered: 1,
		inFlight: load, current: load, pressed: load == math.Floor(limit),
	}
}

func (m model) play(c *controller, rounds int) {
	for range rounds {
		c.round(m.read(c.limit))
	}
}

func settled() *controller {
	c := newController()
	model{workers: 20, service: 0.05, demand: 300}.play(&c, 10)
	return &c
}

func TestAFullDependencyIsHeldAtItsTargetLatency(t *testing.T) {
	c := settled()
	model{workers: 20, service: 0.05, demand: 1200}.play(c, 10)
	assert.InDelta(t, 60, c.limit, 2, "400 a second, times 150 ms")
	assert.Equal(t, Congested, c.reason)
	assert.InDelta(t, 0.05, c.normal, 0.001)
}

func TestASlowerDependencyWithRoomGetsItsLimitBack(t *testing.T) {
	for name, m := range map[string]model{
		"slower work":    {workers: 1000, service: 0.3, demand: 1000},
		"a longer route": {workers: 1000, service: 0.05, route: 0.25, demand: 1000},
	} {
		c := settled()
		m.play(c, 7)
		assert.Greater(t, c.limit, 300.0, name)
		assert.InDelta(t, 0.3, c.normal, 0.001, name)
	}
}

func TestASlowerDependencyThatIsAlsoFullIsHeldAboveItsNewLatency(t *testing.T) {
	c := settled()
	model{workers: 30, service: 0.2, demand: 1000}.play(c, 12)
	assert.InDelta(t, 0.2, c.normal, 0.001)
	assert.InDelta(t, 52, c.limit, 3, "150 a second, times 350 ms")
}

func TestOthersQueueDoesNotPassForNormal(t *testing.T) {
	c := settled()
	for _, latency := range []float64{0.4, 0.5, 0.35, 0.45, 0.4, 0.3, 0.4, 0.5, 0.4, 0.45, 0.35, 0.4, 0.5} {
		c.round(reading{latency: latency, spread: 0.06, noise: 0.02, allowance: 1, answered: 1, inFlight: c.limit, current: c.limit, pressed: true})
	}
	assert.InDelta(t, 0.05, c.normal, 0.001)
	assert.Less(t, c.limit, 4.0)
	assert.GreaterOrEqual(t, c.limit, float64(floor))
}

func TestAJointTrialUndoesANormalThatIncludedAQueue(t *testing.T) {
	c, m := newController(), model{workers: 20, service: 0.05, demand: 1200}
	m.play(&c, 10)
	assert.InDelta(t, 0.25, c.normal, 0.001, "its first round met the queue of its own 100 calls")
	for range 6 {
		c.joinTrial()
		m.play(&c, 8)
	}
	assert.InDelta(t, 0.05, c.normal, 0.01)
}

func TestRoundsWithNoAnswerNeverRaiseTheLimit(t *testing.T) {
	c := settled()
	for range 20 {
		before := c.limit
		c.round(reading{latency: 2, allowance: 1, inFlight: c.limit, current: c.limit, pressed: true})
		assert.LessOrEqual(t, c.limit, before)
	}
	assert.InDelta(t, 0.05, c.normal, 0.001)
}

func TestOnlyQuickAnswersRaiseTheLimitBetweenRounds(t *testing.T) {
	c := settled()
	assert.False(t, c.answer(0.12))
	assert.True(t, c.answer(0.06))
	assert.InDelta(t, initial+2, c.limit, 0.01)

	model{workers: 20, service: 0.05, demand: 1200}.play(c, 10)
	assert.False(t, c.answer(0.01), "a lucky call doesn't end a congestion")
}
