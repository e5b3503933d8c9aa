package fleet_test

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixredis/fleet"
)

// simulateTraffic returns registries of 50 commands. All but the marker have had 300 calls, whose times
// spread over two powers of ten, and go on getting a call a second. One in 50 fails.
func simulateTraffic(b *testing.B) (registries []*command.Registry) {
	var warm, running sync.WaitGroup
	b.Cleanup(running.Wait)
	for range 4 {
		reg := command.NewRegistry()
		registries = append(registries, reg)
		// The first calls stay in the distributions, so that snapshots keep their size.
		require.NoError(b, reg.Set("hystrix.command.default.metrics.rollingPercentile.timeInMilliseconds", "1h"))
		hystrix.NewCommand(reg, "Marker", dependency)
		for i := range 49 {
			cmd := hystrix.NewCommand(reg, fmt.Sprintf("inventory.GetItem%02d", i), dependency)
			call := func() {
				takes := time.Duration(2e7 * math.Exp(0.8*rand.NormFloat64()))
				if rand.IntN(50) == 0 {
					takes = -1
				}
				_, _ = cmd.Execute(b.Context(), takes)
			}
			warm.Add(1)
			running.Go(func() {
				for range 300 {
					call()
				}
				for warm.Done(); b.Context().Err() == nil; time.Sleep(time.Second) {
					call()
				}
			})
		}
	}
	warm.Wait()
	return registries
}

// simulateInstances joins 25 real members, spread over a second. The other instances are their
// echoes. Redis and the page get the whole load, while the snapshots, which a real fleet
// takes on machines of its own, don't use up this one.
func simulateInstances(b *testing.B, s *site, registries []*command.Registry) {
	const members = 25
	operator, err := fleet.Open(s.client, service)
	require.NoError(b, err)
	for i := range 20 {
		_, err := operator.Apply(b.Context(), "ann", fleet.Edit{Property: fmt.Sprintf("hystrix.command.inventory.GetItem%02d.retry.maxRetries", i), Value: "0"})
		require.NoError(b, err)
	}
	defer slog.SetLogLoggerLevel(slog.SetLogLoggerLevel(slog.LevelWarn)) // or each would log each property
	var joined sync.WaitGroup
	defer joined.Wait()
	for i := range min(members, *simulated) {
		var echoes echoes
		for n := members + i; n < *simulated; n += members {
			echoes = append(echoes, startEcho(b, s, fmt.Sprintf("%06d", n)))
		}
		client := redis.NewClient(&redis.Options{Addr: s.redis.Addr})
		client.AddHook(echoes)
		b.Cleanup(func() { _ = client.Close() })
		joined.Go(func() {
			time.Sleep(time.Second * time.Duration(i) / members)
			_, err := fleet.Join(b.Context(), registries[i%len(registries)], client, service, fleet.Name(fmt.Sprint("web-", i)))
			assert.NoError(b, err)
		})
	}
}

// startEcho returns a channel whose commands are sent on a connection of their own, under another instance's ID.
func startEcho(b *testing.B, s *site, id string) chan<- []any {
	commands, client := make(chan []any, 4), redis.NewClient(&redis.Options{Addr: s.redis.Addr})
	var running sync.WaitGroup
	b.Cleanup(func() { running.Wait(); _ = client.Close() })
	running.Go(func() {
		for {
			select {
			case <-b.Context().Done():
				return
			case arguments := <-commands:
				// A publish is EVALSHA, the script, 3, three keys, and then the ID.
				if len(arguments) > 6 {
					arguments = slices.Clone(arguments)
					arguments[4], arguments[6] = strings.Replace(arguments[4].(string), arguments[6].(string), id, 1), id
				}
				client.Do(b.Context(), arguments...) // one that fails shows as lag, or as a silent instance
			}
		}
	})
	return commands
}

// echoes is a hook that passes on what a member sends. An echo that is behind misses a turn, as a member would.
type echoes []chan<- []any

func (echoes) DialHook(next redis.DialHook) redis.DialHook { return next }

func (echoes) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (e echoes) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if cmd.Name() == "evalsha" || cmd.Name() == "hget" {
			for _, echo := range e {
				select {
				case echo <- slices.Clone(cmd.Args()):
				default:
				}
			}
		}
		return next(ctx, cmd)
	}
}
