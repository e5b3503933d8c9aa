package main

import (
	"errors"
	"net/url"
	"strings"

	"github.com/redis/go-redis/v9"
)

// The errors of package url and of go-redis quote the URL or parts of it, so they are never shown.
var errBadURL = errors.New("the Redis URL is not valid: see hystrixfleet -h, and percent-encode any of / ? # @ % in a password")

// connect makes a client whose reads end with their context. It dials when it is first used.
func connect(address string, cluster bool) (redis.UniversalClient, error) {
	u, err := url.Parse(address)
	if err != nil || !isUnambiguous(u) {
		return nil, errBadURL
	}
	switch {
	case cluster:
		if o, err := redis.ParseClusterURL(address); err == nil {
			o.ContextTimeoutEnabled = true
			return redis.NewClusterClient(o), nil
		}
	case u.Query().Has("master_name"):
		if o, err := redis.ParseFailoverURL(address); err == nil {
			o.ContextTimeoutEnabled = true
			return redis.NewFailoverClient(o), nil
		}
	default:
		if o, err := redis.ParseURL(address); err == nil {
			o.ContextTimeoutEnabled = true
			return redis.NewClient(o), nil
		}
	}
	return nil, errBadURL
}

// isUnambiguous is false if a part of a password may have been taken for the address, which
// errors name. It is also false without a host, where go-redis would try localhost.
func isUnambiguous(u *url.URL) bool {
	if strings.Contains(u.RawQuery+u.Fragment, "@") {
		return false
	}
	return u.Scheme == "unix" || u.Hostname() != "" && !strings.Contains(u.Path, "@")
}
