package dashboard

import (
	"fmt"
	"slices"
	"time"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/scheduler"
)

// A story puts a circuit's verdict into words. The page adds none of its own about a circuit.
type story struct {
	*circuit
	now time.Time
}

func (s story) why() string {
	g, lost := s.verdict.worst, s.verdict.lost
	switch {
	case g == nil:
		return "No instance that has it is reporting."
	case s.verdict.level == levelUnknown:
		return fmt.Sprintf("It was %v on %s, which has gone silent.", lost.level, lost.process.name)
	case g.forcing == forcedOpen:
		return s.whose(g) + "Forced open, so no call gets through."
	case s.verdict.level >= levelFailing:
		return s.whose(g) + join(" ", s.trouble(g), s.breaker(g))
	case s.verdict.current && s.verdict.errors > 0:
		return s.cause(g, "A few calls")
	case s.verdict.level == levelRecovered && s.verdict.current:
		return "Calls succeed again."
	case s.verdict.level == levelIdle && s.view.Running > 0:
		return "Calls are running, and none has been answered lately."
	case s.verdict.level == levelIdle:
		return choose(s.view.Rate > 0, "No recent call shows how the dependency is.", "No recent calls.")
	}
	return "No recent errors."
}

// whose names the key or the instance that a sentence is about, unless it is true of all.
func (s story) whose(g *gauge) string {
	differs := func(other *gauge) bool {
		return other.level != g.level || other.evidence.cause != g.evidence.cause || other.forcing != g.forcing
	}
	var key, process string
	if g.circuit != s.circuit {
		key = g.circuit.shortName()
	}
	if slices.ContainsFunc(g.circuit.own, differs) {
		process = g.process.name
	}
	if name := join(" on ", key, process); name != "" {
		return name + ": "
	}
	return ""
}

func (s story) trouble(g *gauge) string {
	if n := g.stuckCalls; n > 0 {
		return fmt.Sprintf("%s%s %s stuck, with no end after %s.%s", choose(g.stuck.exact, "", "At least "), plural(n, "call"), choose(n == 1, "is", "are"),
			age(g.stuck.age), choose(g.Settings.Timeout == command.Forever, " The timeout is off.", ""))
	}
	if g.unanswered {
		left := g.evidence.lastSeen[cancelled]
		return choose(!g.shut && s.now.Sub(left) <= presentSpan, "Calls get no answer.", "The last calls got no answer.")
	}
	return s.cause(g, "Calls")
}

// cause uses the present tense only while such errors are coming in.
func (s story) cause(g *gauge, calls string) string {
	kind := g.evidence.cause
	seen := g.evidence.lastSeen[kind]
	if seen.IsZero() {
		return choose(g.Health.ErrorsInARow > 0, "The last calls went wrong.", "")
	}
	verbs := [...][2]string{
		failed:      {"fail", "failed"},
		timedOut:    {"time out", "timed out"},
		shed:        {"are shed", "were shed"},
		rateLimited: {"exceed the rate limit", "exceeded the rate limit"},
		refused:     {"are rejected by a limit of the program's own", "were rejected by a limit of the program's own"},
	}[kind]
	limit := choose(kind == timedOut && g.Settings.Timeout != command.Forever, " (limit "+duration(g.Settings.Timeout)+")", "")
	switch {
	case g.shut || s.now.Sub(seen) > presentSpan:
		return fmt.Sprintf("%s %s%s%s %s.", calls, verbs[1], limit, choose(s.now.Sub(seen) < time.Second, "", ", most recently"), ago(s.now.Sub(seen)))
	case kind == shed:
		return fmt.Sprintf("%s %s: %s.", calls, verbs[0], whyShed(g))
	}
	return calls + " " + verbs[0] + limit + "."
}

