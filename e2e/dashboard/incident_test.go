package dashboard_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/dashboard"
	"github.com/rxhystrix/hystrix/e2e/internal/browser"
)

const result, confirm = "dialog [role=status]", "dialog [data-part=confirm]"

func act(tab *browser.Tab, action string) {
	tab.Click("dialog button[value=" + action + "]")
	tab.Click(confirm)
}

func TestAddressLeadsAndBackCloses(t *testing.T) {
	inEachBrowser(t, func(t *testing.T, b *browser.Browser) {
		s := newSite(t, withControls())
		s.define("Basket")
		s.define("Pay / é")
		tab := b.Visit(t, s.URL)
		tab.Click(names)
		tab.Await("dialog .settings", `command\.Basket`)
		assert.Positive(t, browser.Eval[float64](tab, `byId("detail").scrollTop = 400, byId("detail").scrollTop`))
		tab.Back()
		tab.Await("dialog", "^$")
		tab.Await(names, "^Basket")

		tab.Click(".card:last-child button")
		tab.Await("dialog .settings", `command\.Pay / é`)
		assert.Zero(t, browser.Eval[float64](tab, `byId("detail").scrollTop`))
		link := browser.Eval[string](tab, "location.href")

		tab.Click("dialog button[value=force-open]")
		tab.Navigate(s.URL + "/#circuit=Basket")
		tab.Await("dialog .settings", `command\.Basket`)
		assert.Empty(t, tab.Texts(confirm), "a question doesn't pass to another circuit")

		tab.Navigate(s.URL + "/#circuit=Nope%26action%3Dreset")
		tab.Await("dialog :is(h2, p, button)", `^Nope&action=reset\|Close\|There is no such circuit[^|]*$`)
		tab.Navigate(link)
		tab.Await("dialog :is(h2, [value=release])", `^Pay / é\|Release$`)
	})
}

func TestActionsAskFirstAndAreNamed(t *testing.T) {
	inEachBrowser(t, func(t *testing.T, b *browser.Browser) {
		s := newSite(t, withControls())
		s.define("Pay").call(1, nil)
		tab := b.Visit(t, s.URL+"/#circuit=Pay")
		act(tab, "force-closed")
		tab.Await(result, `^Force closed: done at \d\d:\d\d:\d\d\.$`)
		tab.Await("#summary", "1 forced")
		assert.NotEqual(t, "rgba(0, 0, 0, 0)", browser.Eval[string](tab, `getComputedStyle(document.querySelector(".card .state")).backgroundColor`))

		act(tab, "reset")
		tab.Await(result, "^Reset: it is forced closed, .* release it first")

		for _, width := range []int{390, 1440} {
			tab.Resize(width, 900)
			tab.ClickTimes("dialog button[value=release]", 2)
			tab.Await("dialog .question", "^\\s*Let the breaker decide again")
			assert.Equal(t, []string{""}, tab.Texts(result))
			tab.Click("dialog [data-part=cancel]")
		}
		assert.True(t, s.reg.Breaker("Pay").Settings().ForceClosed)
		act(tab, "release")
		tab.Await("dialog .changes :is(.state, .reason)", `^closed\|released\|forced closed\|every call is let through$`)
	})
}

func TestResultOfAnActionStaysTrue(t *testing.T) {
	inEachBrowser(t, func(t *testing.T, b *browser.Browser) {
		s := newSite(t, withControls())
		s.define("Pay")
		tab := b.Visit(t, s.URL+"/#circuit=Pay")
		act(tab, "force-open")
		tab.Await(result, "^Force open: done")

		s.reg = command.NewRegistry()
		s.define("Pay")
		restarted := dashboard.New(s.life, s.reg, withControls())
		s.serve(restarted.ServeHTTP)
		tab.Await(result, `^Force open: accepted at [\d:]+, but its state now is “closed”\.$`)

		// The server freezes with the action unread, and the page gives up on it.
		thaw := make(chan struct{})
		s.serve(func(w http.ResponseWriter, r *http.Request) {
			select {
			case <-thaw:
				restarted.ServeHTTP(w, r)
			case <-t.Context().Done():
			}
		})
		browser.Eval[any](tab, `(timeout => AbortSignal.timeout = () => (AbortSignal.timeout = timeout)(1000))(AbortSignal.timeout.bind(AbortSignal)),
			poll = Object.assign(() => {}, {real: poll}), clearTimeout(nextPoll), polls++`)
		act(tab, "force-open")
		tab.Await(result, `^Force open: no answer came, so it may or may not take effect\.$`)
		close(thaw)
		browser.Eval[any](tab, "(poll = poll.real)()")
		tab.Await(result, `^Force open: no answer came, but its state now is “forced open”\.$`)
	})
}

