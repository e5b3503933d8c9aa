package dashboard

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/metrics"
	"github.com/rxhystrix/hystrix/internal/setting"
)

// The types here are the JSON that the page reads. It is no public format. Times
// are Unix milliseconds, and durations milliseconds.

type update struct {
	Title     string        `json:"title"`
	Cursor    string        `json:"cursor"`
	Continues bool          `json:"continues"` // whether history goes on from the cursor that was sent
	Time      int64         `json:"time"`
	Circuits  []circuitView `json:"circuits"`
	Pools     []poolView    `json:"pools"`
	Changes   []changeView  `json:"changes"`
}

type circuitView struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Group string `json:"group"`
	Pool  string `json:"pool,omitzero"` // empty under a semaphore

	State  string      `json:"state"`
	Forced string      `json:"forced,omitzero"` // "open", "closed" or "disabled"
	Opened *changeView `json:"opened,omitzero"`
	Health healthView  `json:"health"`
	Level  level       `json:"level"`

	Window     float64    `json:"window"`
	Rate       float32    `json:"rate"`
	ErrorShare float64    `json:"errorShare"`
	Counts     countsView `json:"counts"`
	Running    int        `json:"running"`
	Peak       int        `json:"peak"`
	Timeout    float64    `json:"timeout,omitzero"`
	RunTime    []float32  `json:"runTime,omitzero"` // p50, p90, p99, p99.9 and the maximum
	TotalTime  []float32  `json:"totalTime,omitzero"`
	History    []point    `json:"history"`

	LastError   string `json:"lastError,omitzero"`
	lastFailure error
}

type countsView struct {
	Success        int64 `json:"success,omitzero"`
	Failure        int64 `json:"failure,omitzero"`
	Timeout        int64 `json:"timeout,omitzero"`
	Rejected       int64 `json:"rejected,omitzero"`
	ShortCircuited int64 `json:"shortCircuited,omitzero"`
	BadRequest     int64 `json:"badRequest,omitzero"`
	Cancelled      int64 `json:"cancelled,omitzero"`
	FromCache      int64 `json:"fromCache,omitzero"`

	RateLimited int64 `json:"rateLimited,omitzero"` // part of Rejected
	ByOperator  int64 `json:"byOperator,omitzero"`  // part of Rejected
	Retried     int64 `json:"retried,omitzero"`
	Hedged      int64 `json:"hedged,omitzero"`

	Fallback         int64 `json:"fallback,omitzero"`
	Unanswered       int64 `json:"unanswered,omitzero"` // without bad requests
	FallbackFailed   int64 `json:"fallbackFailed,omitzero"`
	FallbackRejected int64 `json:"fallbackRejected,omitzero"`
}

type healthView struct {
	Calls      int `json:"calls"`
	Errors     int `json:"errors"`
	Slow       int `json:"slow,omitzero"`
	InARow     int `json:"inARow,omitzero"`
	Unanswered int `json:"unanswered,omitzero"` // part of Errors
}

type poolView struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	Limit    int    `json:"limit"`
	InUse    int    `json:"inUse"`
	Peak     int    `json:"peak"`
	Queued   int    `json:"queued"`
	MaxQueue int    `json:"maxQueue"`
	Rejected int64  `json:"rejected"`
}

type detailView struct {
	Controls bool          `json:"controls"`
	Settings []settingView `json:"settings"`
}

type settingView struct {
	Prefix  string `json:"prefix"` // with Name, the property
	Name    string `json:"name"`
	Value   string `json:"value"`
	Origin  string `json:"origin"`
	BuiltIn bool   `json:"builtIn"`
}

// idOf stands for a name in JSON and in a query, even one that isn't UTF-8.
func idOf(name string) string { return url.QueryEscape(name) }

func millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func viewCircuit(c *metrics.Command, history []point, now time.Time) circuitView {
	v := circuitView{
		ID: idOf(c.Name), Name: c.Name, Group: c.Group,
		State: c.State.String(), Forced: forcing(&c.Settings.Breaker), Health: viewHealth(c.Health),
		Window: millis(c.Window), Rate: rounded(c.Rate()), Counts: viewCounts(&c.Recent),
		Running: c.Running, Peak: c.PeakRunning,
		RunTime: viewLatency(c.RunTime), TotalTime: viewLatency(c.TotalTime),
	}
	if !c.Settings.Semaphore {
		v.Pool = c.Pool
	}
	if c.Settings.Timeout != command.Forever {
		v.Timeout = millis(c.Settings.Timeout)
	}
	if now.Sub(c.LastFailureAt) < historyLength*time.Second {
		v.lastFailure = c.LastFailure
	}
	v.ErrorShare = errorShare(&v.Counts)
	v.Level = levelOf(c, v.ErrorShare, history)
	return v
}

func forcing(s *breaker.Settings) string {
	switch {
	case s.Disabled:
		return "disabled"
	case s.ForceOpen:
		return "open"
	case s.ForceClosed:
		return "closed"
	}
	return ""
}

func viewCounts(c *metrics.Counts) countsView {
	outcomes, events := &c.Outcomes, &c.Events
	return countsView{
		Success:        outcomes[command.OutcomeSuccess],
		Failure:        outcomes[command.OutcomeFailure],
		Timeout:        outcomes[command.OutcomeTimeout],
		Rejected:       outcomes[command.OutcomeRejected],
		ShortCircuited: outcomes[command.OutcomeShortCircuited],
		BadRequest:     outcomes[command.OutcomeBadRequest],
		Cancelled:      outcomes[command.OutcomeCancelled],
		FromCache:      events[command.EventFromCache],

		RateLimited: events[command.EventRateLimited],
		ByOperator:  events[command.EventRejected],
		Retried:     events[command.EventRetried],
		Hedged:      events[command.EventHedged],

		Fallback:         events[command.EventFallbackSuccess],
		Unanswered:       max(c.Unanswered-outcomes[command.OutcomeBadRequest], 0),
		FallbackFailed:   events[command.EventFallbackFailure],
		FallbackRejected: events[command.EventFallbackRejection],
	}
}

func viewHealth(h breaker.Health) healthView {
	return healthView{Calls: h.Calls + h.Abandoned, Errors: h.Errors, Slow: h.Slow, InARow: h.ErrorsInARow, Unanswered: h.Unanswered}
}

func viewLatency(d metrics.Distribution[time.Duration]) (percentiles []float32) {
	if d.Count == 0 {
		return nil
	}
	for _, p := range []float64{50, 90, 99, 99.9, 100} {
		percentiles = append(percentiles, rounded(millis(d.Percentile(p))))
	}
	return percentiles
}

// viewPools puts first those that reject work, and then those that have been full.
func viewPools(pools []metrics.Pool) []poolView {
	views := make([]poolView, len(pools))
	for i := range pools {
		p := &pools[i]
		views[i] = poolView{
			ID: idOf(p.Name), Name: p.Name, Limit: p.Limit, InUse: p.InUse, Peak: p.Recent.PeakInUse,
			Queued: p.Queued, MaxQueue: p.MaxQueue, Rejected: p.Recent.Rejected,
		}
	}
	slices.SortStableFunc(views, func(a, b poolView) int {
		return cmp.Or(trueFirst(a.Rejected > 0, b.Rejected > 0), trueFirst(a.Peak >= a.Limit, b.Peak >= b.Limit))
	})
	return views
}

func viewSettings(settings []command.Setting) (views []settingView) {
	for _, s := range settings {
		if s.Inert {
			continue
		}
		name := s.Property
		if p, err := setting.ParseProperty(s.Property); err == nil { // or the key is too long for a property
			name = p.Setting.Name
		}
		views = append(views, settingView{strings.TrimSuffix(s.Property, name), name, s.Value, originOf(s), s.Level == command.BuiltIn})
	}
	return views
}

func originOf(s command.Setting) string {
	if s.Source == "" {
		return s.Level.String()
	}
	return s.Level.String() + " (" + s.Source + ")"
}
