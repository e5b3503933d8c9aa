package fleet_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/e2e/internal/browser"
)

func TestThePageOfFiveProcesses(t *testing.T) {
	t.Parallel()
	s := newSite(t, 5)
	readOnly, _ := s.serve()
	controlled, _ := s.serve("-controls", "-author", "dee")
	p := page{startChromium(t).Visit(t, readOnly), t}
	p.await("#reporting", "^5 of 5 instances")

	// It takes half a minute to be dropped, so this one goes first.
	silent := s.start()
	p.await("#reporting", "^6 of 6 instances")
	silent.Freeze()
	frozenAt := time.Now()
	p.await("#silent li", "^web-6 is silent")
	s.prints(`\nweb-5 +live .*\nweb-6 +silent for \d+s`, "instances")

	checkSums(t, s, p, readOnly)
	checkLocalBreakers(t, s, p, readOnly)
	checkGuards(t, s, p, readOnly)

	p.Navigate(controlled)
	p.await("#reporting", "^5 of 5 instances")
	assert.Greater(t, time.Since(frozenAt), 25*time.Second)
	assert.NotContains(t, s.run("instances"), "web-6")
	silent.Thaw()
	p.await("#reporting", "^6 of 6 instances")
	ask[bool](silent, "/leave")
	s.instances = s.instances[:5]
	until(t, func(c assert.TestingT) bool {
		require.Empty(t, p.text("#silent"), "one that leaves is never silent")
		return assert.Regexp(c, "^5 of 5 instances", p.text("#reporting"))
	})

	checkControls(t, s, p)

	s.redis.Freeze()
	p.await("#top .stale-notice", "Stale data")
	s.redis.Restart()
	p.await("#status", "^Live")
	p.await("#reporting", "^5 of 5 instances")
}

// One instance makes nine calls in ten, and fast ones. A mean of the instances' medians would be slow.
func checkSums(t *testing.T, s *site, p page, url string) {
	s.instances[0].call("Search", 72, 0)
	for _, in := range s.instances[1:5] {
		in.call("Search", 2, 200*time.Millisecond)
	}
	p.await(".card .outcomes", `\b80 succe`)
	type circuit struct {
		Name    string
		RunTime []float64 // p50, p90 and p99, in milliseconds
	}
	var data struct{ Circuits []circuit }
	require.NoError(t, getJSON(url+"?data=", &data))
	search := data.Circuits[slices.IndexFunc(data.Circuits, func(c circuit) bool { return c.Name == "Search" })]
	assert.Less(t, search.RunTime[0], 20.0)
	assert.Greater(t, search.RunTime[2], 190.0)
}

func checkLocalBreakers(t *testing.T, s *site, p page, url string) {
	for _, in := range []*instance{s.instances[1], s.instances[3]} {
		until(t, func(t assert.TestingT) bool { return assert.Equal(t, "short_circuited", in.call("Pay", 21, -1)) })
	}
	p.await(".card header .state", `(?i)^open on 2 of 5\|`)
	p.await(".card:first-child .members a", `^web-[24]\|web-[24]$`)
	assert.Equal(t, "success", s.instances[0].call("Pay", 1, 0))

	var data any
	require.NoError(t, getJSON(url+"?data=&circuit=Pay", &data))
	assert.NotContains(t, fmt.Sprint(data), "example.com")
	reports := s.client.Keys(t.Context(), "*:instance:*").Val()
	require.NotEmpty(t, reports)
	for _, key := range reports {
		assert.NotContains(t, s.client.Get(t.Context(), key).Val(), "example.com")
	}
}

func checkGuards(t *testing.T, s *site, p page, url string) {
	p.Click(".card:first-child h2 button")
	p.await("#detail-name", "Pay")
	p.await("#detail header .state", "(?i)open on 2 of 5")
	assert.Empty(t, p.text("#detail [data-part=actions] button"))

	status := func(method, host string) int {
		request, err := http.NewRequestWithContext(t.Context(), method, url+"?circuit=Pay&action=force-open", nil)
		require.NoError(t, err)
		request.Host = host
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		return response.StatusCode
	}
	assert.Equal(t, http.StatusMethodNotAllowed, status(http.MethodPost, "localhost"))
	assert.Equal(t, http.StatusMisdirectedRequest, status(http.MethodGet, "rebound.example"))
	assert.NotContains(t, s.run("history"), "Pay")
}

func checkControls(t *testing.T, s *site, p page) {
	const confirm, result = "#detail [data-part=confirm]", "#detail [data-part=result]"
	p.Click(".card:first-child h2 button")
	p.Click("#detail [value=force-open]")
	browser.Eval[string](p.Tab, `document.querySelector("#detail [data-part=expiry]").value = "15m"`)
	p.Click(confirm)
	s.agree(values{forcePay: "true"})
	p.await(result, "Force open: done")
	p.await("#properties li", `forceOpen = true dee .* until`)

	// Another operator acts between this one's look and this one's click.
	p.Click("#detail [value=release]")
	s.run("set", forcePay, "true", "-author", "dee")
	p.Click(confirm)
	p.await(result, `was set to "true" by "dee"`)
	assert.Equal(t, "true\n", s.run("get", forcePay))

	p.Click("#detail [value=release]")
	p.Click(confirm)
	s.agree(values{})
	p.await(result, "Release: done")
	assert.Regexp(t, `dee .* set to true until .*\n.*\n.* dee .* unset \(was true, by dee\)\n$`, s.run("history", forcePay))
}
