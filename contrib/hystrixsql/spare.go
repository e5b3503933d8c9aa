package hystrixsql

import (
	"context"
	"database/sql/driver"
	"time"
)

const (
	maxSpares = 2           // as many as database/sql keeps idle by default
	spareLife = time.Minute // to connect and be taken
)

// spares are connections that are made outside any call, after connecting has run out of time in
// one. A driver may take longer than the timeout to pass over a host that is down. If every attempt
// were cut short, the pool would stay empty for as long as that host did.
type spares struct {
	base  driver.Connector
	ctx   context.Context
	close context.CancelFunc
	slots chan struct{}    // one for each spare, made or in the making
	ready chan driver.Conn // unbuffered, so that a spare's maker has it until it is taken
}

func newSpares(base driver.Connector) *spares {
	ctx, cancel := context.WithCancel(context.Background())
	return &spares{base: base, ctx: ctx, close: cancel, slots: make(chan struct{}, maxSpares), ready: make(chan driver.Conn)}
}

// add starts to make a spare, unless there are enough.
func (s *spares) add() {
	select {
	case s.slots <- struct{}{}:
	default:
		return
	}
	detach(startTask(nil, func() error {
		defer func() { <-s.slots }()
		ctx, cancel := context.WithTimeout(s.ctx, spareLife)
		defer cancel()
		return s.offer(ctx)
	}))
}

func (s *spares) offer(ctx context.Context) error {
	base, err := s.base.Connect(ctx)
	if err != nil {
		return err
	}
	select {
	case s.ready <- base:
		return nil
	case <-ctx.Done():
		return base.Close()
	}
}

// connect returns a spare that still works, or else a new connection.
func (s *spares) connect(ctx context.Context) (driver.Conn, error) {
	for {
		select {
		case base := <-s.ready:
			if ping(ctx, base) == nil {
				return base, nil
			}
			_ = base.Close()
		default:
			return s.base.Connect(ctx)
		}
	}
}
