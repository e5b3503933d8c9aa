package hystrixhttp_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"strings"
	"time"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/request"
	"github.com/rxhystrix/hystrix/contrib/hystrixhttp"
	"github.com/rxhystrix/hystrix/observable"
)

// newRegistry allows a minute for each call, so that no example depends on a quick machine.
func newRegistry() *command.Registry {
	reg := command.NewRegistry()
	_ = reg.Set("hystrix.command.default.execution.isolation.thread.timeoutInMilliseconds", "60000")
	return reg
}

func show(client *http.Client, url string) {
	resp, err := client.Get(url)
	if err != nil {
		fmt.Println(err)
		return
	}
	defer func() { _ = resp.Body.Close() }()
	body, _ := io.ReadAll(resp.Body)
	fmt.Println(resp.StatusCode, string(body))
}

func ExampleNewTransport() {
	server := httptest.NewServer(answer(http.StatusOK, "hello"))
	defer server.Close()
	reg := newRegistry()

	client := &http.Client{Transport: hystrixhttp.NewTransport(reg, http.DefaultTransport)}
	defer client.CloseIdleConnections()

	show(client, server.URL)
	fmt.Println(reg.Breaker(server.Listener.Addr().String()).State())
	// Output:
	// 200 hello
	// closed
}

func ExampleOptions() {
	server := httptest.NewServer(inTurn(answer(503, "busy"), answer(200, "hello")))
	defer server.Close()
	reg := newRegistry()

	transport := hystrixhttp.NewTransport(reg, nil,
		hystrixhttp.Options(command.Timeout(30*time.Second), command.Retries(2)))

	show(&http.Client{Transport: transport}, server.URL)
	// Output: 200 hello
}

func ExampleFallback() {
	server := httptest.NewServer(answer(503, "busy"))
	defer server.Close()
	reg := newRegistry()

	transport := hystrixhttp.NewTransport(reg, nil,
		hystrixhttp.Fallback(func(req *http.Request, _ error) (*http.Response, error) {
			if req.URL.Path != "/picks" {
				return nil, errors.New("no fallback for this path")
			}
			return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("[]"))}, nil
		}))

	show(&http.Client{Transport: transport}, server.URL+"/picks")
	show(&http.Client{Transport: transport}, server.URL+"/basket")
	// Output:
	// 200 []
	// 503 busy
}

func ExampleName() {
	server := httptest.NewServer(answer(200, "done"))
	defer server.Close()
	reg := newRegistry()

	transport := hystrixhttp.NewTransport(reg, nil, hystrixhttp.Name(func(req *http.Request) string {
		if strings.HasPrefix(req.URL.Path, "/reports/") {
			return "reports"
		}
		return "shop"
	}))

	show(&http.Client{Transport: transport}, server.URL+"/reports/2026")
	show(&http.Client{Transport: transport}, server.URL+"/basket")
	fmt.Println(reg.Commands())
	// Output:
	// 200 done
	// 200 done
	// [reports shop]
}

// offline answers every request itself.
var offline = roundTripper(func(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("done"))}, nil
})

func ExampleOptionsFor() {
	reg := newRegistry()
	transport := hystrixhttp.NewTransport(reg, offline, hystrixhttp.OptionsFor(func(host string) []command.Option {
		if host == "fragile.test" {
			return []command.Option{command.MaxConcurrent(5)}
		}
		return nil
	}))

	for _, host := range []string{"fragile.test", "sturdy.test"} {
		show(&http.Client{Transport: transport}, "http://"+host)
		if pool := reg.Pool(host).Stats(); pool.Adaptive {
			fmt.Println(host, "takes as many as it can")
		} else {
			fmt.Println(host, "takes", pool.Limit, "at once")
		}
	}
	// Output:
	// 200 done
	// fragile.test takes 5 at once
	// 200 done
	// sturdy.test takes as many as it can
}

func ExampleMaxCommands() {
	reg := newRegistry()
	client := &http.Client{Transport: hystrixhttp.NewTransport(reg, offline, hystrixhttp.MaxCommands(1))}

	show(client, "http://first.test")
	show(client, "http://second.test")
	fmt.Printf("%q\n", reg.Commands())
	// Output:
	// 200 done
	// 200 done
	// ["second.test"]
}

