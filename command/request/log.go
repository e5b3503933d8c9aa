package request

import (
	"context"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/rxhystrix/hystrix/internal/event"
	"github.com/rxhystrix/hystrix/internal/scope"
)

// A Call describes one call of a command. It is command.Report.
type Call = event.Report

// A Log lists the calls of one request. It holds no inputs or results.
type Log struct {
	Calls   []Call // the first 1,000, in the order in which they began, finished or not
	Dropped int    // how many came after those
}

// LogOf returns the log of ctx's scope as it is now. With no scope it is empty.
func LogOf(ctx context.Context) Log {
	var l Log
	if s := scope.From(ctx); s != nil {
		l.Calls, l.Dropped = s.Log()
	}
	return l
}

// String returns the log as one line. Calls of one command with the same events
// stand once, with their total time and their number:
//
//	GetUser[SUCCESS][12ms], GetRating[TIMEOUT, FALLBACK_SUCCESS][600ms]x2
//
// A call with no outcome yet shows PENDING.
func (l Log) String() string {
	type kind struct {
		command string
		events  event.Set
	}
	type sum struct {
		calls int
		time  time.Duration
	}
	var order []kind
	sums := map[kind]sum{}
	for _, c := range l.Calls {
		k := kind{c.Command, c.Events}
		s := sums[k]
		if s.calls == 0 {
			order = append(order, k)
		}
		sums[k] = sum{s.calls + 1, s.time + c.Total}
	}

	parts := make([]string, 0, len(order)+1)
	for _, k := range order {
		events := k.events.String()
		if k.events.Outcome() == event.OutcomePending {
			events = strings.TrimPrefix(events+", PENDING", ", ")
		}
		part := fmt.Sprintf("%s[%s][%dms]", printable(k.command), events, sums[k].time.Milliseconds())
		if n := sums[k].calls; n > 1 {
			part += "x" + strconv.Itoa(n)
		}
		parts = append(parts, part)
	}
	if l.Dropped > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", l.Dropped))
	}
	return strings.Join(parts, ", ")
}

// LogValue makes log/slog write the log as [Log.String] does.
func (l Log) LogValue() slog.Value { return slog.StringValue(l.String()) }

// printable quotes a name that could break the line or pass for another entry.
func printable(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) || strings.ContainsRune(`[],"`, r) }) {
		return strconv.Quote(name)
	}
	return name
}
