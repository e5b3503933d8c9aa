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
)

const names, state = ".card h2 button", ".card header .state"

func TestCircuitOpensAndClosesWithoutAReload(t *testing.T) {
	inEachBrowser(t, func(t *testing.T, b *browser) {
		s := newSite(t)
		tab := b.visit(t, s.URL+"/ops/circuits")
		tab.await("#empty", "No command is defined")
		eval[bool](tab, "window.neverReloaded = true")

		pay := s.define("Pay").withFallback().call(10, nil)
		tab.await(state, "^closed$")

		pay.call(30, errDown)
		tab.await(".card .outcomes li", `^10 succeeded\|10 failed\|20 short-circuited$`)
		tab.await(state, "^open$")
		tab.await(".card .errors dd", "^100%$")
		tab.await(".card .story dd", `^Calls failed.*\. Opened on 10 errors in 20 calls\.\|.*, 100% got the fallback\.$`)
		tab.await("#summary", "1 open")
		tab.await("#limits [data-part=name]", "^Pay$")

		require.NoError(t, s.reg.Set("hystrix.command.Pay.circuitBreaker.sleepWindowInMilliseconds", "0"))
		pay.call(1, nil)
		tab.await(state, "^closed$")
		tab.await(".card header .health", "^recovered$")
		tab.await("#changes :is(.state, .reason)", `^closed\|probe succeeded\|half-open\|a probe was let through\|open\|10 errors in 20 calls$`)

		s.reg.Remove("Pay")
		tab.await(names, "^$")
		assert.True(t, eval[bool](tab, "window.neverReloaded"))
	})
}

func TestLateViewerSeesWhatHasAlreadyHappened(t *testing.T) {
	inEachBrowser(t, func(t *testing.T, b *browser) {
		s := newSite(t)
		s.define("Pay").call(25, errDown)
		b.visit(t, s.URL+"/").await(".card figcaption", `open \d+ s`)
		s.reg.Breaker("Pay").Reset()

		tab := b.visit(t, s.URL+"/stripped")
		tab.await("#changes .reason", `^reset\|20 errors in 20 calls$`)
		tab.await(".card figcaption", `open \d+ s`)
		assert.Positive(t, eval[float64](tab, `document.querySelector(".card .area.failure").getBBox().height`))
	})
}

func TestMarkupStaysText(t *testing.T) {
	inEachBrowser(t, func(t *testing.T, b *browser) {
		const markup = "<img src=x onerror=alert(1)><b id=\"bold\">'&amp;</b>\n</script>"
		s := newSite(t, dashboard.Title(markup), dashboard.ShowErrors())
		s.define(markup).call(20, errors.New(markup))
		s.define("__proto__", command.Group(markup))
		tab := b.visit(t, s.URL+"/")
		tab.await(state, `^open\|closed$`)
		tab.click(names)
		for _, place := range []string{"h1", names, ".card .where", ".card .error", "#changes b", "#limits b", "dialog h2", "dialog .settings"} {
			tab.await(place, regexp.QuoteMeta(markup))
		}
		assert.Zero(t, eval[int](tab, `document.querySelectorAll("img, #bold").length`))
	})
}

func TestSickestComeFirstAndTheFilterNarrowsThem(t *testing.T) {
	inEachBrowser(t, func(t *testing.T, b *browser) {
		s := newSite(t)
		s.define("Address", command.Group("users")).call(5, nil)
		s.define("Basket").call(8, nil).call(2, errDown)
		login := s.define("Login", command.Group("users")).call(5, nil)
		tab := b.visit(t, s.URL+"/")
		tab.await(names, `^Basket\|Address\|Login$`)
		login.call(20, errDown)
		tab.await(names, `^Login\|Basket\|Address$`)
		tab.await(".card [data-part=callers]", `got an error \(no fallback\)`)

		for filter, want := range map[string]string{"BAS": "Basket", "users": `Login\|Address`, "users open": "Login", ".*": ""} {
			eval[bool](tab, `byId("filter").focus(), byId("filter").select(), true`)
			tab.press(filter)
			tab.await(names, "^"+want+"$")
			tab.await("#empty", `matches \d of 3 circuits`)
		}

		linked := b.visit(t, s.URL+"/#filter=users&circuit=Login")
		linked.await(names, `^Login\|Address$`)
		linked.await("#limits [data-part=name]", "^users$")
		linked.await("dialog h2", "^Login$")
	})
}

