package quota_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixhttp"
	"github.com/rxhystrix/hystrix/contrib/hystrixredis/quota"
)

func startRedis() (_ *redis.Client, stop func()) {
	server, err := miniredis.Run()
	if err != nil {
		panic(err)
	}
	server.HSet("hystrix:{shop}:quota:maps", "since", "1 1") // used before, so Open is quick
	client := redis.NewClient(&redis.Options{Addr: server.Addr()})
	return client, func() { _ = client.Close(); server.Close() }
}

func geocode(_ context.Context, address string) (string, error) { return "near " + address, nil }

func Example() {
	ctx, reg := context.Background(), command.NewRegistry()
	client, stop := startRedis()
	defer stop()

	maps, err := quota.Open(ctx, client, quota.Config{Service: "shop", Name: "maps", PerSecond: 50})
	if err != nil {
		panic(err)
	}
	defer func() { _ = maps.Close() }()
	locate := hystrix.NewCommand(reg, "Locate", geocode).WithOperator(quota.Operator[string, string](maps))

	fmt.Println(locate.Execute(ctx, "the station"))
	// Output: near the station <nil>
}

// metered is a base transport that takes from a quota for each request, retries included.
type metered struct{ quota *quota.Quota }

func (m metered) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := m.quota.Take(req.Context()); err != nil {
		if req.Body != nil {
			_ = req.Body.Close() // as a RoundTripper must
		}
		return nil, err
	}
	return http.DefaultTransport.RoundTrip(req)
}

// An adapter's command is given a quota from beneath. For gRPC, chain an interceptor after the adapter's.
func ExampleQuota_Take() {
	client, stop := startRedis()
	defer stop()
	api := httptest.NewServer(http.NotFoundHandler())
	defer api.Close()
	maps, err := quota.Open(context.Background(), client, quota.Config{Service: "shop", Name: "maps", PerSecond: 50, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		panic(err)
	}
	reg := command.NewRegistry()
	web := &http.Client{Transport: hystrixhttp.NewTransport(reg, metered{maps})}

	_ = maps.Close()          // so that it refuses
	_, err = web.Get(api.URL) //nolint:bodyclose // there is none
	host := reg.Snapshot().Commands[0]
	fmt.Println(errors.Is(err, command.ErrRateLimited), host.Total.Outcomes[command.OutcomeRejected], host.Health.Errors)
	// Output: true 1 0
}
