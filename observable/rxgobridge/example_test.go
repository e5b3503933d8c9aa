package rxgobridge_test

import (
	"context"
	"fmt"

	"github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/observable/rxgobridge"
)

// Defer stands for rxgo.Defer.
func ExampleTo() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()

	rx := rxgobridge.To(ctx, Defer, observable.Just("Alien", "Brazil"))
	for item := range rx.Observe() {
		fmt.Println(item.V, item.E)
	}
	// Output:
	// Alien <nil>
	// Brazil <nil>
}

// rx stands for an rxgo.Observable, and WithContext for rxgo.WithContext.
func ExampleFrom() {
	rx := Items(Item{V: "Alien"}, Item{V: "Brazil"})

	titles := rxgobridge.From[string](rx, WithContext)
	fmt.Println(titles.ToSlice(context.Background()))
	// Output: [Alien Brazil] <nil>
}

// RxGo's FlatMap can be observed only once, so each attempt gets a pipeline of its own.
func ExampleFrom_retry() {
	ids := Items(Item{V: 1})
	lookUp := func(Item) Observable { return Items(Item{V: "Alien"}) }

	titles := observable.Defer(func() observable.Observable[string] {
		return rxgobridge.From[string](ids.FlatMap(lookUp), WithContext)
	}).Retry(1)
	fmt.Println(titles.ToSlice(context.Background()))
	// Output: [Alien] <nil>
}
