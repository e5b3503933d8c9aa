package observable_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	rx "github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/observable/observabletest"
	"github.com/rxhystrix/hystrix/scheduler"
	"github.com/rxhystrix/hystrix/subject"
)

// This file runs the right-hand side of the reference's RxGo table, word for word.

func TestRxGoIdiomsThatMakeAStream(t *testing.T) {
	const n, v, seed, first, d = 2, 9, 0, 1, 25 * ms
	o, a, b := play("1@10 2@20 3@40 |@45"), play("1@10 2@40 |@45"), play("7@15 |@16")
	ticks, texts := play("0@22 0@42"), rx.Just([]byte("1"), []byte("{"))
	f, match, position, err, worth := digits, even, itself[int], errBoom, ignore[error]
	key := func(v int) int { return v / 2 }
	try := func(_ context.Context, v int) (int, error) { return -v, nil }
	call := func(v int) ints { return rx.Just(v, -v) }
	each := func(_ int, group ints) ints { return group.First() }
	f1, f2 := a.First().Single, b.Single
	source := b.Run

	for i, c := range []struct {
		got  func() string
		want string
	}{
		{script(rx.All(o, match)), "false@10 |@10"},
		{script(rx.Amb(a, b)), "1@10 2@40 |@45"},
		{script(rx.Average(o)), "2@45 |@45"},
		{script(rx.Buffer(o, n)), "[1 2]@20 [3]@45 |@45"},
		{script(rx.BufferTime(o, d)), "[1 2]@25 [3]@45 |@45"},
		{script(rx.BufferTime(o, d, rx.MaxBuffered(n)).Take(1)), "[1 2]@20 |@20"},
		{script(rx.CombineLatest(a, b, f)), "17@15 27@40 |@45"},
		{script(rx.Concat(a, b)), "1@10 2@40 7@60 |@61"},
		{script(rx.Any(o, match)), "true@20 |@20"},
		{script(rx.Count(o)), "3@45 |@45"},
		{script(rx.Create(source)), "7@15 |@16"},
		{script(o.Debounce(d)), "3@45 |@45"},
		{script(rx.Distinct(o, key)), "1@10 2@20 |@45"},
		{script(rx.DistinctUntilChanged(o, key)), "1@10 2@20 |@45"},
		{script(o.Skip(n).First()), "3@40 |@40"},
		{script(rx.Empty[int]()), "|@0"},
		{script(o.Filter(match)), "2@20 |@45"},
		{script(o.Filter(match).Take(1)), "2@20 |@20"},
		{script(o.Take(1).DefaultIfEmpty(v)), "1@10 |@10"},
		{script(rx.ConcatMap(o, call)), "1@10 -1@10 2@20 -2@20 3@40 -3@40 |@45"},
		{script(rx.GroupBy(o, key, each)), "1@10 2@20 3@40 |@45"},
		{script(o.Filter(func(int) bool { return false })), "|@45"},
		{script(rx.Interval(d).Take(2)), "0@25 1@50 |@50"},
		{script(rx.Join(rx.Timestamp(a), rx.Timestamp(b), d, f)), "17@15 27@40 |@45"},
		{script(rx.Just(v)), "9@0 |@0"},
		{script(o.TakeLast(1).DefaultIfEmpty(v)), "3@45 |@45"},
		{script(rx.TryMap(o, try)), "-1@10 -2@20 -3@40 |@45"},
		{script(rx.TryMap(o, func(_ context.Context, v int) ([]byte, error) { return json.Marshal(v) })), "[49]@10 [50]@20 [51]@40 |@45"},
		{script(o.Max(cmp.Compare)), "3@45 |@45"},
		{script(o.Min(cmp.Compare)), "1@45 |@45"},
		{script(rx.Merge(a, b)), "1@10 7@15 2@40 |@45"},
		{script(rx.Never[int]().Timeout(d)), "!@25"},
		{script(rx.Range(1, n)), "1@0 2@0 |@0"},
		{script(rx.Reduce(o, seed, f)), "123@45 |@45"},
		{script(rx.Count(o.Repeat(n + 1))), "9@135 |@135"},
		{script(rx.Concat(o, rx.ConcatMap(rx.Timer(d), func(int) rx.Observable[int] { return o }).Repeat(n)).Filter(even)), "2@20 2@90 2@160 |@185"},
		{script(o.Repeat(math.MaxInt).Take(4)), "1@10 2@20 3@40 1@55 |@55"},
		{script(rx.Sample(o, ticks)), "2@22 3@42 |@45"},
		{script(rx.Scan(o, seed, f)), "1@10 12@20 123@40 |@45"},
		{script(rx.SequenceEqual(a, b)), "false@15 |@15"},
		{script(o.Reorder(first, position)), "1@10 2@20 3@40 |@45"},
		{script(o.Skip(n)), "3@40 |@45"},
		{script(o.SkipLast(n)), "1@40 |@45"},
		{script(o.SkipWhile(match)), "1@10 2@20 3@40 |@45"},
		{script(rx.Concat(rx.FromFunc(f1), rx.FromFunc(f2))), "1@10 7@26 |@26"},
		{script(o.StartWith(v)), "9@0 1@10 2@20 3@40 |@45"},
		{script(rx.Sum(o)), "6@45 |@45"},
		{script(o.Take(n)), "1@10 2@20 |@20"},
		{script(o.TakeLast(n)), "2@45 3@45 |@45"},
		{script(o.TakeWhile(match)), "|@10"},
		{script(o.TakeThrough(match)), "1@10 2@20 |@20"},
		{script(rx.Throw[int](err)), "!@0"},
		{script(rx.TimeInterval(o).Last()), "{3 20ms}@45 |@45"},
		{script(rx.Map(rx.Timestamp(o).Last(), func(v rx.Timestamped[int]) time.Duration { return time.Since(v.Time) })), "5ms@45 |@45"},
		{script(rx.Timer(d)), "0@25 |@25"},
		{script(rx.TryMap(texts, func(_ context.Context, text []byte) (v int, err error) { err = json.Unmarshal(text, &v); return })), "1@0 !@0"},
		{script(rx.Window(o, n, rx.Sum)), "3@20 3@45 |@45"},
		{script(rx.WindowTime(o, d, rx.Sum)), "3@25 3@45 |@45"},
		{script(rx.WindowTime(o, d, rx.Sum, rx.MaxBuffered(n)).Take(1)), "3@20 |@20"},
		{script(rx.ParallelMap(o, try, rx.MaxConcurrent(runtime.GOMAXPROCS(0)))), "-1@10 -2@20 -3@40 |@45"},
		{script(rx.ParallelMap(o, try, rx.MaxConcurrent(n))), "-1@10 -2@20 -3@40 |@45"},
		{script(rx.Zip(a, b, f)), "17@15 |@16"},
	} {
		inBubble(t, fmt.Sprint(i), func(t *testing.T) { assert.Equal(t, c.want, c.got()) })
	}

	synctest.Test(t, func(t *testing.T) {
		o := play("|@10")
		assert.Equal(t, "9@10 |@10", script(o.DefaultIfEmpty(v))())
		assert.Equal(t, "9@10 |@10", script(o.Take(1).DefaultIfEmpty(v))())
		assert.Equal(t, "9@10 |@10", script(o.TakeLast(1).DefaultIfEmpty(v))())

		o = play("!@10")
		assert.Equal(t, "9@10 |@10", script(o.OnErrorReturn(func(error) int { return v }))())
		assert.Equal(t, "!@30", script(o.Retry(n, rx.RetryIf(worth)))())
		assert.Equal(t, "!@105", script(scheduler.Retry(o, scheduler.RetryPolicy{Retries: n, Backoff: scheduler.Backoff{First: d}}))())
	})
}

