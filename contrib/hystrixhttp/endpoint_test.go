package hystrixhttp_test

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixhttp"
	"github.com/rxhystrix/hystrix/observable"
)

type none = struct{}

func (w *world) service(url string) hystrixhttp.Service {
	return hystrixhttp.Service{URL: url, Client: &http.Client{Transport: w.base}}
}

// sent returns the request that an endpoint makes of in, as one line.
func sent[In any](t *testing.T, pattern string, in In) (line string, err error) {
	s := hystrixhttp.Service{URL: "http://a/v1/", Header: http.Header{"Tag": {"fixed"}}}
	s.Client = &http.Client{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
		line = fmt.Sprint(r.Method, " ", r.URL.RequestURI(), " ", r.Header["Tag"])
		if r.Body != nil {
			body, _ := io.ReadAll(r.Body)
			line += " " + r.Header.Get("Content-Type") + " " + string(body)
		}
		return &http.Response{StatusCode: http.StatusNoContent}, nil
	})}
	_, err = hystrixhttp.JSON[In, none](command.NewRegistry(), "E", s, pattern, command.Timeout(command.Forever)).Execute(t.Context(), in)
	return line, err
}

func assertSends[In any](t *testing.T, pattern string, in In, want string) {
	t.Helper()
	line, err := sent(t, pattern, in)
	assert.NoError(t, err)
	assert.Equal(t, want, line)
}

func assertRefuses[In any](t *testing.T, pattern string, in In) {
	t.Helper()
	line, err := sent(t, pattern, in)
	assert.True(t, command.IsBadRequest(err), "%v: %v", in, err)
	assert.Empty(t, line)
}

type paging struct{ Page *int }

type search struct {
	*paging
	Shop  string
	Tags  []string
	From  netip.Addr
	Wait  time.Duration
	Score float32
	Item  map[string]bool
}

func TestInputBecomesARequest(t *testing.T) {
	assertSends(t, "GET /", none{}, "GET /v1/ [fixed]")
	assertSends(t, "GET /users/{id}.json", 42, "GET /v1/users/42.json [fixed]")
	assertSends(t, "GET /café/{name}/a%2Fb:c", "a/b?c#d;e %2F", "GET /v1/caf%C3%A9/a%2Fb%3Fc%23d%3Be%20%252F/a%2Fb:c [fixed]")
	assertSends(t, "GET /?id={ids}", []uint8{1, 2}, "GET /v1/?id=1&id=2 [fixed]")
	assertSends(t, "GET /{shop}?all&page={Page}&tag={Tags}&x=1", search{Shop: "s", Tags: []string{"a&b=c", ""}}, "GET /v1/s?all&tag=a%26b%3Dc&tag=&x=1 [fixed]")
	assertSends(t, "GET /{From}/{Wait}/{Score}?page={page} tag:{Tags}",
		&search{paging: &paging{new(0)}, From: netip.IPv6Loopback(), Wait: time.Microsecond, Score: 0.1, Tags: []string{"x", "y"}},
		"GET /v1/::1/1000/0.1?page=0 [x y]")

	assertSends(t, "POST /flush", none{}, "POST /v1/flush [fixed]")
	assertSends(t, "POST /like/{id}", true, "POST /v1/like/true [fixed]")
	assertSends(t, "POST /sum", []int{1, 2}, "POST /v1/sum [fixed] application/json [1,2]")
	assertSends(t, "PUT /users/{ID}", struct{ ID int }{7}, `PUT /v1/users/7 [fixed] application/json {"ID":7}`)
	assertSends(t, "DELETE /{Shop} {Item}", search{Shop: "s", Item: map[string]bool{"a": true}}, `DELETE /v1/s [fixed] application/json {"a":true}`)
}

func TestInputThatCannotBeSentIsABadRequest(t *testing.T) {
	for _, name := range []string{"", ".", "..", "/", "../admin", `a\..\b`, "a/."} {
		assertRefuses(t, "GET /users/{name}/films", name)
	}
	assertRefuses(t, "GET /{Shop}", (*search)(nil))
	assertRefuses(t, "GET /{Page}", search{})
	assertRefuses(t, "GET / Tag:{tag}", "a\r\nInjected: 1")
	assertRefuses(t, "POST /", math.NaN())
	assertRefuses(t, "GET /{when}", time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC))
}