func ExampleEvictAfter() {
	reg := newRegistry()
	client := &http.Client{Transport: hystrixhttp.NewTransport(reg, offline, hystrixhttp.EvictAfter(time.Millisecond))}

	show(client, "http://once.test")
	for len(reg.Commands()) > 0 {
		time.Sleep(time.Millisecond)
	}
	fmt.Println(reg.Breaker("once.test") == nil)
	// Output:
	// 200 done
	// true
}

// startInstances starts servers that answer with their names.
func startInstances(names ...string) (addresses []string, stop func()) {
	var servers []*httptest.Server
	for _, name := range names {
		server := httptest.NewServer(answer(http.StatusOK, name))
		servers, addresses = append(servers, server), append(addresses, server.Listener.Addr().String())
	}
	return addresses, func() {
		for _, server := range servers {
			server.Close()
		}
	}
}

func ExampleNewBalancer() {
	addresses, stop := startInstances("A", "B")
	defer stop()
	ctx, reg := context.Background(), newRegistry()

	balancer := hystrixhttp.NewBalancer(ctx, reg, "hello-service", hystrixhttp.Fixed(addresses...))
	client := &http.Client{Transport: hystrixhttp.NewTransport(reg, nil, hystrixhttp.Balance(balancer))}

	for range 4 {
		show(client, "http://hello-service/hello")
	}
	fmt.Println(len(balancer.Instances()), "instances")
	// Unordered output:
	// 200 A
	// 200 B
	// 200 A
	// 200 B
	// 2 instances
}

func ExampleLeastLoaded() {
	addresses, stop := startInstances("A", "B")
	defer stop()
	ctx, reg := context.Background(), newRegistry()
	balancer := hystrixhttp.NewBalancer(ctx, reg, "films", hystrixhttp.Fixed(addresses...), hystrixhttp.LeastLoaded())
	client := &http.Client{Transport: hystrixhttp.NewTransport(reg, nil, hystrixhttp.Balance(balancer))}

	download, err := client.Get("http://films/long") // keeps its instance busy until it is closed
	if err != nil {
		panic(err)
	}
	defer func() { _ = download.Body.Close() }()
	for range 3 {
		if short, err := client.Get("http://films/short"); err == nil {
			_ = short.Body.Close()
		}
	}
	for _, c := range reg.Snapshot().Commands {
		if c.Name != "films" {
			fmt.Println(c.Running, "running,", c.Total.Calls, "finished")
		}
	}
	// Unordered output:
	// 1 running, 0 finished
	// 0 running, 3 finished
}

func ExampleInstanceOptions() {
	addresses, stop := startInstances("A")
	defer stop()
	failing := httptest.NewServer(answer(500, "broken"))
	defer failing.Close()
	ctx, reg := context.Background(), newRegistry()

	instances := hystrixhttp.Fixed(failing.Listener.Addr().String(), addresses[0])
	balancer := hystrixhttp.NewBalancer(ctx, reg, "films", instances,
		hystrixhttp.InstanceOptions(command.ConsecutiveFailures(1), command.SleepWindow(time.Hour)))
	client := &http.Client{Transport: hystrixhttp.NewTransport(reg, nil, hystrixhttp.Balance(balancer))}

	for range 3 {
		show(client, "http://films/")
	}
	// Unordered output:
	// 500 broken
	// 200 A
	// 200 A
}

func ExampleFixed() {
	fmt.Println(hystrixhttp.Fixed("10.0.0.7:8080", "10.0.0.8:8080").Single(context.Background()))
	// Output: [10.0.0.7:8080 10.0.0.8:8080] <nil>
}

func ExampleDNS() {
	records := resolver(func(context.Context) ([]netip.Addr, error) {
		return []netip.Addr{netip.MustParseAddr("10.0.0.8"), netip.MustParseAddr("10.0.0.7")}, nil
	})

	lists := hystrixhttp.DNS("films.test", 8080, hystrixhttp.Refresh(10*time.Second), hystrixhttp.Resolver(records))

	fmt.Println(lists.Take(1).Single(context.Background()))
	// Output: [10.0.0.7:8080 10.0.0.8:8080] <nil>
}

type Film struct {
	Title string
	Year  int
}

func startFilms() *httptest.Server {
	mux := http.NewServeMux()
	mux.Handle("GET /films/7", answer(200, `{"Title": "Alien", "Year": 1979}`))
	mux.Handle("GET /films", answer(200, "{\"Title\": \"Brazil\"}\n{\"Title\": \"Heat\"}\n"))
	mux.HandleFunc("POST /shops/leeds/films", echo)
	return httptest.NewServer(mux)
}

