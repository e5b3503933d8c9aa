package dashboard_test

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/e2e/internal/browser"
)

// fiveHundred defines that many commands, in fifty pools.
func fiveHundred(s *site) (all []dependency) {
	for i := range 500 {
		all = append(all, s.define(fmt.Sprintf("Service%03d", i), command.Group(fmt.Sprint("team-", i/10))).withFallback())
	}
	return all
}

func TestOnlyCardsOnTheScreenAreDrawn(t *testing.T) {
	inEachBrowser(t, func(t *testing.T, b *browser.Browser) {
		s := newSite(t)
		all := fiveHundred(s)
		for _, d := range all {
			d.call(1, nil)
		}
		tab := b.Visit(t, s.URL+"/")
		tab.Await("#summary", "^500 healthy$")
		const first, last = "#circuits > :first-child > :first-child", "#circuits > :last-child > :last-child"
		tab.Await(first+" figcaption", "peak")
		assert.Len(t, tab.Texts(names), 500)
		assert.Empty(t, tab.Texts(last+" figcaption"))
		browser.Eval[any](tab, fmt.Sprintf("document.querySelector(%q).focus()", last+" button"))
		tab.Await(last+" figcaption", "peak")

		all[499].call(20, errDown)
		tab.Await(first+" :focus", "^Service499$")

		assert.Len(t, tab.Texts("#limits li"), 10)
		tab.Click("#more-limits")
		assert.Len(t, tab.Texts("#limits li"), 50)
	})
}

// BenchmarkFiveHundredCircuits takes two minutes to fill the history. Every circuit is
// busy, and one in ten is failing. An operation is one update of the page, and main-ms
// is the processor time of Chromium's main thread for it: script, layout and paint.
func BenchmarkFiveHundredCircuits(b *testing.B) {
	s := newSite(b)
	require.NoError(b, s.reg.Load("test", nil))
	all := fiveHundred(s)
	var traffic sync.WaitGroup
	b.Cleanup(traffic.Wait)
	traffic.Go(func() {
		for ; b.Context().Err() == nil; time.Sleep(time.Second) {
			for i, d := range all {
				if d.call(1+rand.N(20), nil); i%10 == 0 {
					d.call(rand.N(4+i/20), errDown)
				}
			}
		}
	})
	time.Sleep(2 * time.Minute)

	tab := chromium.Visit(b, s.URL)
	tab.DevTools("Performance.enable", browser.Object{"timeDomain": "threadTicks"}, new(any))
	const nextUpdate = `new Promise(done => new MutationObserver((_, o) => { o.disconnect(); done(true) })
		.observe(document.getElementById("status"), {childList: true}))`
	browser.Eval[bool](tab, nextUpdate)
	before := busySeconds(b, tab)
	for b.Loop() {
		browser.Eval[bool](tab, nextUpdate)
	}
	b.ReportMetric(1000*(busySeconds(b, tab)-before)/float64(b.N), "main-ms/op")
	sizes := browser.Eval[[][2]float64](tab, `performance.getEntriesByType("resource")
		.filter(r => r.name.includes("?data")).map(r => [r.encodedBodySize, r.decodedBodySize])`)
	b.ReportMetric(sizes[0][0], "first-wire-B")
	b.ReportMetric(sizes[len(sizes)-1][0], "wire-B/op")
	b.ReportMetric(sizes[len(sizes)-1][1], "json-B/op")
	b.ReportMetric(0, "ns/op")
}

func busySeconds(b *testing.B, tab *browser.Tab) float64 {
	var result struct {
		Metrics []struct {
			Name  string
			Value float64
		}
	}
	tab.DevTools("Performance.getMetrics", browser.Object{}, &result)
	for _, metric := range result.Metrics {
		if metric.Name == "TaskDuration" {
			return metric.Value
		}
	}
	require.Fail(b, "Chromium gave no TaskDuration")
	return 0
}