func TestStaleDataIsSaidToBe(t *testing.T) {
	for name, outage := range map[string]func(back <-chan struct{}) http.HandlerFunc{
		"server fails": func(<-chan struct{}) http.HandlerFunc {
			return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }
		},
		"server hangs": func(back <-chan struct{}) http.HandlerFunc {
			return func(_ http.ResponseWriter, r *http.Request) {
				select {
				case <-back:
				case <-r.Context().Done():
				}
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			inEachBrowser(t, func(t *testing.T, b *browser.Browser) {
				s, back := newSite(t), make(chan struct{})
				s.define("Pay")
				tab := b.Visit(t, s.URL)
				tab.Await(names, "^Pay$")
				s.serve(outage(back))
				tab.Await("[role=alert]", `^Stale data: nothing new since \d\d:\d\d:\d\d`)
				tab.Await("#status", "^Stale")
				assert.Equal(t, "Stale · Circuits", browser.Eval[string](tab, "document.title"))

				s.serve(dashboard.New(s.life, s.reg, dashboard.Title("Restarted")).ServeHTTP)
				close(back)
				tab.Await("h1", "^Restarted$")
				tab.Await("[role=alert]", "^$")
			})
		})
	}
}

func TestStuckCallsFaultsAndKeysShowOnCards(t *testing.T) {
	inEachBrowser(t, func(t *testing.T, b *browser.Browser) {
		s := newSite(t)
		var calls sync.WaitGroup
		t.Cleanup(calls.Wait)
		report := hystrix.NewCommand(s.reg, "Report", func(ctx context.Context, _ int) (int, error) {
			<-ctx.Done()
			return 0, ctx.Err()
		}, command.MaxConcurrent(20))
		for range 17 {
			calls.Go(func() { _, _ = report.Execute(t.Context(), 0) })
		}
		require.NoError(t, s.reg.Set("hystrix.command.Drill.fault.failurePercentage", "100"))
		s.define("Drill").call(5, nil)
		tenants := dependency{s.define("Tenants").WithKey(func(err error) string { return fmt.Sprint(err == nil) })}
		tenants.call(5, nil).call(25, errDown)

		tab := b.Visit(t, s.URL)
		tab.Await(names, `^Tenants\|Report\|Drill$`)
		tab.Await("#summary li", `^1 open\|1 stuck\|1 failing\|1 with injected faults$`)
		tab.Await(".card .injection", `^Injected faults On purpose, 100% of attempts fail\.$`)
		tab.Await(".card:nth-child(2) :is(.errors > *, [data-part=why])", `^stuck\|17\|17 calls are stuck`)
		tab.Await("#limits li:first-child :is([data-part=name], [data-part=inUse])", `^Report\|17/20$`)
		assert.InDelta(t, 0.85, browser.Eval[float64](tab, `(e => e.offsetWidth / e.parentNode.offsetWidth)(document.querySelector(".gauge div"))`), 0.03)

		tab.Await(".card:first-child :is(header .state, .members a)", `^1 of 2 keys open\|false$`)
		tab.Click(".card .members a")
		tab.Await("dialog :is(h2, header .state, .facts a)", `^Tenants/false\|open\|part of Tenants$`)
		tab.Await("dialog .load", "The limit adapts")
		assert.NotEmpty(t, browser.Eval[string](tab, `document.querySelector("dialog .load .line").getAttribute("d")`))
		tab.Click("dialog .facts a")
		tab.Await("dialog .members a", `^false\|true$`)
	})
}

