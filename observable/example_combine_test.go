package observable_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rxhystrix/hystrix/observable"
)

func ExampleMerge() {
	got, err := observable.Merge(observable.Just(1, 3), observable.Just(2, 4)).ToSlice(context.Background())
	slices.Sort(got) // the two ran at once
	fmt.Println(got, err)
	// Output: [1 2 3 4] <nil>
}

func ExampleConcat() {
	fmt.Println(observable.Concat(observable.Just(1, 3), observable.Just(2, 4)).ToSlice(context.Background()))
	// Output: [1 3 2 4] <nil>
}

func ExampleAmb() {
	far, near := observable.Just("far").Delay(time.Hour), observable.Just("near")
	fmt.Println(observable.Amb(far, near).ToSlice(context.Background()))
	// Output: [near] <nil>
}

func ExampleZip() {
	o := observable.Zip(observable.Just("a", "b", "c"), observable.Just(1, 3), strings.Repeat)
	fmt.Println(o.ToSlice(context.Background()))
	// Output: [a bbb] <nil>
}

func ExampleZip3() {
	o := observable.Zip3(observable.Just("Ann"), observable.Just(3), observable.Just("book"), func(name string, n int, item string) string {
		return fmt.Sprintf("%s has %d %ss", name, n, item)
	})
	fmt.Println(o.Single(context.Background()))
	// Output: Ann has 3 books <nil>
}

func ExampleZip4() {
	o := observable.Zip4(observable.Just("a-a-a"), observable.Just("a"), observable.Just("b"), observable.Just(2), strings.Replace)
	fmt.Println(o.Single(context.Background()))
	// Output: b-b-a <nil>
}

func ExampleCombineLatest() {
	prices, quantities := observable.Just(5, 6), observable.Just(1, 10)
	totals := observable.CombineLatest(prices, quantities, func(price, quantity int) int { return price * quantity })
	fmt.Println(totals.Last().Single(context.Background()))
	// Output: 60 <nil>
}

func ExampleWithLatestFrom() {
	amounts, rates := observable.Just(10.0, 20.0), observable.Just(1.5)
	converted := observable.WithLatestFrom(amounts, rates, func(amount, rate float64) float64 { return amount * rate })
	fmt.Println(converted.ToSlice(context.Background()))
	// Output: [15 30] <nil>
}

func ExampleJoin() {
	at := func(second int64, what string) observable.Timestamped[string] {
		return observable.Timestamped[string]{Value: what, Time: time.Unix(second, 0)}
	}
	deploys := observable.Just(at(100, "v1"), at(900, "v2"))
	alarms := observable.Just(at(500, "disk"), at(930, "latency"))
	suspects := observable.Join(deploys, alarms, time.Minute, func(deploy, alarm string) string {
		return alarm + " near " + deploy
	})
	fmt.Println(suspects.ToSlice(context.Background()))
	// Output: [latency near v2] <nil>
}

func ExampleObservable_StartWith() {
	fmt.Println(observable.Just("ready").StartWith("loading").ToSlice(context.Background()))
	// Output: [loading ready] <nil>
}

func ExampleObservable_Repeat() {
	fmt.Println(observable.Just("a", "b").Repeat(2).ToSlice(context.Background()))
	// Output: [a b a b] <nil>
}

func ExampleObservable_DefaultIfEmpty() {
	fmt.Println(observable.Empty[string]().DefaultIfEmpty("guest").ToSlice(context.Background()))
	// Output: [guest] <nil>
}

func ExampleObservable_SwitchIfEmpty() {
	cache, database := observable.Empty[string](), observable.Just("ann", "bob")
	fmt.Println(cache.SwitchIfEmpty(database).ToSlice(context.Background()))
	// Output: [ann bob] <nil>
}
