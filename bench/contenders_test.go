package main

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/sony/gobreaker/v2"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/internal/incidents"
)

// A protection is one column of the incidents' table.
type protection struct {
	name string
	in   func(incidents.Incident) incidents.Contender
}

var protections = []protection{
	{"No protection", func(incidents.Incident) incidents.Contender { return incidents.Unprotected }},
	{"gobreaker", gobreakerIn},
	{"failsafe-go, defaults", failsafeDefaults.in},
	{"failsafe-go, tuned", bestTuning.in},
	{"RxHystrix", func(in incidents.Incident) incidents.Contender { return incidents.Ours(in.Options...) }},
}

// Hystrix's rule for a breaker, which the peers are given too. On their own defaults they
// open after one failure or six, and stay open for a minute.
const (
	breakerVolume = 20
	breakerWindow = 10 * time.Second
	breakerSleep  = 5 * time.Second
)

// terms are what an incident's options tell our commands, so that a peer can be told the same.
type terms struct {
	timeout    time.Duration
	errorShare float64
	retries    int
}

func termsOf(in incidents.Incident) terms {
	reg := command.NewRegistry()
	define(reg, "K", plain, in.Options...)
	settings := reg.Snapshot().Commands[0].Settings
	t := terms{timeout: settings.Timeout, errorShare: float64(settings.Breaker.ErrorPercent) / 100}
	for _, s := range reg.Settings("K") {
		if s.Property == "hystrix.command.K.retry.maxRetries" {
			t.retries, _ = strconv.Atoi(s.Value)
		}
	}
	return t
}

// gobreakerIn is a breaker alone, since gobreaker has no timeout, retries or limit.
func gobreakerIn(in incidents.Incident) incidents.Contender {
	terms := termsOf(in)
	return func(next incidents.Caller) incidents.Caller {
		circuit := gobreaker.NewCircuitBreaker[struct{}](gobreaker.Settings{
			Interval: breakerWindow, BucketPeriod: time.Second, Timeout: breakerSleep,
			IsExcluded: func(err error) bool { return errors.Is(err, context.Canceled) },
			ReadyToTrip: func(c gobreaker.Counts) bool {
				judged := c.TotalSuccesses + c.TotalFailures
				return judged >= breakerVolume && float64(c.TotalFailures) >= terms.errorShare*float64(judged)
			},
		})
		return func(ctx context.Context) error {
			_, err := circuit.Execute(func() (struct{}, error) { return struct{}{}, next(ctx) })
			return err
		}
	}
}
