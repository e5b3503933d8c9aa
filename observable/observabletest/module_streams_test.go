package observabletest_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/metrics"
	"github.com/rxhystrix/hystrix/contrib/eureka"
	"github.com/rxhystrix/hystrix/contrib/hystrixhttp"
	"github.com/rxhystrix/hystrix/internal/stream"
	"github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/observable/observabletest"
	"github.com/rxhystrix/hystrix/observable/rxgobridge"
	"github.com/rxhystrix/hystrix/scheduler"
	"github.com/rxhystrix/hystrix/subject"
)

type (
	ints   = observable.Observable[int]
	traits = []observabletest.Trait
)

// A row is one use of a stream from outside package observable.
type row struct {
	covers string // exported names, with spaces between
	note   string
	build  func(*rig) ints
	traits traits
	keeps  int // values that it collects by nature

	neverLong bool // it can't be given many values, so its memory isn't measured
}

// A rig is what a row builds its stream from.
type rig struct {
	src  ints
	call func() // the work of a user's function
	pool *scheduler.Pool
	slot *scheduler.Semaphore
}

func newRig(src ints, call func()) *rig {
	return &rig{src, call, scheduler.NewPool(1, 1), scheduler.NewSemaphore(1)}
}

var (
	abandons = observabletest.Abandons()
	later    = observabletest.AttachesLater()
	recovers = observabletest.Recovers()
)

const replayCapacity = 1 << 16

var subjectRows = []row{
	{covers: "subject.NewPublish subject.Subject.Observable", traits: traits{later}, build: fed(subject.NewPublish[int])},
	{covers: "subject.NewAsync", traits: traits{later}, build: fed(subject.NewAsync[int])},
	{covers: "subject.NewBehavior", traits: traits{later}, build: fed(func() *subject.Subject[int] { return &subject.NewBehavior(0).Subject })},
	{covers: "subject.NewReplay", traits: traits{later, observabletest.Holds(replayCapacity)}, keeps: replayCapacity, build: replay()},
	{covers: "subject.Capacity", traits: traits{later}, build: replay(subject.Capacity(1024))},
	{covers: "subject.Last", traits: traits{later}, build: replay(subject.Last(2))},
	{covers: "subject.MaxAge", traits: traits{later}, build: replay(subject.MaxAge(time.Second), subject.Capacity(1024))},
	{covers: "subject.Share", build: func(r *rig) ints { return subject.Share(r.src) }},
	{covers: "subject.Publish subject.Connectable.Observable", traits: traits{later}, build: func(r *rig) ints {
		return driven(func() (ints, func(context.Context) error) {
			c := subject.Publish(r.src)
			return c.Observable(), func(ctx context.Context) error { return c.Connect(ctx).Wait() }
		})
	}},
}