func ExampleJSON() {
	server := startFilms()
	defer server.Close()
	ctx, reg := context.Background(), newRegistry()

	films := hystrixhttp.Service{URL: server.URL}
	getFilm := hystrixhttp.JSON[int, Film](reg, "GetFilm", films, "GET /films/{id}", command.Retries(1))
	film, err := getFilm.Execute(ctx, 7)

	fmt.Println(film, err)
	// Output: {Alien 1979} <nil>
}

func ExampleJSON_body() {
	server := startFilms()
	defer server.Close()
	ctx, reg, films := context.Background(), newRegistry(), hystrixhttp.Service{URL: server.URL}

	type Delivery struct {
		Shop, Key string
		Film      Film
	}
	stock := hystrixhttp.JSON[Delivery, Film](reg, "Stock", films, "POST /shops/{Shop}/films Idempotency-Key:{Key} {Film}")

	fmt.Println(stock.Execute(ctx, Delivery{"leeds", "d-1", Film{"Heat", 1995}}))
	// Output: {Heat 1995} <nil>
}

func ExampleStatusError() {
	server := startFilms()
	defer server.Close()
	getFilm := hystrixhttp.JSON[int, Film](newRegistry(), "GetFilm", hystrixhttp.Service{URL: server.URL}, "GET /films/{id}")

	_, err := getFilm.Execute(context.Background(), 8)
	if status, ok := errors.AsType[*hystrixhttp.StatusError](err); ok {
		fmt.Println(status.Code, command.IsBadRequest(err), status.RetryAfter())
	}
	// Output: 404 true 0s
}

func ExampleNDJSON() {
	server := startFilms()
	defer server.Close()
	ctx, reg, films := context.Background(), newRegistry(), hystrixhttp.Service{URL: server.URL}

	byGenre := hystrixhttp.NDJSON[string, Film](reg, "ByGenre", films, "GET /films?genre={genre}").
		WithFallback(func(string, error) observable.Observable[Film] { return observable.Just(Film{Title: "Jaws"}) })
	for film, err := range byGenre.ToObservable("drama").Values(ctx) {
		fmt.Println(film.Title, err)
	}
	// Output:
	// Brazil <nil>
	// Heat <nil>
}

// newShop returns a handler that asks for the same user twice.
func newShop() http.Handler {
	user := hystrix.NewCommand(newRegistry(), "GetUser", func(_ context.Context, id string) (string, error) { return id, nil }).
		WithCacheKey(func(id string) string { return id })
	mux := http.NewServeMux()
	mux.HandleFunc("GET /users/{id}", func(w http.ResponseWriter, r *http.Request) {
		_, _ = user.Execute(r.Context(), r.PathValue("id"))
		_, _ = user.Execute(r.Context(), r.PathValue("id"))
		for _, call := range request.LogOf(r.Context()).Calls {
			_, _ = fmt.Fprintln(w, call.Command, "ran:", call.Ran)
		}
	})
	return mux
}

func ExampleMiddleware() {
	handler := hystrixhttp.Middleware(newShop())

	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/users/ada", nil))
	fmt.Print(response.Body)
	// Output:
	// GetUser ran: true
	// GetUser ran: false
}

func ExampleLogTo() {
	untimed := func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey || a.Key == "commands" {
			return slog.Attr{}
		}
		return a
	}
	mux, logger := newShop(), slog.New(slog.NewTextHandler(os.Stdout, &slog.HandlerOptions{ReplaceAttr: untimed}))

	handler := hystrixhttp.Middleware(mux, hystrixhttp.LogTo(logger))

	handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/users/ada", nil))
	// Output: level=INFO msg="hystrix: request" method=GET pattern="GET /users/{id}"
}

func ExampleShed() {
	mux, reg := newShop(), command.NewRegistry()

	handler := hystrixhttp.Middleware(mux,
		hystrixhttp.Shed(reg, "shop"),
		hystrixhttp.Exempt(func(r *http.Request) bool { return r.URL.Path == "/poll" }),
		hystrixhttp.Prioritize(func(r *http.Request) command.Priority {
			if r.URL.Path == "/checkout" {
				return command.High
			}
			return command.Normal
		}))

	for _, path := range []string{"/users/ada", "/checkout", "/poll", "/healthz"} {
		handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, path, nil))
	}
	shop := reg.Snapshot().Commands[0]
	fmt.Println(shop.Name, "admitted", shop.Total.Outcomes[command.OutcomeSuccess])
	// Output: shop admitted 2
}
