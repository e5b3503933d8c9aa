package fleet_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rxhystrix/hystrix/e2e/internal/browser"
)

func startChromium(t testing.TB) *browser.Browser {
	b := browser.Chromium()
	t.Cleanup(b.Quit)
	b.Start(t)
	return b
}

// A page is read as it is rendered, with a space wherever its layout parts two words.
type page struct {
	*browser.Tab
	t testing.TB
}

// text returns what the visible elements that match read, with | between them.
func (p page) text(selector string) string {
	return browser.Eval[string](p.Tab, fmt.Sprintf(
		`[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.innerText.replace(/\s+/g, " ")).join("|")`, selector))
}

func (p page) await(selector, pattern string) {
	p.t.Helper()
	until(p.t, func(t assert.TestingT) bool { return assert.Regexp(t, pattern, p.text(selector), selector) })
}
