// Package hystrixredis protects the commands of a go-redis client.
package hystrixredis
