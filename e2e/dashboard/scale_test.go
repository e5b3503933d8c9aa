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
)

// fiveHundred defines that many commands, in fifty pools.
func fiveHundred(s *site) (all []dependency) {
	for i := range 500 {
		all = append(all, s.define(fmt.Sprintf("Service%03d", i), command.Group(fmt.Sprint("team-", i/10))).withFallback())
	}
	return all
}

func TestOnlyCardsOnTheScreenAreDrawn(t *testing.T) {
	inEachBrowser(t, func(t *testing.T, b *browser) {
		s := newSite(t)
		all := fiveHundred(s)
		for _, d := range all {
			d.call(1, nil)
		}
		tab := b.visit(t, s.URL+"/")
		tab.await("#summary", "^500 healthy$")
		const first, last = "#circuits > :first-child > :first-child", "#circuits > :last-child > :last-child"
		tab.await(first+" figcaption", "peak")
		assert.Len(t, tab.texts(names), 500)
		assert.Empty(t, tab.texts(last+" figcaption"))
		eval[any](tab, fmt.Sprintf("document.querySelector(%q).focus()", last+" button"))
		tab.await(last+" figcaption", "peak")

		all[499].call(20, errDown)
		tab.await(first+" :focus", "^Service499$")

		assert.Len(t, tab.texts("#limits li"), 10)
		tab.click("#more-limits")
		assert.Len(t, tab.texts("#limits li"), 50)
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

	tab := chromium.started(b).visit(b, s.URL)
	tab.devTools("Performance.enable", object{"timeDomain": "threadTicks"}, new(any))
	const nextUpdate = `new Promise(done => new MutationObserver((_, o) => { o.disconnect(); done(true) })
		.observe(document.getElementById("status"), {childList: true}))`
	eval[bool](tab, nextUpdate)
	before := busySeconds(tab)
	for b.Loop() {
		eval[bool](tab, nextUpdate)
	}
	b.ReportMetric(1000*(busySeconds(tab)-before)/float64(b.N), "main-ms/op")
	sizes := eval[[][2]float64](tab, `performance.getEntriesByType("resource")
		.filter(r => r.name.includes("?data")).map(r => [r.encodedBodySize, r.decodedBodySize])`)
	b.ReportMetric(sizes[0][0], "first-wire-B")
	b.ReportMetric(sizes[len(sizes)-1][0], "wire-B/op")
	b.ReportMetric(sizes[len(sizes)-1][1], "json-B/op")
	b.ReportMetric(0, "ns/op")
}

func busySeconds(tab *tab) float64 {
	var result struct {
		Metrics []struct {
			Name  string
			Value float64
		}
	}
	tab.devTools("Performance.getMetrics", object{}, &result)
	for _, metric := range result.Metrics {
		if metric.Name == "TaskDuration" {
			return metric.Value
		}
	}
	require.Fail(tab.t, "Chromium gave no TaskDuration")
	return 0
}

// devTools sends a command of Chromium's own protocol.
func (t *tab) devTools(command string, parameters object, result any) {
	require.NoError(t.t, post(t.browser.session+"/window", object{"handle": t.id}, new(any)))
	require.NoError(t.t, post(t.browser.session+"/goog/cdp/execute", object{"cmd": command, "params": parameters}, result))
}