var schedulerRows = []row{
	{covers: "scheduler.SubscribeOn", build: func(r *rig) ints { return scheduler.SubscribeOn(r.src, r.pool) }},
	{covers: "scheduler.SubscribeOn", note: "queued", build: queued(scheduler.SubscribeOn[int])},
	{covers: "scheduler.ObserveOn", build: func(r *rig) ints { return scheduler.ObserveOn(r.src, r.pool, scheduler.Buffer{}) }},
	{covers: "scheduler.Backpressure", note: "Block", build: buffered(1, scheduler.Block)},
	{covers: "scheduler.Backpressure", note: "DropOldest", build: buffered(1, scheduler.DropOldest)},
	{covers: "scheduler.Backpressure", note: "DropNewest", build: buffered(1, scheduler.DropNewest)},
	{covers: "scheduler.Backpressure", note: "Fail", neverLong: true, build: buffered(0, scheduler.Fail)},
	{covers: "scheduler.Bulkhead", traits: traits{abandons}, build: func(r *rig) ints { return scheduler.Bulkhead(r.src, r.pool) }},
	{covers: "scheduler.Bulkhead", note: "queued", traits: traits{abandons}, build: queued(scheduler.Bulkhead[int])},
	{covers: "scheduler.Limit", build: func(r *rig) ints { return scheduler.Limit(r.src, r.slot) }},
	{covers: "scheduler.RateLimit", build: func(r *rig) ints {
		limited := scheduler.RateLimit(r.src, scheduler.NewRateLimiter(scheduler.Rate{PerSecond: 0.1, MaxWait: time.Minute}))
		return observable.Concat(limited, limited) // the second waits for its turn
	}},
	{covers: "scheduler.Retry", traits: traits{recovers}, build: func(r *rig) ints {
		return scheduler.Retry(r.src, scheduler.RetryPolicy{
			Retries: 1, Backoff: scheduler.Backoff{First: time.Second},
		})
	}},
	{covers: "scheduler.AttemptTimeout", build: func(r *rig) ints { return scheduler.AttemptTimeout(r.src, time.Hour) }},
	{covers: "scheduler.AttemptTimeout", note: "in a bulkhead", traits: traits{abandons}, build: func(r *rig) ints {
		return scheduler.Bulkhead(scheduler.AttemptTimeout(r.src, time.Hour), r.pool)
	}},
	{covers: "scheduler.InjectFaults", build: func(r *rig) ints { return scheduler.InjectFaults(r.src, scheduler.Faults{}) }},
	{covers: "scheduler.InjectFaults", note: "with a delay", traits: traits{observabletest.AttachesLater()}, build: func(r *rig) ints {
		return scheduler.InjectFaults(r.src, scheduler.Faults{DelayPercent: 100, Delay: time.Second})
	}},
	{covers: "scheduler.Hedge", traits: traits{recovers, abandons}, build: func(r *rig) ints {
		return scheduler.Hedge(r.src, scheduler.HedgePolicy[int]{Delay: time.Second / 2})
	}},
}

var commandRows = []row{
	{covers: "breaker.Protect", build: func(r *rig) ints { return breaker.Protect(r.src, breaker.New(breaker.Defaults())) }},
	{covers: "breaker.Breaker.Changes", traits: traits{later, recovers}, build: func(r *rig) ints {
		return driven(func() (ints, func(context.Context) error) {
			b := breaker.New(breaker.Defaults())
			return observable.Map(b.Changes(), stateOf), flap(b, r.src)
		})
	}},
	{covers: "breaker.Board.Changes", traits: traits{later, recovers}, build: func(r *rig) ints {
		return driven(func() (ints, func(context.Context) error) {
			board := new(breaker.Board)
			return observable.Map(board.Changes(), stateOf), flap(board.New("a", breaker.Defaults()), r.src)
		})
	}},
	{covers: "command.Registry.Changes", traits: traits{later, recovers}, build: func(r *rig) ints {
		return driven(func() (ints, func(context.Context) error) {
			reg := command.NewRegistry()
			hystrix.NewCommand(reg, "Echo", echo)
			return observable.Map(reg.Changes(), stateOf), flap(reg.Breaker("Echo"), r.src)
		})
	}},
	{covers: "command.Registry.Calls", traits: traits{later, recovers}, build: func(r *rig) ints {
		return driven(func() (ints, func(context.Context) error) {
			reg := command.NewRegistry()
			cmd := hystrix.NewCommand(reg, "Echo", echo, command.Isolation(command.Semaphore))
			return observable.Map(reg.Calls(), func(c metrics.Call) int { return c.Missed }), func(ctx context.Context) error {
				return observable.TryMap(r.src, cmd.Execute).Run(ctx, func(int) bool { return true })
			}
		})
	}},
	{covers: "command.Registry.Snapshots", neverLong: true, build: func(*rig) ints {
		return observable.Map(command.NewRegistry().Snapshots(time.Second), func(s metrics.Snapshot) int { return len(s.Commands) })
	}},
	{covers: "command.Fallback", note: "in the source", traits: traits{recovers}, build: func(r *rig) ints {
		return command.Fallback(r.src, func(error) ints { return observable.Just(-1, -2) }, r.slot)
	}},
	{covers: "command.Fallback", note: "in the fallback", traits: traits{later}, build: func(r *rig) ints {
		return command.Fallback(observable.Throw[int](breaker.ErrOpen), func(error) ints { r.call(); return r.src }, r.slot)
	}},
	{covers: "hystrix.Command.ToObservable", traits: traits{abandons, later}, build: func(r *rig) ints { return valueCommand(r).ToObservable(0) }},
	{covers: "hystrix.Command.Observe", traits: traits{abandons, later}, build: func(r *rig) ints { return observed(valueCommand(r).Observe) }},
	{covers: "hystrix.Collapser.ToObservable", traits: traits{abandons, later}, build: func(r *rig) ints {
		return collapser(r).ToObservable(0)
	}},
	{covers: "hystrix.Collapser.Observe", traits: traits{abandons, later}, build: func(r *rig) ints { return observed(collapser(r).Observe) }},
	{covers: "hystrix.ObservableCommand.ToObservable", traits: traits{abandons}, build: func(r *rig) ints {
		return streamCommand(r).ToObservable(0)
	}},
	{covers: "hystrix.ObservableCommand.ToObservable", note: "semaphore", build: func(r *rig) ints {
		return streamCommand(r, command.Isolation(command.Semaphore)).ToObservable(0)
	}},
	{
		covers: "hystrix.ObservableCommand.Observe", traits: traits{abandons, observabletest.Holds(replayCapacity)}, keeps: replayCapacity,
		build: func(r *rig) ints { return observed(streamCommand(r).Observe) },
	},
}

