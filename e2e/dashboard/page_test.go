package dashboard_test

import (
	"errors"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/dashboard"
)

const names = ".card h2 button"

func TestCircuitOpensAndClosesWithoutAReload(t *testing.T) {
	s := newSite(t)
	tab := visit(t, s, "/ops/circuits")
	tab.await("#empty", "No command is defined")
	eval[bool](tab, "window.neverReloaded = true")

	pay := s.define("Pay").withFallback().call(10, nil)
	tab.await(".card .state", "^closed$")

	pay.call(30, errDown)
	tab.await(".card .outcomes li", `^10 succeeded\|10 failed\|20 short-circuited$`)
	tab.await(".card .state", "^open$")
	tab.await(".card .errors dd", "^75%$")
	tab.await(".card .story dd", `^Calls fail\. Opened on 10 errors in 20 calls\.\|75% get the fallback, 25% succeed\.$`)
	tab.await("#summary", "1 open")
	tab.await("#pools th", "^Pay$")

	require.NoError(t, s.reg.Set("hystrix.command.Pay.circuitBreaker.sleepWindowInMilliseconds", "0"))
	pay.call(1, nil)
	tab.await(".card .state", "^closed$")
	tab.await(".card .since", "^recovered$")
	tab.await("#changes :is(.state, .reason)", `^closed\|probe succeeded\|open\|10 errors in 20 calls$`)

	s.reg.Remove("Pay")
	tab.await(names, "^$")
	assert.True(t, eval[bool](tab, "window.neverReloaded"))
}

func TestASilentDependencyIsNotBlamedOnThePool(t *testing.T) {
	tab := visit(t, newSite(t), "/")
	assert.Equal(t, "Calls get no answer. Opened on 20 errors in 21 calls (19 with no answer).", eval[string](tab, `whyText({
		state: "open", level: 4, pool: "Pay", counts: { cancelled: 10, rejected: 30 },
		opened: { reason: "too many errors", health: { calls: 21, errors: 20, unanswered: 19 } },
	})`))
}

func TestLateViewerSeesWhatHasAlreadyHappened(t *testing.T) {
	s := newSite(t)
	s.define("Pay").call(25, errDown)
	visit(t, s, "/").await(".card .state", "^open$")
	s.reg.Breaker("Pay").Reset()

	tab := visit(t, s, "/stripped")
	tab.await("#changes .reason", `^reset\|20 errors in 20 calls$`)
	tab.await(".card figcaption", `open \d+ s`)
	assert.Positive(t, eval[float64](tab, `document.querySelector(".card .area.failure").getBBox().height`))
}

func TestMarkupStaysText(t *testing.T) {
	const markup = "<img src=x onerror=alert(1)><b id=\"bold\">'&amp;</b>\n</script>"
	s := newSite(t, dashboard.Title(markup), dashboard.ShowErrors())
	s.define(markup).call(20, errors.New(markup))
	s.define("__proto__", command.Group(markup))
	tab := visit(t, s, "/")
	tab.await(".card .state", `^open\|closed$`)
	tab.click(names)
	for _, place := range []string{"h1", names, ".card .where", ".card .error", "#changes b", "#pools th", "dialog h2", "dialog .settings"} {
		tab.await(place, regexp.QuoteMeta(markup))
	}
	assert.Zero(t, eval[int](tab, `document.querySelectorAll("img, #bold").length`))
}

func TestSickestComeFirstAndTheFilterNarrowsThem(t *testing.T) {
	s := newSite(t)
	s.define("Address", command.Group("users")).call(5, nil)
	s.define("Basket").call(8, nil).call(2, errDown)
	login := s.define("Login", command.Group("users")).call(5, nil)
	tab := visit(t, s, "/")
	tab.await(names, `^Basket\|Address\|Login$`)
	login.call(20, errDown)
	tab.await(names, `^Login\|Basket\|Address$`)
	tab.await(".card [data-part=callers]", `get an error \(no fallback\)`)

	for filter, want := range map[string]string{"BAS": "Basket", "users": `Login\|Address`, "users open": "Login", ".*": ""} {
		eval[bool](tab, `byId("filter").focus(), byId("filter").select(), true`)
		tab.press(filter)
		tab.await(names, "^"+want+"$")
		tab.await("#empty", `matches \d of 3 circuits`)
	}

	linked := visit(t, s, "/#filter=users&circuit=Login")
	linked.await(names, `^Login\|Address$`)
	linked.await("#pools th", "^users$")
	linked.await("dialog h2", "^Login$")
}

