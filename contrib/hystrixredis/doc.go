// Package hystrixredis protects the commands of a go-redis client, with one line:
//
//	client.AddHook(hystrixredis.NewHook(reg, "cache"))
//
// Each Redis command, pipeline or transaction is then one call of a Hystrix command, with
// its timeout, limit and circuit. What Redis says of a request, such as redis.Nil or
// WRONGTYPE, is an answer: it reaches the caller unchanged, and counts as good health.
package hystrixredis