var instanceRows = []row{
	{covers: "hystrixhttp.Fixed", neverLong: true, build: func(*rig) ints {
		return observable.Map(hystrixhttp.Fixed("a", "b"), length)
	}},
	{covers: "hystrixhttp.DNS", neverLong: true, build: func(r *rig) ints {
		return observable.Defer(func() ints {
			return observable.Map(hystrixhttp.DNS("films.test", 80, hystrixhttp.Resolver(&growingResolver{call: r.call})), length)
		})
	}},
	{covers: "hystrixhttp.SRV", neverLong: true, build: func(r *rig) ints {
		return observable.Defer(func() ints {
			resolver := &srvResolver{growingResolver{call: func() {}}, r.call}
			return observable.Map(hystrixhttp.SRV("films.test", hystrixhttp.Resolver(resolver)), length)
		})
	}},
	{covers: "eureka.Instances", neverLong: true, build: func(*rig) ints {
		return observable.Defer(func() ints {
			lists := eureka.Instances("http://eureka.test", "films", eureka.Transport(new(growingEureka)), eureka.Refresh(time.Second))
			return observable.Map(lists, length)
		})
	}},
}

// An srvResolver has one target, whose addresses grow.
type srvResolver struct {
	growingResolver
	lookUp func()
}

func (r *srvResolver) LookupSRV(context.Context, string, string, string) (string, []*net.SRV, error) {
	r.lookUp()
	return "", []*net.SRV{{Target: "films.test.", Port: 80}}, nil
}

// A growingEureka lists one more instance each time that it is asked.
type growingEureka struct{ instances []string }

func (e *growingEureka) RoundTrip(*http.Request) (*http.Response, error) {
	e.instances = append(e.instances, fmt.Sprintf(`{"hostName": "film%d", "status": "UP", "port": {"$": 80}}`, len(e.instances)))
	body := `{"application": {"instance": [` + strings.Join(e.instances, ",") + `]}}`
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(body))}, nil
}

// RxGo has no way to wait for a source to attach or to finish.
var bridgeRow = row{covers: "rxgobridge.To rxgobridge.From", traits: traits{abandons, later}, build: func(r *rig) ints {
	deferFunc := func(producers []rxProducer, _ ...context.Context) rxProducer { return producers[0] }
	withContext := func(ctx context.Context) context.Context { return ctx }
	return rxgobridge.From[int](rxgobridge.To(context.Background(), deferFunc, r.src), withContext)
}}

