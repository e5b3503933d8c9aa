package dashboard_test

import (
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/dashboard"
)

func TestPageFindsItsFilesAtAnyPath(t *testing.T) {
	page, mux := watch(t, command.NewRegistry()), http.NewServeMux()
	mux.Handle("/{$}", page)
	mux.Handle("/exact", page)
	mux.Handle("/tree/", page)
	mux.Handle("/stripped/", http.StripPrefix("/stripped/", page))
	mux.Handle("/bare", http.StripPrefix("/bare", page))
	for _, path := range []string{"/", "/exact", "/tree/", "/tree/index.html", "/stripped/", "/bare"} {
		w := ask(mux, http.MethodGet, path)
		assert.Equal(t, "text/html; charset=utf-8", w.Header().Get("Content-Type"))
		assert.Contains(t, w.Header().Get("Content-Security-Policy"), "default-src 'none'")
		assert.NotContains(t, w.Header().Get("Content-Security-Policy"), "unsafe")
		links := regexp.MustCompile(`(?:src|href)="([^"]*)"`).FindAllStringSubmatch(w.Body.String(), -1)
		require.NotEmpty(t, links)
		for _, link := range links {
			target, err := (&url.URL{Path: path}).Parse(link[1])
			require.NoError(t, err)
			file := ask(mux, http.MethodGet, target.String())
			assert.Empty(t, target.Host)
			assert.Regexp(t, `^(text/css|text/javascript|image/svg\+xml);`, file.Header().Get("Content-Type"), target)
		}
	}
	for _, query := range []string{"file=", "file=../dashboard.go", "file=missing.js"} {
		assert.Equal(t, http.StatusNotFound, ask(page, http.MethodGet, "/?"+query).Code, query)
	}
}

func TestLateViewerGetsTwoMinutesAndThenOnlyWhatIsNew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reg := command.NewRegistry()
		a := define(reg, "A").call(1000, succeed)
		page := watch(t, reg)
		pass(time.Second)
		assert.Equal(t, [][]float64{{0, 0, 0, 0, 0, 0, 0}}, page.circuit("A").History, "earlier calls make no spike")

		for second := range 130 {
			a.call(second%7, succeed)
			pass(time.Second)
		}
		first := page.update("")
		assert.False(t, first.Continues)
		require.Len(t, first.Circuits[0].History, 120)
		for i, point := range first.Circuits[0].History {
			assert.InDelta(t, (i+10)%7, point[0], 0)
		}

		a.call(1, take(300*time.Millisecond)).call(2, fail).call(3, refuse)
		pass(1700 * time.Millisecond)
		next := page.update(first.Cursor)
		assert.True(t, next.Continues)
		assert.Equal(t, [][]float64{{1, 2, 0, 0, 0, 3, 0}, {0, 0, 0, 0, 0, 0, 0}}, next.Circuits[0].History)
		runTimes := each(page.detail("A").History[118:], func(point []float64) float64 { return point[7] })
		assert.Equal(t, []float64{50, -1}, runTimes)
		assert.Empty(t, page.update(next.Cursor).Circuits[0].History)

		for _, foreign := range []string{watch(t, reg).update("").Cursor, next.Cursor + "0", "7", "x"} {
			u := page.update(foreign)
			assert.False(t, u.Continues, foreign)
			assert.Len(t, u.Circuits[0].History, 120, foreign)
		}
	})
}

func TestRemovedCommandLeavesAndARedefinedOneStartsAfresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reg := command.NewRegistry()
		page := watch(t, reg)
		define(reg, "A").call(50, succeed)
		define(reg, "B")
		pass(time.Second)
		reg.Remove("A")
		reg.Remove("B")
		define(reg, "A").call(2, succeed)
		pass(time.Second)
		require.Len(t, page.update("").Circuits, 1)
		assert.InDelta(t, 2, page.circuit("A").History[1][0], 0)
	})
}

func TestSickestComeFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reg := command.NewRegistry()
		page := watch(t, reg)
		define(reg, "a idle")
		define(reg, "b healthy").call(5, succeed).call(50, refuse)
		define(reg, "c one error in fifty").call(49, succeed).call(1, fail)
		define(reg, "d failing a little").fallingBack(nil).call(9, succeed).call(1, fail)
		define(reg, "e failing a lot").fallingBack(nil).call(6, succeed).call(4, fail)
		define(reg, "f failing with no fallback").call(9, succeed).call(1, fail)
		define(reg, "g open").fallingBack(nil).call(30, fail)
		define(reg, "h open with no fallback").call(30, fail)
		pass(time.Second)
		var names []string
		for _, c := range slices.Backward(page.update("").Circuits) {
			names = append(names, c.Name)
		}
		assert.Equal(t, reg.Commands(), names)
		open := page.circuit("g open")
		assert.Equal(t, map[string]int{"failure": 20, "shortCircuited": 10, "fallback": 30}, open.Counts)
		assert.InDelta(t, 1, open.ErrorShare, 0)
	})
}

func TestRecoveredCircuitStaysAboveHealthyOnesWhileItsTroubleIsInTheHistory(t *testing.T) {
	const healthy, recovered, failing, open = "healthy", "recovered", "failing", "open"
	synctest.Test(t, func(t *testing.T) {
		reg := command.NewRegistry()
		page := watch(t, reg)
		all := []dependency{define(reg, "Stray"), define(reg, "Failed"), define(reg, "Opened", command.ConsecutiveFailures(1))}
		levelsAfter := func(seconds int) []string {
			for range seconds {
				for _, d := range all {
					d.call(5, succeed)
				}
				pass(time.Second)
			}
			return []string{page.circuit("Stray").Level, page.circuit("Failed").Level, page.circuit("Opened").Level}
		}
		levelsAfter(15)
		all[0].call(1, fail)
		all[1].call(10, fail)
		all[2].call(1, fail)
		assert.Equal(t, []string{healthy, failing, open}, levelsAfter(1))
		assert.Equal(t, []string{healthy, failing, recovered}, levelsAfter(5))
		assert.Equal(t, []string{healthy, recovered, recovered}, levelsAfter(100))
		assert.Equal(t, []string{healthy, healthy, healthy}, levelsAfter(20))
	})
}

func TestErrorTextIsShownOnlyIfAskedForAndWhileItExplainsTrouble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reg := command.NewRegistry()
		discreet, frank := watch(t, reg), watch(t, reg, dashboard.ShowErrors())
		define(reg, "A").call(1, fail)
		define(reg, "Long").call(1, func(context.Context) error { return errors.New(strings.Repeat("é", 5000)) })
		pass(time.Second)
		assert.Empty(t, discreet.circuit("A").LastError)
		assert.Equal(t, "1 s ago: "+errDown.Error(), frank.circuit("A").LastError)
		assert.Equal(t, "1 s ago: "+strings.Repeat("é", 300), frank.circuit("Long").LastError)
		assert.Empty(t, discreet.detail("A").LastError)
		pass(time.Minute)
		define(reg, "A").call(1, succeed)
		pass(time.Second)
		assert.Empty(t, frank.detail("A").LastError)
	})
}

func TestDataIsCompressedForThoseWhoAsk(t *testing.T) {
	w := ask(watch(t, command.NewRegistry(), dashboard.Title("Shop")), http.MethodGet, "/?data", "Accept-Encoding", "gzip, br")
	assert.Equal(t, "gzip", w.Header().Get("Content-Encoding"))
	unpacked, err := gzip.NewReader(w.Body)
	require.NoError(t, err)
	text, err := io.ReadAll(unpacked)
	require.NoError(t, err)
	assert.Contains(t, string(text), `"title":"Shop"`)
}

func TestEndedDashboardServesNoOldData(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	page := dashboard.New(ctx, command.NewRegistry())
	cancel()
	assert.Equal(t, http.StatusServiceUnavailable, ask(page, http.MethodGet, "/?data").Code)
}
