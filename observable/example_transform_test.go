package observable_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rxhystrix/hystrix/observable"
)

func Example() {
	ids := observable.Range(1, 100).Filter(func(id int) bool { return id%2 == 1 })
	names := observable.ParallelMap(ids, func(_ context.Context, id int) (string, error) {
		return fmt.Sprint("user", id), nil
	})
	for batch, err := range observable.Buffer(names.Take(5), 2).Values(context.Background()) {
		fmt.Println(batch, err)
	}
	// Output:
	// [user1 user3] <nil>
	// [user5 user7] <nil>
	// [user9] <nil>
}

func ExampleMap() {
	fmt.Println(observable.Map(observable.Just("a", "b"), strings.ToUpper).ToSlice(context.Background()))
	// Output: [A B] <nil>
}

func ExampleTryMap() {
	numbers := observable.TryMap(observable.Just("1", "two", "3"), func(_ context.Context, text string) (int, error) {
		return strconv.Atoi(text)
	})
	fmt.Println(numbers.ToSlice(context.Background()))
	// Output: [1] strconv.Atoi: parsing "two": invalid syntax
}

func ExampleParallelMap() {
	squares := observable.ParallelMap(observable.Range(1, 5), func(_ context.Context, n int) (int, error) {
		return n * n, nil
	})
	fmt.Println(squares.ToSlice(context.Background()))
	// Output: [1 4 9 16 25] <nil>
}

func ExampleScan() {
	balances := observable.Scan(observable.Just(10, -3, 5), 100, func(balance, change int) int { return balance + change })
	fmt.Println(balances.ToSlice(context.Background()))
	// Output: [110 107 112] <nil>
}

func ExampleFlatMap() {
	orders := observable.FlatMap(observable.Just("ann", "bob"), func(user string) observable.Observable[string] {
		return observable.Just(user+"/1", user+"/2")
	})
	got, err := orders.ToSlice(context.Background())
	slices.Sort(got) // the inner streams ran at once
	fmt.Println(got, err)
	// Output: [ann/1 ann/2 bob/1 bob/2] <nil>
}

func ExampleMaxConcurrent() {
	oneAtATime := observable.FlatMap(observable.Just(10, 20), func(n int) observable.Observable[int] {
		return observable.Range(n, 2)
	}, observable.MaxConcurrent(1))
	fmt.Println(oneAtATime.ToSlice(context.Background()))
	// Output: [10 11 20 21] <nil>
}

func ExampleConcatMap() {
	letters := observable.ConcatMap(observable.Just("go", "rx"), func(word string) observable.Observable[string] {
		return observable.FromSeq(strings.SplitSeq(word, ""))
	})
	fmt.Println(letters.ToSlice(context.Background()))
	// Output: [g o r x] <nil>
}

func ExampleSwitchMap() {
	search := func(query string) observable.Observable[string] {
		if len(query) < 2 {
			return observable.Never[string]() // too slow to answer before the next key
		}
		return observable.Just("results for " + query)
	}
	fmt.Println(observable.SwitchMap(observable.Just("g", "go"), search).ToSlice(context.Background()))
	// Output: [results for go] <nil>
}

func ExampleBuffer() {
	fmt.Println(observable.Buffer(observable.Range(1, 5), 2).ToSlice(context.Background()))
	// Output: [[1 2] [3 4] [5]] <nil>
}

func ExampleBufferTime() {
	fmt.Println(observable.BufferTime(observable.Range(1, 5), time.Hour).ToSlice(context.Background()))
	// Output: [[1 2 3 4 5]] <nil>
}

func ExampleMaxBuffered() {
	o := observable.BufferTime(observable.Range(1, 5), time.Hour, observable.MaxBuffered(3))
	fmt.Println(o.ToSlice(context.Background()))
	// Output: [[1 2 3] [4 5]] <nil>
}

func ExampleWindow() {
	fmt.Println(observable.Window(observable.Range(1, 5), 2, observable.Sum).ToSlice(context.Background()))
	// Output: [3 7 5] <nil>
}

func ExampleWindowTime() {
	perHour := observable.WindowTime(observable.Just("GET", "GET", "PUT"), time.Hour, observable.Count)
	fmt.Println(perHour.ToSlice(context.Background()))
	// Output: [3] <nil>
}

func ExampleGroupBy() {
	methods := observable.Just("GET", "put", "get")
	counts := observable.GroupBy(methods, strings.ToUpper,
		func(method string, group observable.Observable[string]) observable.Observable[string] {
			return observable.Map(observable.Count(group), func(n int) string { return fmt.Sprint(method, ": ", n) })
		})
	for line, err := range counts.Values(context.Background()) {
		fmt.Println(line, err)
	}
	// Unordered output:
	// GET: 2 <nil>
	// PUT: 1 <nil>
}

func ExampleMaxGroups() {
	groups := observable.GroupBy(observable.Just("a", "b", "c"), strings.ToUpper,
		func(_ string, group observable.Observable[string]) observable.Observable[int] {
			return observable.Count(group)
		},
		observable.MaxGroups(2))
	fmt.Println(groups.ToSlice(context.Background()))
	// Output: [] observable: limit exceeded: GroupBy has open groups for more than 2 keys; MaxGroups raises it
}

func ExampleObservable_Reorder() {
	type chunk struct {
		number int
		text   string
	}
	chunks := observable.Just(chunk{2, "b"}, chunk{3, "c"}, chunk{1, "a"})
	fmt.Println(chunks.Reorder(1, func(c chunk) int { return c.number }).ToSlice(context.Background()))
	// Output: [{1 a} {2 b} {3 c}] <nil>
}

func ExampleTimestamp() {
	start := time.Now()
	v, err := observable.Timestamp(observable.Just("a")).Single(context.Background())
	fmt.Println(v.Value, v.Time.Before(start), err)
	// Output: a false <nil>
}

func ExampleTimeInterval() {
	v, err := observable.TimeInterval(observable.Timer(time.Millisecond)).Single(context.Background())
	fmt.Println(v.Elapsed >= time.Millisecond, err)
	// Output: true <nil>
}

func ExampleObservable_Delay() {
	start := time.Now()
	fmt.Println(observable.Just("a", "b").Delay(time.Millisecond).ToSlice(context.Background()))
	fmt.Println(time.Since(start) >= time.Millisecond)
	// Output:
	// [a b] <nil>
	// true
}
