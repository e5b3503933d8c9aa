package command_test

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
	"github.com/rxhystrix/hystrix/scheduler"
)

func panicText(f func()) (text string) {
	defer func() { text = fmt.Sprint(recover()) }()
	f()
	return ""
}

func TestAnUnknownNameGivesNilWhoseUseNamesIt(t *testing.T) {
	reg := command.NewRegistry()
	b, p := reg.Breaker("typo"), reg.Pool("slip")
	require.Nil(t, b)
	require.Nil(t, p)
	for want, missing := range map[string]any{`"typo", as no such command`: b, `"slip", as no such pool`: p} {
		for method, f := range reflect.ValueOf(missing).Methods() {
			var arguments []reflect.Value
			for in := range f.Type().Ins() {
				arguments = append(arguments, reflect.Zero(in))
			}
			assert.Contains(t, panicText(func() { f.Call(arguments) }), want, method.Name)
		}
	}
	src := observable.Just(1)
	assert.Contains(t, panicText(func() { breaker.Protect(src, b) }), `"typo"`)
	assert.Contains(t, panicText(func() { scheduler.Bulkhead(src, p) }), `"slip"`)
	assert.Contains(t, panicText(func() { scheduler.SubscribeOn(src, p) }), `"slip"`)
	assert.Contains(t, panicText(func() { scheduler.ObserveOn(src, p, scheduler.Buffer{}) }), `"slip"`)
}
