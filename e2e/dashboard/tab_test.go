package dashboard_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// WebDriver's codes for keys.
const keyBackspace, keyTab, keyEnter, keyShift, keyEscape = "\ue003", "\ue004", "\ue006", "\ue008", "\ue00c"

// A tab is one visit to a page. The test fails if the page throws, writes to the console,
// asks another server for anything, or goes against its content security policy.
type tab struct {
	t       testing.TB
	browser *browser
	id      string
}

const watchPolicy = `() => addEventListener("securitypolicyviolation", e => console.error(e.violatedDirective + " " + e.blockedURI))`

func (b *browser) visit(t testing.TB, url string) *tab {
	t.Helper()
	var created struct{ Context string }
	require.NoError(t, b.call("browsingContext.create", object{"type": "tab"}, &created))
	var logged []string
	b.mu.Lock()
	b.hear = func(m message) { logged = append(logged, m.Params.Text) }
	b.mu.Unlock()
	tab := &tab{t, b, created.Context}
	t.Cleanup(func() {
		assert.NoError(t, b.call("browsingContext.close", object{"context": tab.id}, nil))
		b.mu.Lock()
		defer b.mu.Unlock()
		assert.Empty(t, logged)
	})
	require.NoError(t, b.call("script.addPreloadScript", object{"functionDeclaration": watchPolicy, "contexts": []string{tab.id}}, nil))
	tab.resize(1440, 900)
	tab.navigate(url)
	tab.await("#status", "Live")
	return tab
}

func (t *tab) do(method string, parameters object) {
	t.t.Helper()
	parameters["context"] = t.id
	require.NoError(t.t, t.browser.call(method, parameters, nil))
}

func (t *tab) navigate(url string) {
	t.do("browsingContext.navigate", object{"url": url, "wait": "complete"})
}

func (t *tab) back() { t.do("browsingContext.traverseHistory", object{"delta": -1}) }

func (t *tab) resize(width, height int) {
	t.do("browsingContext.setViewport", object{"viewport": object{"width": width, "height": height}})
}

// press holds Shift down until the end.
func (t *tab) press(keys string) {
	t.t.Helper()
	var actions []object
	for _, key := range keys {
		if actions = append(actions, object{"type": "keyDown", "value": string(key)}); string(key) != keyShift {
			actions = append(actions, object{"type": "keyUp", "value": string(key)})
		}
	}
	actions = append(actions, object{"type": "keyUp", "value": keyShift})
	t.do("input.performActions", object{"actions": []object{{"type": "key", "id": "keyboard", "actions": actions}}})
}

func (t *tab) click(selector string) { t.clickTimes(selector, 1) }

// clickTimes clicks wherever the element is at first, whatever comes to be there.
func (t *tab) clickTimes(selector string, times int) {
	t.t.Helper()
	t.await(selector, ".")
	at := eval[[2]int](t, fmt.Sprintf(`(e => {
		e.scrollIntoView({block: "center"});
		const box = e.getBoundingClientRect();
		return [box.x + box.width / 2, box.y + box.height / 2].map(Math.floor);
	})(document.querySelector(%q))`, selector))
	actions := []object{{"type": "pointerMove", "x": at[0], "y": at[1]}}
	for range times {
		actions = append(actions, object{"type": "pointerDown", "button": 0}, object{"type": "pointerUp", "button": 0})
	}
	t.do("input.performActions", object{"actions": []object{{"type": "pointer", "id": "mouse", "actions": actions}}})
}

func eval[T any](t *tab, expression string) (value T) {
	t.t.Helper()
	var answer struct {
		Result           struct{ Value string }
		ExceptionDetails struct{ Text string }
	}
	require.NoError(t.t, t.browser.call("script.evaluate", object{
		"expression": "(async () => JSON.stringify(await (" + expression + ") ?? null))()", "target": object{"context": t.id}, "awaitPromise": true,
	}, &answer))
	require.Empty(t.t, answer.ExceptionDetails.Text, expression)
	require.NoError(t.t, json.Unmarshal([]byte(answer.Result.Value), &value))
	return value
}

// texts returns the text of each element that matches and isn't hidden.
func (t *tab) texts(selector string) []string {
	t.t.Helper()
	return eval[[]string](t, fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.textContent)`, selector))
}

// await waits until the selector's texts, joined by |, match a regular expression.
func (t *tab) await(selector, pattern string) {
	t.t.Helper()
	t.until(func(c assert.TestingT) bool {
		return assert.Regexp(c, pattern, strings.Join(t.texts(selector), "|"), selector)
	})
}

func (t *tab) until(check func(assert.TestingT) bool) {
	t.t.Helper()
	for began := time.Now(); !check(new(assert.CollectT)); time.Sleep(100 * time.Millisecond) {
		if time.Since(began) > patience && !check(t.t) {
			t.t.FailNow()
		}
	}
}