func TestKeyboardAloneForcesAndReleasesACircuit(t *testing.T) {
	s := newSite(t, withControls())
	s.define("Basket").call(1, nil)
	s.define("Pay").call(1, nil)
	tab := visit(t, s, "/")
	tabTo := func(text string) {
		t.Helper()
		for range 40 {
			if tab.press(kb.Tab); eval[string](tab, "document.activeElement.textContent") == text {
				return
			}
		}
		require.Fail(t, "Tab never reaches "+text)
	}
	tab.await(names, `^Basket\|Pay$`)
	// Unlike press, this types nothing if the page takes the key for itself.
	_, err := chromedp.Call(tab.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "/", Text: "/"})
	require.NoError(t, err)
	tab.press("pay")
	tab.await(names, "^Pay$")
	tab.press(strings.Repeat(kb.Backspace, 3))
	tabTo("Pay")
	tab.press(kb.Enter)
	tab.await("dialog button", "Force open")

	for _, step := range []struct {
		button, shown string
		from, to      breaker.State
	}{{"Force open", "forced open", breaker.Closed, breaker.Open}, {"Release", "closed", breaker.Open, breaker.Closed}} {
		tabTo(step.button)
		tab.press(kb.Enter)
		tabTo("Confirm")
		assert.Equal(t, step.from, s.reg.Breaker("Pay").State(), "nothing happens before it is confirmed")
		tab.press(kb.Enter)
		tab.await("dialog header .state", "^"+step.shown+"$")
		tab.await("dialog [role=status]", step.button+": done")
		assert.Equal(t, step.to, s.reg.Breaker("Pay").State())
	}
	tab.press(kb.Escape)
	tab.await("dialog", "^$")
	tab.await(":focus", "^Pay$")
}

func TestFocusStaysOnACardThatMoves(t *testing.T) {
	s := newSite(t)
	for _, name := range []string{"A", "B", "C", "D"} {
		s.define(name)
	}
	tab := visit(t, s, "/")
	tab.await(names, `^A\|B\|C\|D$`)
	tab.do(chromedp.Focus(chromedp.CSS(".card:last-child button")))
	s.define("D").call(20, errDown)
	tab.await(names, `^D\|A\|B\|C$`)
	assert.Equal(t, []string{"D"}, tab.texts(":focus"))
}

func TestPageIsReadOnlyByDefault(t *testing.T) {
	s := newSite(t)
	s.define("Pay", command.MaxConcurrent(7))
	tab := visit(t, s, "/")
	tab.click(names)
	tab.await("dialog .settings .chosen > *", `coreSize\|7\|option \(MaxConcurrent\)`)
	assert.Equal(t, []string{"Close"}, tab.texts("dialog button"))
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
			s, back := newSite(t), make(chan struct{})
			s.define("Pay")
			tab := visit(t, s, "/")
			tab.await(names, "^Pay$")
			tab.expectInConsole("502")
			s.serve(outage(back))
			tab.await("[role=alert]", `^Stale data: nothing new since \d\d:\d\d:\d\d`)
			tab.await("#status", "^Stale")
			assert.Equal(t, "Stale · Circuits", eval[string](tab, "document.title"))

			s.serve(dashboard.New(t.Context(), s.reg, dashboard.Title("Restarted")).ServeHTTP)
			close(back)
			tab.await("h1", "^Restarted$")
			tab.await("[role=alert]", "^$")
		})
	}
}

func TestNothingScrollsSidewaysAtPhoneWidth(t *testing.T) {
	long := strings.Repeat("AVeryLongName", 12)
	s := newSite(t, withControls(), dashboard.Title(long), dashboard.ShowErrors())
	s.define(long, command.Group(long+"s"), command.MaxQueue(1000)).call(5000, errors.New(long))
	tab := visit(t, s, "/")
	tab.await(".card .state", "^open$")
	tab.click(names)
	tab.await("dialog .settings", "coreSize")
	for _, width := range []int64{320, 390, 768, 1024} {
		tab.do(chromedp.EmulateViewport(width, 800))
		assert.Empty(t, eval[[]string](tab, `[...document.querySelectorAll("html, dialog, .panel, .card")]
			.filter(e => e.scrollWidth > e.clientWidth).map(e => e.localName + "." + e.className)`), "at %dpx", width)
	}
}

func TestThemeFollowsTheSystemUntilOneIsChosen(t *testing.T) {
	tab := visit(t, newSite(t), "/")
	dark := func() bool {
		return eval[bool](tab, `getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128`)
	}
	for _, scheme := range []string{"light", "dark"} {
		_, err := chromedp.Call(tab.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		require.NoError(t, err)
		assert.Equal(t, scheme == "dark", dark())
	}
	tab.click("#theme")
	assert.False(t, dark())
	tab.do(chromedp.Reload())
	assert.False(t, dark())
}
