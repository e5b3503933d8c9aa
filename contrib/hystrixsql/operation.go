package hystrixsql

import (
	"context"
	"database/sql/driver"
	"errors"

	"github.com/rxhystrix/hystrix/command"
)

// A step is one use of the driver that may wait on the database.
type step struct {
	kind   kind
	inline bool // the caller waits for the driver, however long that takes
	do     func(context.Context) error
}

type kind uint8

const (
	connecting kind = iota
	preparing       // resets or prepares, and a statement may follow
	asking          // pings or begins, which changes nothing
	executing       // sends a statement
	reading         // waits for more of a statement's result
	closing         // closes rows, commits or rolls back, even if the call is over
)

// An operation is the part that one of database/sql's requests has in a call. In a transaction
// many share the call, and otherwise the operation owns it.
type operation struct {
	conn    *conn
	call    *call
	owner   bool
	caller  context.Context
	ctx     context.Context // for the driver: it ends with the caller's and the call's
	cancel  func()
	verdict error // of the first step that went wrong
}

// run takes an operation's only step.
func (c *conn) run(ctx context.Context, s step) error {
	o, err := c.start(ctx, s)
	if err == nil {
		o.finish(s.kind == connecting || s.kind == preparing)
	}
	return err
}

// open takes the first step of an operation that goes on until its finish, for rows or a
// transaction. If that goes wrong, discard closes what the step made, or is yet to make.
func (c *conn) open(ctx context.Context, s step, discard func() error) (*operation, error) {
	o, err := c.start(ctx, s)
	if err != nil {
		c.discardLate(discard)
		return nil, err
	}
	if o.owner && !o.call.hold() {
		defer o.finish(false)
		_ = c.tidy(discard)
		return nil, o.interrupted(s.kind)
	}
	return o, nil
}

// start takes an operation's first step. If that goes wrong, it finishes the operation.
func (c *conn) start(ctx context.Context, s step) (*operation, error) {
	o, err := c.enter(ctx)
	if err != nil {
		return nil, err
	}
	if c.needsReset {
		err = o.reset()
	}
	if err == nil && s.do != nil {
		err = o.take(s)
	}
	if err != nil {
		o.finish(err == driver.ErrSkip) //nolint:errorlint // as database/sql compares it
		return nil, err
	}
	return o, nil
}

// enter finds the call for an operation: the transaction's, the paused one, or a new one.
// If that call is over, it returns the operation beside the error.
func (c *conn) enter(ctx context.Context) (*operation, error) {
	o := &operation{conn: c, call: c.resume(ctx), owner: true, caller: ctx, cancel: func() {}}
	switch key := keyOf(ctx); {
	case o.call != nil:
	case c.unusable() != nil:
		return nil, c.unusable()
	case c.tx != nil && (key == "" || key == c.tx.call.key):
		o.call, o.owner = c.tx.call, false
	default:
		o.call = c.connector.admit(ctx)
	}
	if o.call.isOver() {
		// The caller may be halfway through something that the next borrower must not inherit, as after Exec("BEGIN").
		c.spoiled = c.spoiled || c.used && c.tx == nil && ctx.Err() == nil
		return o, o.call.why()
	}
	c.key = o.call.key
	if o.ctx = o.call.ctx; !isSame(ctx, o.call.caller) {
		own, cancel := context.WithCancel(ctx)
		unfollow := context.AfterFunc(o.call.ctx, cancel)
		o.ctx, o.cancel = own, func() { unfollow(); cancel() }
	}
	return o, nil
}

func isSame(a, b context.Context) (same bool) {
	defer func() { _ = recover() }() // not every context can be compared
	return a == b
}

// take runs a step, and returns the error for the caller.
func (o *operation) take(s step) error {
	c, lease := o.conn, o.call.held
	switch {
	case c.abandoned != nil:
		return unknownIf(s.kind >= reading, errGivenUp)
	case s.kind != closing && o.isOver():
		return unknownIf(s.kind == reading, o.why())
	}
	o.call.connected = o.call.connected || s.kind == connecting
	c.used = c.used || s.kind == executing && c.tx == nil
	lease.BeginWait()
	defer lease.EndWait()
	err := o.await(s)
	switch {
	case err == nil:
		lease.Progress()
		c.incidentsSeen = c.connector.incidents.Load()
		return nil
	case err == driver.ErrSkip: //nolint:errorlint // as database/sql compares it
		return err
	case c.abandoned != nil || o.isOver():
		return o.interrupted(s.kind)
	}
	return o.judge(s.kind, err)
}

func (o *operation) isOver() bool { return o.call.isOver() || o.caller.Err() != nil }

func (o *operation) why() error {
	if o.call.isOver() {
		return o.call.why()
	}
	return o.caller.Err()
}

// interrupted is for a step whose context has ended. The driver's error is left out. It only
// echoes that, and if it is ErrBadConn, database/sql would start again with a new timeout.
func (o *operation) interrupted(k kind) error {
	c, err := o.conn, o.why()
	c.doubted = true
	c.connector.failing.Store(true)
	if o.verdict == nil && errors.Is(err, command.ErrTimeout) {
		c.incidentsSeen = c.connector.incidents.Add(1)
		if k == connecting {
			c.connector.spares.add()
		}
	}
	if c.tx != nil {
		c.tx.interrupt(err)
	}
	o.note(command.BadRequest(errCallerLeft)) // a call that is over has its outcome already
	return unknownIf(k >= executing, err)
}

// note keeps the first verdict.
func (o *operation) note(verdict error) {
	if o.verdict == nil {
		o.verdict = verdict
	}
}

// finish ends the operation. With more, its call waits for database/sql's next step.
func (o *operation) finish(more bool) {
	o.cancel()
	switch {
	case !o.owner:
	case more:
		o.conn.pause(o.call)
	default:
		if o.verdict == nil {
			o.conn.connector.failing.Store(false)
		}
		o.call.end(o.verdict)
	}
}