func TestRxGoIdiomsThatGoOnAfterErrors(t *testing.T) {
	var noted []error
	noteAndSkip := func(err error) ints {
		noted = append(noted, err)
		return rx.Empty[int]()
	}
	o, call := rx.Just(1, 2), func(v int) ints { return failing(v) }
	assert.Equal(t, []int{1, 2}, all(t, rx.ConcatMap(o, func(v int) rx.Observable[int] { return call(v).OnErrorResumeNext(noteAndSkip) })))
	assert.Equal(t, []error{errBoom, errBoom}, noted)

	o = failing(1)
	assert.Equal(t, []int{1}, all(t, o.OnErrorResumeNext(noteAndSkip)))
}

func TestRxGoIdiomsThatSubscribe(t *testing.T) {
	ctx, o, key := t.Context(), failing(1, 2), func(v int) int { return -v }
	assert.Equal(t, errBoom, o.Run(ctx, func(int) bool { return true }))

	values, err := o.ToSlice(ctx)
	assert.Equal(t, []int{1, 2}, values)
	assert.Equal(t, errBoom, err)

	entries, err := rx.ToMap(ctx, o, func(v int) (int, int) { return key(v), v })
	assert.Equal(t, map[int]int{-1: 1, -2: 2}, entries)
	assert.Equal(t, errBoom, err)

	c := make(chan int, 2)
	assert.Equal(t, errBoom, o.ToChannel(ctx, c))
	assert.Len(t, c, 2)

	var got signals
	observer := got.observer()
	assert.Equal(t, errBoom, o.Subscribe(ctx, observer).Wait())
	assert.Equal(t, signals{1, 2, errBoom}, got)

	got = nil
	onNext, onError, onCompleted := observer.OnNext, observer.OnError, observer.OnCompleted
	o = o.DoOnNext(onNext).DoOnError(onError).DoOnCompleted(onCompleted)
	assert.Empty(t, got)
	<-o.Subscribe(ctx, rx.Observer[int]{}).Done()
	assert.Equal(t, signals{1, 2, errBoom}, got)
}