func TestKeyboardAloneForcesAndReleasesACircuit(t *testing.T) {
	inEachBrowser(t, func(t *testing.T, b *browser) {
		s := newSite(t, withControls())
		s.define("Basket").call(1, nil)
		s.define("Pay").call(1, nil)
		tab := b.visit(t, s.URL+"/")
		tabTo := func(text string) {
			t.Helper()
			for range 40 {
				if tab.press(keyTab); eval[string](tab, "document.activeElement.textContent") == text {
					return
				}
			}
			require.Fail(t, "Tab never reaches "+text)
		}
		tab.await(names, `^Basket\|Pay$`)
		tab.press("/pay")
		tab.await(names, "^Pay$")
		tab.press(strings.Repeat(keyBackspace, 3))
		tabTo("Pay")
		tab.press(keyEnter)
		tab.await("dialog button", "Force open")

		for _, step := range []struct {
			button, shown string
			from, to      breaker.State
		}{{"Force open", "forced open", breaker.Closed, breaker.Open}, {"Release", "closed", breaker.Open, breaker.Closed}} {
			tabTo(step.button)
			tab.press(keyEnter)
			tab.await(":focus", "^Cancel$")
			tab.press(keyShift + keyTab)
			tab.await(":focus", "^Confirm$")
			assert.Equal(t, step.from, s.reg.Breaker("Pay").State(), "nothing happens before it is confirmed")
			tab.press(keyEnter)
			tab.await("dialog header .state", "^"+step.shown+"$")
			tab.await("dialog [role=status]", step.button+": done")
			assert.Equal(t, step.to, s.reg.Breaker("Pay").State())
		}
		tab.press(keyEscape)
		tab.await("dialog", "^$")
		tab.await(":focus", "^Pay$")
	})
}

func TestFocusStaysOnACardThatMoves(t *testing.T) {
	inEachBrowser(t, func(t *testing.T, b *browser) {
		s := newSite(t)
		for _, name := range []string{"A", "B", "C", "D"} {
			s.define(name)
		}
		tab := b.visit(t, s.URL+"/")
		tab.await(names, `^A\|B\|C\|D$`)
		eval[any](tab, `document.querySelector(".card:last-child button").focus()`)
		s.define("D").call(20, errDown)
		tab.await(names, `^D\|A\|B\|C$`)
		assert.Equal(t, []string{"D"}, tab.texts(":focus"))
	})
}

func TestPageIsReadOnlyByDefault(t *testing.T) {
	inEachBrowser(t, func(t *testing.T, b *browser) {
		s := newSite(t)
		s.define("Pay", command.MaxConcurrent(7))
		tab := b.visit(t, s.URL+"/")
		tab.click(names)
		tab.await("dialog .settings .chosen > span", `coreSize\|7\|option \(MaxConcurrent\)`)
		assert.Equal(t, []string{"Close"}, tab.texts("dialog button"))
	})
}

func TestNothingScrollsSidewaysAtPhoneWidth(t *testing.T) {
	inEachBrowser(t, func(t *testing.T, b *browser) {
		long := strings.Repeat("AVeryLongName", 12)
		s := newSite(t, withControls(), dashboard.Title(long), dashboard.ShowErrors())
		s.define(long, command.Group(long+"s"), command.MaxQueue(1000)).call(5000, errors.New(long))
		tab := b.visit(t, s.URL+"/")
		tab.await(state, "^open$")
		tab.click(names)
		tab.await("dialog .settings", "coreSize")
		for _, width := range []int{320, 390, 768, 1024} {
			tab.resize(width, 800)
			assert.Empty(t, eval[[]string](tab, `[...document.querySelectorAll("html, dialog, .panel, .card")]
			.filter(e => e.scrollWidth > e.clientWidth).map(e => e.localName + "." + e.className)`), "at %dpx", width)
		}
	})
}

func TestThemeFollowsTheSystemUntilOneIsChosen(t *testing.T) {
	inEachBrowser(t, func(t *testing.T, b *browser) {
		tab := b.visit(t, newSite(t).URL+"/")
		dark := func() bool {
			return eval[bool](tab, `getComputedStyle(document.body).backgroundColor.match(/\d+/)[0] < 128`)
		}
		systemIsDark := b == firefox
		assert.Equal(t, systemIsDark, dark())
		tab.click("#theme")
		assert.Equal(t, !systemIsDark, dark())
		tab.do("browsingContext.reload", object{"wait": "complete"})
		assert.Equal(t, !systemIsDark, dark())
		eval[any](tab, "localStorage.clear()")
	})
}