// driven makes a hot stream cold, so that every rule can be checked. Each
// subscriber gets a stream of its own, which is driven once it is attached.
func driven(create func() (hot ints, drive func(context.Context) error)) ints {
	return ints(stream.Of(func(ctx context.Context, next func(int) bool) error {
		hot, drive := create()
		return stream.WithGroup(ctx, func(g *stream.Group) error {
			g.Go(g.Context(), func(ctx context.Context) error {
				stream.Attached(ctx)
				time.Sleep(time.Nanosecond)
				return drive(ctx)
			}, func(error) {})
			return stream.Raw(hot)(ctx, next)
		})
	}))
}

func fed(create func() *subject.Subject[int]) func(*rig) ints {
	return func(r *rig) ints {
		return driven(func() (ints, func(context.Context) error) {
			s := create()
			return s.Observable(), func(ctx context.Context) error { return s.Feed(ctx, r.src) }
		})
	}
}

func replay(options ...subject.ReplayOption) func(*rig) ints {
	return fed(func() *subject.Subject[int] { return subject.NewReplay[int](options...) })
}

func buffered(size int, onFull scheduler.Overflow) func(*rig) ints {
	return func(r *rig) ints { return scheduler.Backpressure(r.src, scheduler.Buffer{Size: size, OnFull: onFull}) }
}

// queued makes each subscription wait for its slot.
func queued(apply func(ints, *scheduler.Pool) ints) func(*rig) ints {
	return func(r *rig) ints {
		return observable.Defer(func() ints {
			r.pool.TryAcquire()
			time.AfterFunc(time.Second/4, r.pool.Release)
			return apply(r.src, r.pool)
		})
	}
}

func stateOf(c breaker.Change) int { return int(c.To) }

// flap changes b's state at each value of src.
func flap(b *breaker.Breaker, src ints) func(context.Context) error {
	return func(ctx context.Context) error {
		settings := b.Settings()
		return src.Run(ctx, func(int) bool {
			settings.ForceOpen = !settings.ForceOpen
			return b.Configure(settings) == nil
		})
	}
}

func echo(_ context.Context, v int) (int, error) { return v, nil }

func collapser(r *rig) *hystrix.Collapser[int, int] {
	reg := command.NewRegistry()
	return hystrix.NewCollapser(reg, "Count", hystrix.NewCommand(reg, "Counts", func(ctx context.Context, keys []int) (map[int]int, error) {
		r.call()
		n, err := observable.Count(r.src).Single(ctx)
		return map[int]int{keys[0]: n}, err
	}, command.Timeout(time.Minute)))
}

func valueCommand(r *rig) *hystrix.Command[int, int] {
	return hystrix.NewCommand(command.NewRegistry(), "Count", func(ctx context.Context, _ int) (int, error) {
		r.call()
		return observable.Count(r.src).Single(ctx)
	}, command.Timeout(time.Minute))
}

func streamCommand(r *rig, options ...command.Option) *hystrix.ObservableCommand[int, int] {
	return hystrix.NewObservableCommand(command.NewRegistry(), "Numbers", func(int) ints { r.call(); return r.src },
		append(options, command.Timeout(time.Minute))...)
}

// observed gives each subscriber a hot call of its own, which ends as it leaves.
func observed(observe func(context.Context, int) ints) ints {
	return ints(stream.Of(func(ctx context.Context, next func(int) bool) error {
		return stream.WithGroup(ctx, func(g *stream.Group) error { return stream.Raw(observe(g.Context(), 0))(ctx, next) })
	}))
}

func length(list []string) int { return len(list) }

// A growingResolver finds one more address at each look-up.
type growingResolver struct {
	call  func()
	found []netip.Addr
}

func (g *growingResolver) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) {
	g.call()
	g.found = append(g.found, netip.AddrFrom4([4]byte{127, 0, 0, byte(len(g.found))}))
	return g.found, nil
}

type rxItem struct {
	V any
	E error
}

// An rxProducer is also the least that passes for an RxGo observable. Its only option is a context.
type rxProducer func(context.Context, chan<- rxItem)

func (p rxProducer) Observe(options ...context.Context) <-chan rxItem {
	items := make(chan rxItem)
	go func() {
		defer close(items)
		p(options[0], items)
	}()
	return items
}
