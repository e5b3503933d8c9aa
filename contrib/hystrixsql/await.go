package hystrixsql

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/rxhystrix/hystrix/command"
)

// grace is how long a driver has to return once its context has ended. One that does may keep
// its connection, which for SQLite can be the whole database.
const grace = 50 * time.Millisecond

// A task is a use of the driver on another goroutine, so that its caller can leave.
type task struct {
	done     chan struct{}
	err      error
	panicked any
}

// startTask runs do once after, which may be nil, is done.
func startTask(after *task, do func() error) *task {
	t := &task{done: make(chan struct{}), err: errGivenUp} // which stands after runtime.Goexit
	go func() {
		defer close(t.done)
		defer func() { t.panicked = recover() }()
		if after != nil {
			<-after.done
			after.logPanic()
		}
		t.err = do()
	}()
	return t
}

// logPanic is for a task that has no caller. The value is left out, since it may quote a query.
func (t *task) logPanic() {
	if t.panicked != nil {
		slog.Error("hystrixsql: the driver panicked after its caller had left", "type", fmt.Sprintf("%T", t.panicked))
	}
}

// detach leaves t to itself, but for logging its panic.
func detach(t *task) { startTask(t, func() error { return nil }) }

func (t *task) endsWithin(d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-t.done:
		return true
	case <-timer.C:
		return false
	}
}

// await runs a step until it returns, or until its context has ended and its grace is over.
func (o *operation) await(s step) error {
	returned := false
	defer func() {
		if returned {
			return
		}
		// A panic goes on to the caller, and must not take the slot along. It may be
		// a Valuer's, which pgx calls itself, and it says nothing of the database.
		o.conn.spoiled = true
		if o.owner {
			o.call.end(command.BadRequest(errPanicked))
		}
	}()
	var err error
	if s.inline {
		err = s.do(o.ctx)
	} else {
		// Closing isn't cut short by the caller's context, nor by a timeout that came before it.
		wasOver := s.kind == closing && o.isOver()
		t := startTask(nil, func() error { return s.do(o.ctx) })
		select {
		case <-t.done:
		case <-o.ctx.Done():
			o.conn.outwait(t, wasOver || s.kind == closing && !o.call.hasTimedOut())
		}
		err = o.conn.resultOf(t)
	}
	returned = true
	return err
}

// outwait waits for t for the grace, or with patient for the whole timeout, and then abandons the connection to it.
func (c *conn) outwait(t *task, patient bool) {
	if !t.endsWithin(grace) && (!patient || !t.endsWithin(c.connector.timeout(c.key)-grace)) {
		c.abandoned = t
	}
}

func (c *conn) resultOf(t *task) error {
	if c.abandoned != nil {
		return errGivenUp
	}
	if t.panicked != nil {
		panic(t.panicked)
	}
	return t.err
}

// tidy runs do outside any call, and waits for it no longer than the timeout. On an abandoned
// connection do takes its turn after the driver has returned, and nobody waits.
func (c *conn) tidy(do func() error) error {
	if c.abandoned != nil {
		c.abandoned = startTask(c.abandoned, do)
		return nil
	}
	t := startTask(nil, do)
	c.outwait(t, true)
	return c.resultOf(t)
}

// discardLate has do close something that an abandoned task has, or is yet to make. Without such a task it does nothing.
func (c *conn) discardLate(do func() error) {
	if c.abandoned != nil {
		_ = c.tidy(do)
	}
}