func TestInvalidEndpointPanicsAndSaysWhy(t *testing.T) {
	complaint := func(define func()) (text string) {
		defer func() { text = fmt.Sprint(recover()) }()
		define()
		return ""
	}
	reg, good := command.NewRegistry(), hystrixhttp.Service{URL: "http://a"}
	for pattern, want := range map[string]string{
		"": "a method and a path", "/users": "a method and a path", "get /": "a method and a path",
		"GET users": "a method and a path", "GET /#top": "no fragment",
		"GET /{nope}": "names no exported field", "GET /{paging}": "names no exported field",
		"GET /{Tags}": "can't be written", "GET /?a={Item}": "can't be written",
		"GET /{Shop": "neither", "GET /%{Shop}": "neither", "GET /{rest...}": "neither",
		"GET /?{Shop}": "key={placeholder}", "POST / {Shop} {Item}": "the body's one", "POST / body": "Header-Name",
	} {
		assert.Contains(t, complaint(func() { hystrixhttp.JSON[search, none](reg, "E", good, pattern) }), want, pattern)
	}
	assert.Contains(t, complaint(func() { hystrixhttp.JSON[int, none](reg, "E", good, "GET /{a}/{b}") }), "use a struct")
	other := hystrixhttp.NewBalancer(t.Context(), reg, "b", observable.Empty[[]string]())
	for _, s := range []hystrixhttp.Service{{}, {URL: "a/b"}, {URL: "http://a?key=1"}, {URL: "http://a", MaxResponseBytes: -1}, {URL: "http://a", Balancer: other}} {
		assert.Contains(t, complaint(func() { hystrixhttp.NDJSON[none, none](reg, "E", s, "GET /") }), "Service.", s)
	}
}

func TestStatusDecidesAnEndpointsOutcome(t *testing.T) {
	inEachWorld(t, func(w *world) {
		for status, outcome := range map[int]string{304: "bad_request", 400: "bad_request", 404: "bad_request", 429: "failure", 500: "failure"} {
			host := fmt.Sprint("h", status)
			w.serve(host, answer(status, strings.Repeat("secret", 1000)))
			_, err := hystrixhttp.JSON[string, int](w.reg, host, w.service("http://"+host), "GET /{id}").Execute(w.Context(), "secret")
			var got *hystrixhttp.StatusError
			require.ErrorAs(w, err, &got)
			assert.Equal(w, status, got.Code)
			assert.True(w, len(got.Body) == 4096 || status == 304)
			assert.NotContains(w, err.Error(), "secret")
			assert.Equal(w, counts{outcome: 1}, w.outcomes(host))
		}
		_, err := hystrixhttp.JSON[string, int](w.reg, "E", w.service("http://nobody"), "GET /{id}").Execute(w.Context(), "secret")
		require.Error(w, err)
		assert.NotContains(w, err.Error(), "secret")
		assert.True(w, w.reg.Pool("E").Stats().Adaptive)
		require.NoError(w, w.reg.Update("E", command.MaxQueue(5)))
		assert.Equal(w, 1000, w.reg.Pool("E").Stats().Limit)
	})
}

func TestResponseIsDecodedWholeOrNotAtAll(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("a", inTurn(answer(201, " [1, 2]\n"), answer(204, ""), answer(200, ""), answer(200, "[1] [2]"), answer(200, `[1, "x"]`), stall(200, "[1]"), answer(200, "OK")))
		get := hystrixhttp.JSON[none, []int](w.reg, "E", w.service("http://a"), "GET /")
		for _, want := range [][]int{{1, 2}, nil} {
			got, err := get.Execute(w.Context(), none{})
			require.NoError(w, err)
			assert.Equal(w, want, got)
		}
		for _, want := range []string{"unexpected end", "after top-level value", "cannot unmarshal", "timed out"} {
			got, err := get.Execute(w.Context(), none{})
			assert.ErrorContains(w, err, want)
			assert.Nil(w, got)
		}
		_, err := hystrixhttp.JSON[none, none](w.reg, "E", w.service("http://a"), "GET /").Execute(w.Context(), none{})
		assert.NoError(w, err)
	})
}

func TestResponseSizeIsLimited(t *testing.T) {
	inEachWorld(t, func(w *world) {
		text := func(size int) string { return `"` + strings.Repeat("x", size-2) + `"` }
		w.serve("a", inTurn(answer(200, text(1000)), answer(200, text(1001)), stall(200, text(1001)), func(rw http.ResponseWriter, _ *http.Request) {
			rw.Header().Set("Content-Encoding", "gzip")
			packed := gzip.NewWriter(rw)
			_, _ = io.WriteString(packed, text(100_000))
			_ = packed.Close()
		}, stall(200, strings.Repeat(text(1000)+"\r\n", 10)+text(5000))))
		s := w.service("http://a")
		s.MaxResponseBytes = 1000
		for i := range 4 {
			_, err := hystrixhttp.JSON[none, string](w.reg, "E", s, "GET /").Execute(w.Context(), none{})
			if assert.Equal(w, i > 0, err != nil); i > 0 {
				assert.ErrorIs(w, err, hystrixhttp.ErrTooLarge)
				assert.ErrorContains(w, err, "over 1000 bytes (raise Service.MaxResponseBytes)")
			}
		}
		lines, err := hystrixhttp.NDJSON[none, string](w.reg, "E", s, "GET /").ToObservable(none{}).ToSlice(w.Context())
		assert.Len(w, lines, 10)
		assert.ErrorIs(w, err, hystrixhttp.ErrTooLarge)
	})
}

func TestEndpointRepeatsOnlyWhatIsSafe(t *testing.T) {
	inEachWorld(t, func(w *world) {
		hits := w.serve("a", answer(503, ""))
		for pattern, want := range map[string]int{"PUT /": 3, "POST /": 1, "POST / Idempotency-Key:{key}": 3} {
			_, err := hystrixhttp.JSON[string, none](w.reg, pattern, w.service("http://a"), pattern, command.Retries(2)).Execute(w.Context(), "k")
			require.Error(w, err)
			assert.EqualValues(w, want, hits.Swap(0), pattern)
		}
	})
}

