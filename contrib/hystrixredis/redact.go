package hystrixredis

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"

	"github.com/redis/go-redis/v9"
)

// redacted stands for an error in the command's reports, which reach hooks and logs. Redis's
// errors quote arguments, and go-redis's quote replies. The caller gets the error itself.
type redacted struct{ err error }

func (r redacted) Unwrap() error { return r.err }

// Error has only addresses, types and fixed words.
func (r redacted) Error() string {
	if e, ok := errors.AsType[*net.OpError](r.err); ok {
		return e.Error()
	}
	if slices.Contains([]error{redis.Nil, redis.TxFailedErr, redis.ErrPoolTimeout, redis.ErrPoolExhausted, redis.ErrClosed, io.EOF}, r.err) {
		return r.err.Error()
	}
	if words := cmp.Or(outage(r.err), unfitReply(r.err)); words != "" {
		return "redis: " + words + "..."
	}
	if isReply(r.err) {
		return "Redis replied with an error"
	}
	return fmt.Sprintf("an error of type %T", r.err)
}

func redact(err error) error {
	if err == nil {
		return nil
	}
	return redacted{err}
}
