package dashboard_test

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/dashboard"
	"github.com/rxhystrix/hystrix/e2e/internal/browser"
)

const names, state = ".card h2 button", ".card header .state"

func TestCircuitOpensAndClosesWithoutAReload(t *testing.T) {
	inEachBrowser(t, func(t *testing.T, b *browser.Browser) {
		s := newSite(t)
		tab := b.Visit(t, s.URL+"/ops/circuits")
		tab.Await("#empty", "No command is defined")
		browser.Eval[bool](tab, "window.neverReloaded = true")

		pay := s.define("Pay").withFallback().call(10, nil)
		tab.Await(state, "^closed$")

		pay.call(30, errDown)
		tab.Await(".card .outcomes li", `^10 succeeded\|10 failed\|20 short-circuited$`)
		tab.Await(state, "^open$")
		tab.Await(".card .errors dd", "^100%$")
		tab.Await(".card .story dd", `^Calls failed.*\. Opened on 10 errors in 20 calls\.\|.*, 100% got the fallback\.$`)
		tab.Await("#summary", "1 open")
		tab.Await("#limits [data-part=name]", "^Pay$")

		require.NoError(t, s.reg.Set("hystrix.command.Pay.circuitBreaker.sleepWindowInMilliseconds", "0"))
		pay.call(1, nil)
		tab.Await(state, "^closed$")
		tab.Await(".card header .health", "^recovered$")
		tab.Await("#changes :is(.state, .reason)", `^closed\|probe succeeded\|half-open\|a probe was let through\|open\|10 errors in 20 calls$`)

		s.reg.Remove("Pay")
		tab.Await(names, "^$")
		assert.True(t, browser.Eval[bool](tab, "window.neverReloaded"))
	})
}

func TestLateViewerSeesWhatHasAlreadyHappened(t *testing.T) {
	inEachBrowser(t, func(t *testing.T, b *browser.Browser) {
		s := newSite(t)
		s.define("Pay").call(25, errDown)
		b.Visit(t, s.URL+"/").Await(".card figcaption", `open \d+ s`)
		s.reg.Breaker("Pay").Reset()

		tab := b.Visit(t, s.URL+"/stripped")
		tab.Await("#changes .reason", `^reset\|20 errors in 20 calls$`)
		tab.Await(".card figcaption", `open \d+ s`)
		assert.Positive(t, browser.Eval[float64](tab, `document.querySelector(".card .area.failure").getBBox().height`))
	})
}

func TestMarkupStaysText(t *testing.T) {
	inEachBrowser(t, func(t *testing.T, b *browser.Browser) {
		const markup = "<img src=x onerror=alert(1)><b id=\"bold\">'&amp;</b>\n</script>"
		s := newSite(t, dashboard.Title(markup), dashboard.ShowErrors())
		s.define(markup).call(20, errors.New(markup))
		s.define("__proto__", command.Group(markup))
		tab := b.Visit(t, s.URL+"/")
		tab.Await(state, `^open\|closed$`)
		tab.Click(names)
		for _, place := range []string{"h1", names, ".card .where", ".card .error", "#changes b", "#limits b", "dialog h2", "dialog .settings"} {
			tab.Await(place, regexp.QuoteMeta(markup))
		}
		assert.Zero(t, browser.Eval[int](tab, `document.querySelectorAll("img, #bold").length`))
	})
}

func TestSickestComeFirstAndTheFilterNarrowsThem(t *testing.T) {
	inEachBrowser(t, func(t *testing.T, b *browser.Browser) {
		s := newSite(t)
		s.define("Address", command.Group("users")).call(5, nil)
		s.define("Basket").call(8, nil).call(2, errDown)
		login := s.define("Login", command.Group("users")).call(5, nil)
		tab := b.Visit(t, s.URL+"/")
		tab.Await(names, `^Basket\|Address\|Login$`)
		login.call(20, errDown)
		tab.Await(names, `^Login\|Basket\|Address$`)
		tab.Await(".card [data-part=callers]", `got an error \(no fallback\)`)

		for filter, want := range map[string]string{"BAS": "Basket", "users": `Login\|Address`, "users open": "Login", ".*": ""} {
			browser.Eval[bool](tab, `byId("filter").focus(), byId("filter").select(), true`)
			tab.Press(filter)
			tab.Await(names, "^"+want+"$")
			tab.Await("#empty", `matches \d of 3 circuits`)
		}

		linked := b.Visit(t, s.URL+"/#filter=users&circuit=Login")
		linked.Await(names, `^Login\|Address$`)
		linked.Await("#limits [data-part=name]", "^users$")
		linked.Await("dialog h2", "^Login$")
	})
}

