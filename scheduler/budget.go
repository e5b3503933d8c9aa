package scheduler

import (
	"math"
	"sync"
	"time"

	"github.com/rxhystrix/hystrix/internal/call"
	"github.com/rxhystrix/hystrix/internal/clock"
	"github.com/rxhystrix/hystrix/internal/event"
)

// The defaults of a [Budget].
const (
	DefaultBudgetPercent = 10
	DefaultBudgetReserve = 10
)

const (
	attemptCost   = 100 // credit is kept in hundredths of an attempt
	savedCalls    = 1000
	reserveReturn = time.Minute
)

// A Budget keeps retries and hedges to a share of calls, so that they cannot
// multiply the load on a dependency that is already failing. It never holds back
// a first attempt. It is safe for concurrent use.
//
// Each call earns its share of an extra attempt, and the earnings of up to 1,000
// calls can be saved. On top of that comes a reserve, which is there from the
// start and is made whole after a minute with no extra attempt, so that a quiet
// service can still retry.
type Budget struct {
	mu               sync.Mutex
	percent, reserve int64
	credit           int64
	spent            clock.Instant
}

// NewBudget returns a budget of percent extra attempts for each 100 calls, plus
// reserve. It panics if either is negative.
func NewBudget(percent, reserve int) *Budget {
	b := new(Budget)
	b.Resize(percent, reserve)
	return b
}

// Resize changes the share and the reserve. It panics if either is negative.
func (b *Budget) Resize(percent, reserve int) {
	need(percent >= 0, "a budget's percent must not be negative", percent)
	need(reserve >= 0, "a budget's reserve must not be negative", reserve)
	percent, reserve = min(percent, math.MaxInt32), min(reserve, math.MaxInt32) // so that nothing overflows
	b.mu.Lock()
	defer b.mu.Unlock()
	b.credit = max(0, b.credit+(int64(reserve)-b.reserve)*attemptCost)
	b.percent, b.reserve = int64(percent), int64(reserve)
	b.credit = min(b.credit, b.ceilingLocked())
}

func (b *Budget) ceilingLocked() int64 { return b.reserve*attemptCost + b.percent*savedCalls }

// earn is called once for each call.
func (b *Budget) earn() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.credit = min(b.credit+b.percent, b.ceilingLocked())
}

// spend pays for an extra attempt of c, if it can.
func (b *Budget) spend(c *call.Call) bool {
	now := clock.Now()
	b.mu.Lock()
	defer b.mu.Unlock()
	if now.Sub(b.spent) >= reserveReturn {
		b.credit = max(b.credit, b.reserve*attemptCost)
	}
	if b.credit < attemptCost {
		c.NoteAttempt(event.BudgetExhausted)
		return false
	}
	b.credit -= attemptCost
	b.spent = now
	return true
}

func (b *Budget) orDefault() *Budget {
	if b == nil {
		return NewBudget(DefaultBudgetPercent, DefaultBudgetReserve)
	}
	return b
}