func TestPostThatWasRedirectedToADeadHostIsNotSentAgain(t *testing.T) {
	inEachWorld(t, func(w *world) {
		hits := w.serve("a", http.RedirectHandler("http://nobody/receipt", http.StatusSeeOther).ServeHTTP)
		_, err := hystrixhttp.JSON[int, none](w.reg, "E", w.service("http://a"), "POST /", command.Retries(2)).Execute(w.Context(), 1)
		require.Error(w, err)
		assert.EqualValues(w, 1, hits.Load())

		hits = w.serve("loop", http.RedirectHandler("/", http.StatusFound).ServeHTTP)
		_, err = hystrixhttp.JSON[int, none](w.reg, "Loop", w.service("http://loop"), "GET /").Execute(w.Context(), 1)
		assert.ErrorContains(w, err, "10 redirects")
		assert.EqualValues(w, 10, hits.Load())
	})
}

func TestEndpointsAttemptsMoveAcrossInstances(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("failing", answer(500, ""))
		w.serve("hung", hang)
		w.serve("up", echo)
		s := w.service("http://service")
		s.Balancer = w.balancer(hystrixhttp.Fixed("dead", "failing", "hung", "up"))
		got, err := hystrixhttp.JSON[int, int](w.reg, "E", s, "PUT /", command.Retries(1), command.HedgeAfter(100*time.Millisecond)).Execute(w.Context(), 7)
		require.NoError(w, err)
		assert.Equal(w, 7, got)
		synctest.Wait()
		for instance, outcome := range map[string]string{"dead": "failure", "failing": "failure", "hung": "timeout", "up": "success"} {
			assert.Equal(w, counts{outcome: 1}, w.outcomes("service/"+instance), instance)
		}
	})
}

func TestLinesArriveAsTheyAreSent(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("a", func(rw http.ResponseWriter, r *http.Request) {
			assert.Equal(w, "application/x-ndjson", r.Header.Get("Accept"))
			for _, piece := range []string{"1\n2", "3\r\n\n  \n", "4"} {
				flush(rw, piece)
				time.Sleep(20 * time.Second)
			}
		})
		start, arrivals := time.Now(), map[int]time.Duration{}
		err := hystrixhttp.NDJSON[none, int](w.reg, "E", w.service("http://a"), "GET /").ToObservable(none{}).Run(w.Context(), func(n int) bool {
			arrivals[n] = time.Since(start)
			return true
		})
		require.NoError(w, err)
		assert.Equal(w, map[int]time.Duration{1: 0, 23: 20 * time.Second, 4: time.Minute}, arrivals)
	})
}

func TestStreamThatBreaksOffGoesOnWithItsFallback(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("a", inTurn(answer(200, "1\nnonsense\n3\n"), stall(200, "1\n2"), func(rw http.ResponseWriter, _ *http.Request) {
			flush(rw, "1\n2") // the start of a longer number
			time.Sleep(time.Millisecond)
			panic(http.ErrAbortHandler)
		}))
		s := w.service("http://service")
		s.Balancer = w.balancer(hystrixhttp.Fixed("a"))
		for _, want := range []string{"line 2", "timed out after 1m0s", "line 2"} {
			got, err := hystrixhttp.NDJSON[none, int](w.reg, "E", s, "GET /").WithFallback(func(_ none, cause error) observable.Observable[int] {
				assert.ErrorContains(w, cause, want)
				return observable.Just(8, 9)
			}).ToObservable(none{}).ToSlice(w.Context())
			require.NoError(w, err)
			assert.Equal(w, []int{1, 8, 9}, got)
		}
		assert.Equal(w, counts{"failure": 2, "timeout": 1}, w.outcomes("service/a"))
	})
}

func TestHavingEnoughLinesIsASuccessAndLeavingIsNot(t *testing.T) {
	inEachWorld(t, func(w *world) {
		w.serve("a", stall(200, "1\n"))
		s := w.service("http://service")
		s.Balancer = w.balancer(hystrixhttp.Fixed("a"))
		lines := hystrixhttp.NDJSON[none, int](w.reg, "E", s, "GET /").ToObservable(none{})
		for _, enough := range []observable.Observable[int]{lines.Take(1), observable.TakeUntil(lines, observable.Timer(time.Second))} {
			got, err := enough.ToSlice(w.Context())
			require.NoError(w, err)
			assert.Equal(w, []int{1}, got)
		}
		ctx, cancel := context.WithTimeout(w.Context(), time.Second)
		defer cancel()
		_, err := lines.ToSlice(ctx)
		require.ErrorIs(w, err, context.DeadlineExceeded)
		synctest.Wait()
		assert.Equal(w, counts{"success": 2, "cancelled": 1}, w.outcomes("E"))
		assert.Equal(w, counts{"success": 2, "cancelled": 1}, w.outcomes("service/a"))
	})
}