func TestKeyboardAloneForcesAndReleasesACircuit(t *testing.T) {
	inEachBrowser(t, func(t *testing.T, b *browser.Browser) {
		s := newSite(t, withControls())
		s.define("Basket").call(1, nil)
		s.define("Pay").call(1, nil)
		tab := b.Visit(t, s.URL+"/")
		tabTo := func(text string) {
			t.Helper()
			for range 40 {
				if tab.Press(browser.KeyTab); browser.Eval[string](tab, "document.activeElement.textContent") == text {
					return
				}
			}
			require.Fail(t, "Tab never reaches "+text)
		}
		tab.Await(names, `^Basket\|Pay$`)
		tab.Press("/pay")
		tab.Await(names, "^Pay$")
		tab.Press(strings.Repeat(browser.KeyBackspace, 3))
		tabTo("Pay")
		tab.Press(browser.KeyEnter)
		tab.Await("dialog button", "Force open")

		for _, step := range []struct {
			button, shown string
			from, to      breaker.State
		}{{"Force open", "forced open", breaker.Closed, breaker.Open}, {"Release", "closed", breaker.Open, breaker.Closed}} {
			tabTo(step.button)
			tab.Press(browser.KeyEnter)
			tab.Await(":focus", "^Cancel$")
			tab.Press(browser.KeyShift + browser.KeyTab)
			tab.Await(":focus", "^Confirm$")
			assert.Equal(t, step.from, s.reg.Breaker("Pay").State(), "nothing happens before it is confirmed")
			tab.Press(browser.KeyEnter)
			tab.Await("dialog header .state", "^"+step.shown+"$")
			tab.Await("dialog [role=status]", step.button+": done")
			assert.Equal(t, step.to, s.reg.Breaker("Pay").State())
		}
		tab.Press(browser.KeyEscape)
		tab.Await("dialog", "^$")
		tab.Await(":focus", "^Pay$")
	})
}

func TestFocusStaysOnACardThatMoves(t *testing.T) {
	inEachBrowser(t, func(t *testing.T, b *browser.Browser) {
		s := newSite(t)
		for _, name := range []string{"A", "B", "C", "D"} {
			s.define(name)
		}
		tab := b.Visit(t, s.URL+"/")
		tab.Await(names, `^A\|B\|C\|D$`)
		browser.Eval[any](tab, `document.querySelector(".card:last-child button").focus()`)
		s.define("D").call(20, errDown)
		tab.Await(names, `^D\|A\|B\|C$`)
		assert.Equal(t, []string{"D"}, tab.Texts(":focus"))
	})
}

func TestPageIsReadOnlyByDefault(t *testing.T) {
	inEachBrowser(t, func(t *testing.T, b *browser.Browser) {
		s := newSite(t)
		s.define("Pay", command.MaxConcurrent(7))
		tab := b.Visit(t, s.URL+"/")
		tab.Click(names)
		tab.Await("dialog .settings .chosen > span", `coreSize\|7\|option \(MaxConcurrent\)`)
		assert.Equal(t, []string{"Close"}, tab.Texts("dialog button"))
	})
}

func TestNothingScrollsSidewaysAtPhoneWidth(t *testing.T) {
	inEachBrowser(t, func(t *testing.T, b *browser.Browser) {
		long := strings.Repeat("AVeryLongName", 12)
		s := newSite(t, withControls(), dashboard.Title(long), dashboard.ShowErrors())
		s.define(long, command.Group(long+"s"), command.MaxQueue(1000)).call(5000, errors.New(long))
		tab := b.Visit(t, s.URL+"/")
		tab.Await(state, "^open$")
		tab.Click(names)
		tab.Await("dialog .settings", "coreSize")
		for _, width := range []int{320, 390, 768, 1024} {
			tab.Resize(width, 800)
			assert.Empty(t, browser.Eval[[]string](tab, `[...document.querySelectorAll("html, dialog, .panel, .card")]
			.filter(e => e.scrollWidth > e.clientWidth).map(e => e.localName + "." + e.className)`), "at %dpx", width)
		}
	})
}

func TestThemeFollowsTheSystemUntilOneIsChosen(t *testing.T) {
	inEachBrowser(t, func(t *testing.T, b *browser.Browser) {
		tab := b.Visit(t, newSite(t).URL+"/")
		dark := func() bool {
			return browser.Eval[bool](tab, `getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128`)
		}
		systemIsDark := b == firefox
		assert.Equal(t, systemIsDark, dark())
		tab.Click("#theme")
		assert.Equal(t, !systemIsDark, dark())
		tab.Do("browsingContext.reload", browser.Object{"wait": "complete"})
		assert.Equal(t, !systemIsDark, dark())
		browser.Eval[any](tab, "localStorage.clear()")
	})
}