func TestPhoneHasWholeWordsAndLargeButtons(t *testing.T) {
	inEachBrowser(t, func(t *testing.T, b *browser.Browser) {
		s := newSite(t, withControls())
		s.define("Pay")
		tab := b.Visit(t, s.URL+"/#circuit=Pay")
		tab.Resize(360, 740)
		tab.Click("dialog button[value=release]")
		assert.Empty(t, browser.Eval[[]string](tab, `[...document.querySelectorAll("button:not(.card *), input")]
			.filter(e => e.checkVisibility() && Math.min(e.offsetWidth, e.offsetHeight) < 44).map(e => e.outerHTML)`))
		broken := browser.Eval[map[string]bool](tab, `Object.fromEntries([...document.querySelectorAll(".settings .name")].flatMap(e => [...e.childNodes])
			.filter(node => node.data).map(node => {
				const range = new Range();
				range.selectNode(node);
				return [node.data, [...range.getClientRects()].filter(box => box.width > 0).length > 1];
			}))`)
		assert.Contains(t, broken, "allowMaximumSizeToDivergeFromCoreSize")
		for word, isBroken := range broken {
			assert.False(t, isBroken, word)
		}
	})
}

func TestBehindAProxyWithAPrefixAndAPassword(t *testing.T) {
	inEachBrowser(t, func(t *testing.T, b *browser.Browser) {
		s := newSite(t, withControls())
		s.define("Pay")
		target, err := url.Parse(s.URL + "/ops")
		require.NoError(t, err)
		forward := http.StripPrefix("/team/shop", &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }})
		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, password, _ := r.BasicAuth(); password != "sesame" {
				w.Header().Set("WWW-Authenticate", `Basic realm="ops"`)
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			forward.ServeHTTP(w, r)
		}))
		t.Cleanup(proxy.Close)

		tab := b.Visit(t, strings.Replace(proxy.URL, "//", "//oncall:sesame@", 1)+"/team/shop/circuits")
		tab.Click(names)
		act(tab, "force-open")
		tab.Await(result, "^Force open: done")
		assert.Equal(t, breaker.Open, s.reg.Breaker("Pay").State())
		tab.Back()
		tab.Await("dialog", "^$")
		tab.Press("/nothing")
		tab.Await("#empty", "matches 0 of 1")
	})
}

// A fleet is some registries in this process.
type fleet struct {
	members []*site

	mu         sync.Mutex
	silent     string
	err        error
	properties []dashboard.Property
}

func (f *fleet) Instances() (all []dashboard.Instance, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, member := range f.members {
		name := fmt.Sprint("web-", i)
		all = append(all, dashboard.Instance{Name: name, Snapshot: member.reg.Snapshot(), Silent: name == f.silent})
	}
	return all, f.err
}

func (f *fleet) Properties() ([]dashboard.Property, string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.properties, "first"
}

func (f *fleet) Change(_ *http.Request, change dashboard.Change) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for name, value := range change.Set {
		f.properties = append(f.properties, dashboard.Property{Name: name, Value: value, Author: change.Revision, Expires: time.Now().Add(change.For), Note: change.For.String()})
		for _, member := range f.members {
			if err := member.reg.Set(name, value); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *fleet) set(silent string, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.silent, f.err = silent, err
}

func TestFleet(t *testing.T) {
	inEachBrowser(t, func(t *testing.T, b *browser.Browser) {
		s, f := newSite(t), &fleet{members: []*site{newSite(t), newSite(t), newSite(t)}}
		for _, member := range f.members {
			member.define("Pay").call(2, nil)
		}
		f.members[1].define("Pay").call(20, errDown)
		s.serve(dashboard.NewFleet(s.life, f, withControls()).ServeHTTP)
		tab := b.Visit(t, s.URL)
		tab.Await(".card :is(header .state, .members a)", `^open on 1 of 3\|web-1$`)
		tab.Await(".card .outcomes li", "^6 succeeded")

		f.set("web-2", nil)
		tab.Await("#fleet :is(p, li)", `^2 of 3 instances reporting\.\|web-2 is silent`)
		tab.Await(".card .outcomes li", "^4 succeeded")

		tab.Click(names)
		tab.Await("dialog button", `^Close\|Force open\|Force closed\|Release$`)
		tab.Click("dialog button[value=force-open]")
		browser.Eval[any](tab, `document.querySelector("dialog select").value = "1h"`)
		tab.Click(confirm)
		tab.Await(result, "^Force open: done")
		tab.Await("#properties li > *", `^hystrix\.command\.Pay\.circuitBreaker\.forceOpen\|true\|first · until .*\|1h0m0s$`)

		f.set("", errDown)
		tab.Await("#top [role=alert]", "^Stale data.*"+errDown.Error())
	})
}
