package hystrixredis_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixredis"
)

func TestReportsQuoteNoKeyOrValue(t *testing.T) {
	const secret = "s3cret"
	r, ctx := newRig(t, hystrixredis.Fallback(func(_ context.Context, _ redis.Cmder, cause error) error { return cause })), t.Context()
	var reported []string
	r.reg.Use(func(ctx context.Context, _ command.Call) (context.Context, func(command.Report)) {
		return ctx, func(report command.Report) { reported = append(reported, fmt.Sprint(report.Err)) }
	})
	require.NoError(t, r.server.Set("k", secret))
	assert.ErrorContains(t, r.Do(ctx, "nonsense", secret).Err(), secret)
	assert.ErrorContains(t, r.Process(ctx, redis.NewIntCmd(ctx, "get", "k")), secret)
	assert.ErrorContains(t, r.Eval(ctx, `return redis.error_reply("OOM at " .. ARGV[1])`, nil, secret).Err(), secret)
	assert.ErrorContains(t, r.Eval(ctx, `return {err = "S3CRET is no user"}`, nil).Err(), "S3CRET")
	require.Len(t, reported, 4)
	assert.NotRegexp(t, "(?i)"+secret, fmt.Sprint(reported))
	assert.Contains(t, reported[2], "OOM")
}

func TestAClientThatIsShutOutFails(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	r.server.RequireAuth("right")
	assert.ErrorContains(t, r.Get(ctx, "k").Err(), "NOAUTH")
	assert.ErrorContains(t, r.newClient(&redis.Options{Password: "wrong"}).Get(ctx, "k").Err(), "WRONGPASS")
	assert.Equal(t, 2, r.command().Health.Errors)

	conn := r.newClient(&redis.Options{Password: "right"}).Conn()
	defer func() { _ = conn.Close() }()
	assert.ErrorContains(t, conn.Auth(ctx, "a guess").Err(), "WRONGPASS")
	assert.Equal(t, 2, r.command().Health.Errors, "that was the request's fault")
}

func TestSentinelsThatNameNoMasterAreAFailure(t *testing.T) {
	r := newRig(t) // its server knows no SENTINEL command
	client := hooked(r, redis.NewFailoverClient(&redis.FailoverOptions{MasterName: "main", SentinelAddrs: []string{r.server.Addr()}, MaxRetries: -1, DialerRetries: 1}))
	assert.ErrorContains(t, client.Get(t.Context(), "k").Err(), "sentinels")
	assert.Equal(t, 1, r.command().Health.Errors)
}
