package browser

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/e2e/internal/poll"
)

// WebDriver's codes for keys.
const (
	KeyBackspace = "\ue003"
	KeyTab       = "\ue004"
	KeyEnter     = "\ue006"
	KeyShift     = "\ue008"
	KeyEscape    = "\ue00c"
)

// A Tab is one visit to a page. The test fails if the page throws, writes to the console,
// asks another server for anything, or goes against its content security policy.
type Tab struct {
	t       testing.TB
	browser *Browser
	id      string
}

const watchPolicy = `() => addEventListener("securitypolicyviolation", e => console.error(e.violatedDirective + " " + e.blockedURI))`

// Visit opens a tab until the test ends, and waits for the page to be live.
func (b *Browser) Visit(t testing.TB, url string) *Tab {
	t.Helper()
	b.Start(t)
	var created struct{ Context string }
	require.NoError(t, b.call("browsingContext.create", Object{"type": "tab"}, &created))
	var logged []string
	b.mu.Lock()
	b.hear = func(m message) { logged = append(logged, m.Params.Text) }
	b.mu.Unlock()
	tab := &Tab{t, b, created.Context}
	t.Cleanup(func() {
		assert.NoError(t, b.call("browsingContext.close", Object{"context": tab.id}, nil))
		b.mu.Lock()
		defer b.mu.Unlock()
		assert.Empty(t, logged)
	})
	require.NoError(t, b.call("script.addPreloadScript", Object{"functionDeclaration": watchPolicy, "contexts": []string{tab.id}}, nil))
	tab.Resize(1440, 900)
	tab.Navigate(url)
	tab.Await("#status", "Live")
	return tab
}

// Do sends a command of WebDriver BiDi about this tab.
func (t *Tab) Do(method string, parameters Object) {
	t.t.Helper()
	parameters["context"] = t.id
	require.NoError(t.t, t.browser.call(method, parameters, nil))
}

// Navigate loads a page.
func (t *Tab) Navigate(url string) {
	t.Do("browsingContext.navigate", Object{"url": url, "wait": "complete"})
}

// Back goes back a step in the history.
func (t *Tab) Back() { t.Do("browsingContext.traverseHistory", Object{"delta": -1}) }

// Resize sets the size of the viewport.
func (t *Tab) Resize(width, height int) {
	t.Do("browsingContext.setViewport", Object{"viewport": Object{"width": width, "height": height}})
}

// Press holds Shift down until the end.
func (t *Tab) Press(keys string) {
	t.t.Helper()
	var actions []Object
	for _, key := range keys {
		if actions = append(actions, Object{"type": "keyDown", "value": string(key)}); string(key) != KeyShift {
			actions = append(actions, Object{"type": "keyUp", "value": string(key)})
		}
	}
	actions = append(actions, Object{"type": "keyUp", "value": KeyShift})
	t.Do("input.performActions", Object{"actions": []Object{{"type": "key", "id": "keyboard", "actions": actions}}})
}

// Click waits for an element to have text, and clicks it.
func (t *Tab) Click(selector string) { t.ClickTimes(selector, 1) }

// ClickTimes clicks wherever the element is at first, whatever comes to be there.
func (t *Tab) ClickTimes(selector string, times int) {
	t.t.Helper()
	t.Await(selector, ".")
	at := Eval[[2]int](t, fmt.Sprintf(`(e => {
		e.scrollIntoView({block: "center"});
		const box = e.getBoundingClientRect();
		return [box.x + box.width / 2, box.y + box.height / 2].map(Math.floor);
	})(document.querySelector(%q))`, selector))
	actions := []Object{{"type": "pointerMove", "x": at[0], "y": at[1]}}
	for range times {
		actions = append(actions, Object{"type": "pointerDown", "button": 0}, Object{"type": "pointerUp", "button": 0})
	}
	t.Do("input.performActions", Object{"actions": []Object{{"type": "pointer", "id": "mouse", "actions": actions}}})
}

// Eval returns the value of an expression, or of its promise, by way of JSON.
func Eval[T any](t *Tab, expression string) (value T) {
	t.t.Helper()
	var answer struct {
		Result           struct{ Value string }
		ExceptionDetails struct{ Text string }
	}
	require.NoError(t.t, t.browser.call("script.evaluate", Object{
		"expression": "(async () => JSON.stringify(await (" + expression + ") ?? null))()", "target": Object{"context": t.id}, "awaitPromise": true,
	}, &answer))
	require.Empty(t.t, answer.ExceptionDetails.Text, expression)
	require.NoError(t.t, json.Unmarshal([]byte(answer.Result.Value), &value))
	return value
}

// Texts returns the text of each element that matches and isn't hidden.
func (t *Tab) Texts(selector string) []string {
	t.t.Helper()
	return Eval[[]string](t, fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.textContent)`, selector))
}

// Await waits until the selector's texts, joined by |, match a regular expression.
func (t *Tab) Await(selector, pattern string) {
	t.t.Helper()
	t.Until(func(c assert.TestingT) bool {
		return assert.Regexp(c, pattern, strings.Join(t.Texts(selector), "|"), selector)
	})
}

// Until waits for a check to pass, or else fails the test.
func (t *Tab) Until(check func(assert.TestingT) bool) {
	t.t.Helper()
	poll.Until(t.t, patience, check)
}

// DevTools sends a command of Chromium's own protocol.
func (t *Tab) DevTools(command string, parameters Object, result any) {
	require.NoError(t.t, post(t.browser.session+"/window", Object{"handle": t.id}, new(any)))
	require.NoError(t.t, post(t.browser.session+"/goog/cdp/execute", Object{"cmd": command, "params": parameters}, result))
}
