package dashboard_test

import (
	"testing"

	"github.com/rxhystrix/hystrix/e2e/internal/browser"
)

var chromium, firefox = browser.Chromium(), browser.Firefox()

func TestMain(m *testing.M) {
	defer chromium.Quit()
	defer firefox.Quit()
	m.Run()
}

func inEachBrowser(t *testing.T, test func(*testing.T, *browser.Browser)) {
	for _, b := range []*browser.Browser{chromium, firefox} {
		t.Run(b.Name, func(t *testing.T) {
			t.Parallel()
			b.Start(t)
			test(t, b)
		})
	}
}
