package hystrixredis

import (
	"strings"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
)

// A pin is what is known of the one connection of a Tx or Conn.
type pin struct {
	inMulti atomic.Bool // a MULTI was sent by hand, and is still open
	broken  atomic.Bool // a call has failed since go-redis gave the connection up
}

// mustSend reports whether later commands depend on cmd, so that it can't be refused. A
// refusal would commit half of a transaction, or leave the connection's next user within
// one, or in another database.
func (p *pin) mustSend(cmd redis.Cmder) bool {
	switch name := cmd.Name(); name {
	case "multi", "exec", "discard", "reset":
		p.inMulti.Store(name == "multi")
		return true
	case "select", "auth", "hello":
		return true
	}
	return p.inMulti.Load()
}

// wasBroken reports whether err only repeats an earlier failure. go-redis never replaces
// the connection, and gives every later call this error without asking Redis.
func (p *pin) wasBroken(err error) bool {
	return err != nil && strings.HasPrefix(err.Error(), "redis: Conn is in a bad state") && p.broken.Swap(true)
}