func whyShed(g *gauge) string {
	slots, limit := &g.Slots, number(g.Slots.Limit)
	switch {
	case !slots.Adaptive:
		return choose(g.Settings.Semaphore, "its semaphore", "pool “"+g.Pool+"”") + " is too small for them, with a limit of " + limit
	case slots.Limit >= slots.Ceiling:
		return "the adaptive limit has reached its ceiling of " + limit
	case slots.Reason == scheduler.LimitCongested:
		return "more at once only made the dependency slower, so the adaptive limit holds them to " + limit
	case slots.Reason == scheduler.LimitMeasuring:
		return "the adaptive limit is cut to " + limit + " for a moment, to see whether the dependency gets faster"
	}
	return "more come than the adaptive limit of " + limit + " admits, and it rises only as calls are answered"
}

// breaker says what the breaker has done about trouble.
func (s story) breaker(g *gauge) string {
	switch opened := g.circuit.log.opened; {
	case g.forcing == forcedClosed:
		return "Forced closed, so the circuit can't open."
	case g.forcing == breakerOff:
		return "The breaker is off."
	case g.shut && opened.cause != "":
		return "Opened on " + opened.cause + "."
	case g.shut:
		return "Only probes get through."
	}
	return ""
}

// lastError returns the latest error of the kind that why names, and its age. It is nil if
// why names none, or one that says nothing more.
func (s story) lastError() (when string, err error) {
	g := s.verdict.worst
	if g == nil || g.unanswered || g.level == levelStuck || g.forcing == forcedOpen || s.verdict.level == levelUnknown ||
		s.verdict.level < levelFailing && (!s.verdict.current || s.verdict.errors == 0) {
		return "", nil
	}
	switch g.evidence.cause {
	case failed:
		err = g.LastFailure
	case timedOut:
		err = command.ErrTimeout
	}
	return ago(s.now.Sub(g.evidence.lastSeen[g.evidence.cause])), err
}

// callers says what calls came to, and over what time.
func (s story) callers() string {
	v, t := &s.verdict, &s.verdict.calls
	waiting := choose(v.stuck > 0, "Some are still waiting.", "")
	shares := []struct {
		n    float32
		what string
	}{
		{t[gotError], "got an error (" + whyNoFallback(t) + ")"}, {t[fellBack], "got the fallback"}, {t[cancelled], "gave up"},
		{t[badRequest], "made a bad request"}, {t[answered], "got another answer"}, {t[succeeded], "succeeded"},
	}
	var total float32
	for _, share := range shares {
		total += share.n
	}
	switch {
	case v.worst == nil:
		return "Not known."
	case total == 0 && v.stuck > 0:
		return waiting
	case total == 0:
		return choose(s.sinceChange() != "", s.sinceChange()+", no call has been counted.", "No call has ended lately.")
	}
	parts := []string{s.span()}
	for _, share := range shares {
		if share.n > 0 {
			parts = append(parts, percent(share.n, total)+" "+share.what)
		}
	}
	return join(" ", waiting, join(", ", parts...)+".")
}

func (s story) span() string {
	switch {
	case !s.verdict.current:
		return "Until " + ago(s.now.Sub(s.verdict.lastCall))
	case s.sinceChange() != "":
		return s.sinceChange()
	case slices.ContainsFunc(s.counted, s.hasJustChanged):
		return "Lately"
	}
	return "In the last " + age(evidenceSpan)
}

func (s story) hasJustChanged(g *gauge) bool { return s.now.Sub(g.evidence.clearedAt) < evidenceSpan }

func (s story) sinceChange() string {
	if len(s.counted) != 1 || !s.hasJustChanged(s.counted[0]) {
		return ""
	}
	return choose(s.counted[0].shut, "Since it opened", "Since it closed")
}

func whyNoFallback(t *tally) string {
	switch missing := t[gotError] - t[fallbackFailed] - t[fallbackRejected]; {
	case missing >= max(t[fallbackFailed], t[fallbackRejected]):
		return "no fallback"
	case t[fallbackFailed] >= t[fallbackRejected]:
		return "the fallback failed"
	}
	return "too many fallbacks"
}
