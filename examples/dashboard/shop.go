package main

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
)

// A dependency is a made-up service, and the traffic that it gets.
type dependency struct {
	name, group string
	perSecond   float64
	latency     time.Duration
	fallback    bool
	workers     int      // how many calls it serves at once, if that is limited
	keys        []string // the trouble is only the first one's
	options     []command.Option
	trouble     trouble
}

// A trouble comes back every minute, and lasts between two of its seconds.
type trouble struct {
	from, until float64
	err         string
	errorShare  float64
	slowdown    float64
}

type request struct {
	second float64 // of the minute
	key    int
}

func shop() []dependency {
	const ms = time.Millisecond
	return []dependency{
		{name: "ChargeCard", group: "payments", perSecond: 18, latency: 80 * ms,
			trouble: trouble{from: 30, until: 55, errorShare: 1, err: "card gateway: 503 Service Unavailable"}},
		{name: "Recommendations", group: "discovery", perSecond: 40, latency: 45 * ms, fallback: true,
			options: []command.Option{command.Timeout(250 * ms), command.MaxConcurrent(30)},
			trouble: trouble{from: 3, until: 20, slowdown: 40}},
		{name: "Search", group: "search", perSecond: 55, latency: 30 * ms, fallback: true,
			workers: 4, trouble: trouble{from: 35, until: 58, slowdown: 3.5}},
		{name: "StockLevel", group: "warehouse", perSecond: 35, latency: 12 * ms, fallback: true,
			keys:    []string{"Leeds", "Lyon", "Porto", "Turin"},
			trouble: trouble{from: 20, until: 52, errorShare: 0.9, err: "stock database: connection reset by peer"}},
		{name: "GetUser", group: "accounts", perSecond: 90, latency: 6 * ms, fallback: true},
		{name: "GetSession", group: "accounts", perSecond: 120, latency: 2 * ms,
			options: []command.Option{command.Isolation(command.Semaphore), command.MaxConcurrent(50)}},
		{name: "GetPrices", group: "catalogue", perSecond: 70, latency: 9 * ms},
		{name: "ShippingQuote", group: "shipping", perSecond: 12, latency: 140 * ms, fallback: true},
		{name: "SendReceipt", group: "mail", perSecond: 5, latency: 210 * ms},
	}
}

// start defines the dependency's command, and calls it until ctx ends.
func (d dependency) start(ctx context.Context, reg *command.Registry, work *sync.WaitGroup) {
	began := time.Now()
	workers := make(chan struct{}, cmp.Or(d.workers, 1000))
	answer := func(ctx context.Context, r request) (string, error) {
		workers <- struct{}{}
		defer func() { <-workers }()
		return d.answer(ctx, r)
	}
	call := hystrix.NewCommand(reg, d.name, answer, append(d.options, command.Group(d.group))...)
	if d.keys != nil {
		call = call.WithKey(func(r request) string { return d.keys[r.key] })
	}
	if d.fallback {
		call = call.WithFallback(func(context.Context, request, error) (string, error) { return "stand-in", nil })
	}
	work.Go(func() {
		for due := began; sleep(ctx, time.Until(due)) == nil; {
			r := request{math.Mod(time.Since(began).Seconds(), 60), rand.N(max(len(d.keys), 1))}
			work.Go(func() { _, _ = call.Execute(ctx, r) }) // the dashboard tells how it went
			due = due.Add(time.Duration((0.5 + rand.Float64()) / d.perSecond * float64(time.Second)))
		}
	})
}

func (d dependency) answer(ctx context.Context, r request) (string, error) {
	var now trouble
	if r.key == 0 && r.second >= d.trouble.from && r.second < d.trouble.until {
		now = d.trouble
	}
	latency := float64(d.latency) * math.Exp(0.35*rand.NormFloat64()) * max(now.slowdown, 1)
	if err := sleep(ctx, time.Duration(latency)); err != nil {
		return "", err
	}
	if rand.Float64() < now.errorShare {
		return "", errors.New(now.err)
	}
	return "answer", nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