func TestRxGoIdiomsThatMakeAStreamHot(t *testing.T) {
	ctx, o := t.Context(), rx.Just(1, 2)
	bothGetEverything := func(hot *subject.Connectable[int]) {
		first, second := observabletest.Record(ctx, hot.Observable()), observabletest.Record(ctx, hot.Observable())
		require.NoError(t, hot.Connect(ctx).Wait())
		for _, r := range []*observabletest.Recorder[int]{first, second} {
			require.NoError(t, r.Wait())
			assert.Equal(t, []int{1, 2}, r.Values())
		}
	}
	t.Run("from a stream", func(*testing.T) {
		hot := subject.Publish(o)
		bothGetEverything(hot)
	})
	t.Run("from a channel", func(*testing.T) {
		c := make(chan int, 2)
		c <- 1
		c <- 2
		close(c)
		hot := subject.Publish(rx.FromChannel(c))
		bothGetEverything(hot)
	})

	replay := subject.NewReplay[int]()
	require.NoError(t, replay.Feed(ctx, o))
	assert.Equal(t, []int{1, 2}, all(t, replay.Observable()))
}

func TestRxGoIdiomsForASlowSubscriber(t *testing.T) {
	const n = 2
	synctest.Test(t, func(t *testing.T) {
		var source spy
		o := source.on(rx.Map(rx.Interval(ms).Take(9), increment))
		slowly := func(o ints) ints { return o.DoOnNext(func(int) { time.Sleep(time.Hour) }) }
		assert.Equal(t, []int{1}, all(t, slowly(scheduler.Backpressure(o, scheduler.Buffer{Size: n})).Take(1)))
		assert.EqualValues(t, 1+n+1, source.sent.Load(), "one with the subscriber, n buffered, one waiting")
		assert.Equal(t, []int{1, 2, 3}, all(t, slowly(scheduler.Backpressure(o, scheduler.Buffer{Size: n, OnFull: scheduler.DropNewest}))))
	})
}
