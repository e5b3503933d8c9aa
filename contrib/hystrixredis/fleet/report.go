package fleet

import (
	"errors"
	"fmt"
	"time"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/metrics"
	"github.com/rxhystrix/hystrix/scheduler"
)

// A report is what an instance publishes. The names in this file are part of the stored
// format: add to them, but never change what one means.
type report struct {
	name     string
	started  time.Time
	skipped  []skip // sorted by property
	snapshot metrics.Snapshot
}

type skip struct{ property, reason string }

const (
	maxRows         = 20_000
	maxReportLength = 64 << 20
)

func (r *report) encode() []byte {
	c := newWriter()
	r.code(c, scaleOf(r.snapshot.Commands))
	return c.out
}

func decodeReport(data []byte) (*report, error) {
	if len(data) > maxReportLength {
		return nil, fmt.Errorf("it is longer than %d bytes", maxReportLength)
	}
	c, err := newReader(data)
	if err != nil {
		return nil, err
	}
	r := new(report)
	r.code(c, new(scale))
	c.need(r.name != "" && !r.snapshot.Time.IsZero())
	c.need(rising(r.snapshot.Commands, func(c *metrics.Command) string { return c.Name }))
	c.need(rising(r.snapshot.Pools, func(p *metrics.Pool) string { return p.Name }))
	return r, c.err
}

func rising[Row any](rows []Row, name func(*Row) string) bool {
	for i := 1; i < len(rows); i++ {
		if name(&rows[i-1]) >= name(&rows[i]) {
			return false
		}
	}
	return true
}

func (r *report) code(c *coder, s *scale) {
	table(c, "skipped", &r.skipped, maxRows, func(s *skip) {
		text(c, "", "name", &s.property)
		text(c, "", "reason", &s.reason)
	})
	s.code(c)
	table(c, "command", &r.snapshot.Commands, maxRows, func(row *metrics.Command) { codeCommand(c, s, row) })
	table(c, "pool", &r.snapshot.Pools, maxRows, func(row *metrics.Pool) { codePool(c, row) })
	// These come last, so that a report that was cut short is not taken for whole.
	c.rows("instance", 1, func(int) {
		text(c, "", "name", &r.name)
		c.time("", "started", &r.started)
		c.time("", "time", &r.snapshot.Time)
	})
}

func codeCommand(c *coder, s *scale, row *metrics.Command) {
	text(c, "", "name", &row.Name)
	text(c, "", "group", &row.Group)
	text(c, "", "pool", &row.Pool)
	count(c, "", "serial", &row.Serial)
	text(c, "", "keyOf", &row.KeyOf)
	text(c, "", "instanceOf", &row.InstanceOf)
	codeSettings(c, &row.Settings)
	codeSlots(c, &row.Slots)
	count(c, "", "state", &row.State)
	codeHealth(c, &row.Health)
	count(c, "", "window", &row.Window)
	codeCounts(c, "recent.", &row.Recent)
	codeCounts(c, "total.", &row.Total)
	c.float("", "fading", &row.Fading)
	codeError(c, "lastFailure", &row.LastFailure)
	c.time("", "lastFailureAt", &row.LastFailureAt)
	count(c, "", "running", &row.Running)
	count(c, "", "waiting", &row.Waiting)
	count(c, "", "peakRunning", &row.PeakRunning)
	s.distribution(c, "runTime", &row.RunTime)
	s.distribution(c, "totalTime", &row.TotalTime)
	count(c, "runTime.", "count", &row.RunTimeHistogram.Count)
	c.float("runTime.", "seconds", &row.RunTimeHistogram.Seconds)
}

// codeCounts goes by name, since a later release may number the outcomes and events anew.
// The outcomes' names are in lower case and the events' in upper, so they don't clash.
func codeCounts(c *coder, prefix string, n *metrics.Counts) {
	count(c, prefix, "calls", &n.Calls)
	count(c, prefix, "unanswered", &n.Unanswered)
	for i := range n.Outcomes {
		count(c, prefix, command.Outcome(i).String(), &n.Outcomes[i])
	}
	for i := range n.Events {
		count(c, prefix, command.Event(i).String(), &n.Events[i])
	}
}

func codeError(c *coder, name string, err *error) {
	var message string
	if *err != nil {
		message = fmt.Sprintf("%.300v", *err) // fmt survives an Error method that panics
	}
	if text(c, "", name, &message); c.reading && message != "" {
		*err = errors.New(message)
	}
}

func codeHealth(c *coder, h *breaker.Health) {
	count(c, "health.", "calls", &h.Calls)
	count(c, "health.", "errors", &h.Errors)
	count(c, "health.", "unanswered", &h.Unanswered)
	count(c, "health.", "slow", &h.Slow)
	count(c, "health.", "abandoned", &h.Abandoned)
	count(c, "health.", "errorsInARow", &h.ErrorsInARow)
}

func codeSettings(c *coder, s *metrics.Settings) {
	c.flag("", "semaphore", &s.Semaphore)
	count(c, "", "timeout", &s.Timeout)
	count(c, "breaker.", "lastCalls", &s.Breaker.LastCalls)
	c.flag("breaker.", "forceOpen", &s.Breaker.ForceOpen)
	c.flag("breaker.", "forceClosed", &s.Breaker.ForceClosed)
	c.flag("breaker.", "disabled", &s.Breaker.Disabled)
	c.float("faults.", "failPercent", &s.Faults.FailPercent)
	c.float("faults.", "delayPercent", &s.Faults.DelayPercent)
	count(c, "faults.", "delay", &s.Faults.Delay)
}

func codeSlots(c *coder, s *scheduler.PoolStats) {
	count(c, "slots.", "limit", &s.Limit)
	c.signed("slots.", "maxQueue", &s.MaxQueue)
	count(c, "slots.", "inUse", &s.InUse)
	count(c, "slots.", "queued", &s.Queued)
	c.flag("slots.", "adaptive", &s.Adaptive)
	count(c, "slots.", "ceiling", &s.Ceiling)
	text(c, "slots.", "reason", &s.Reason)
	c.time("slots.", "movedAt", &s.MovedAt)
}

func codePool(c *coder, row *metrics.Pool) {
	text(c, "", "name", &row.Name)
	count(c, "", "serial", &row.Serial)
	codeSlots(c, &row.PoolStats)
	count(c, "", "window", &row.Window)
	codePoolCounts(c, "recent.", &row.Recent)
	codePoolCounts(c, "total.", &row.Total)
}

func codePoolCounts(c *coder, prefix string, n *scheduler.PoolCounts) {
	count(c, prefix, "started", &n.Started)
	count(c, prefix, "rejected", &n.Rejected)
	count(c, prefix, "peakInUse", &n.PeakInUse)
}
