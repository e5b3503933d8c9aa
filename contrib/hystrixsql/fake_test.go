package hystrixsql_test

import (
	"context"
	"database/sql/driver"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A server is a fake database and its connector. It reports a connection that is used by two goroutines at once.
type server struct {
	errorf func(string, ...any)
	deaf   bool // its driver ignores contexts, as lib/pq does on a frozen server
	skips  bool // its driver prepares any statement with arguments, as go-sql-driver/mysql does
	thawed chan struct{}
	wrap   func(*fakeConn) driver.Conn

	mu     sync.Mutex
	rules  map[string]rule // by the step's name
	steps  []string        // that have begun
	seen   []string        // the arguments of each Exec, read at its end
	conns  []*fakeConn
	closed bool
}

// A rule says what happens at a step.
type rule func(ctx context.Context, c *fakeConn) error

func fail(err error) rule { return func(context.Context, *fakeConn) error { return err } }

func delay(d time.Duration) rule {
	return func(ctx context.Context, c *fakeConn) error { return wait(ctx, c, time.After(d)) }
}

func freeze(ctx context.Context, c *fakeConn) error { return wait(ctx, c, nil) }

func wait(ctx context.Context, c *fakeConn, over <-chan time.Time) error {
	if c.deaf {
		ctx = context.Background()
	}
	select {
	case <-over:
	case <-c.thawed:
	case <-ctx.Done():
		c.broken.Store(true)
		return driver.ErrBadConn // as pgx says of a ping
	}
	return nil
}

func (s *server) on(step string, r rule) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rules[step] = r
}

func (s *server) count(step string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(s.steps), func(name string) bool { return name != step }))
}

func (s *server) Connect(ctx context.Context) (driver.Conn, error) {
	c := &fakeConn{server: s}
	if err := c.step(ctx, "Connect"); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	c.id, s.conns = len(s.conns), append(s.conns, c)
	if s.wrap != nil {
		return s.wrap(c), nil
	}
	return c, nil
}

func (s *server) Driver() driver.Driver { return nil }

func (s *server) Close() error {
	s.closed = true
	return nil
}

type fakeConn struct {
	*server
	id                 int
	busy, broken, gone atomic.Bool
	open               atomic.Int32 // statements, rows and transactions
}

func (c *fakeConn) step(ctx context.Context, name string) error {
	if c.busy.Swap(true) || c.gone.Load() {
		c.errorf("%s on a connection that is busy or closed", name)
	}
	defer c.busy.Store(false)
	c.mu.Lock()
	r := c.rules[name]
	c.steps = append(c.steps, name)
	c.mu.Unlock()
	switch {
	case c.broken.Load():
		return driver.ErrBadConn
	case r != nil:
		return r(ctx, c)
	}
	return nil
}

func (c *fakeConn) opened(ctx context.Context, name string) error {
	err := c.step(ctx, name)
	if err == nil {
		c.open.Add(1)
	}
	return err
}

func (c *fakeConn) close(ctx context.Context, name string) error {
	c.open.Add(-1)
	return c.step(ctx, name)
}

func (c *fakeConn) Close() error {
	defer c.gone.Store(true)
	_ = c.step(context.Background(), "Close")
	return nil
}

func (c *fakeConn) Ping(ctx context.Context) error { return c.step(ctx, "Ping") }

func (c *fakeConn) ResetSession(ctx context.Context) error { return c.step(ctx, "Reset") }

func (c *fakeConn) CheckNamedValue(*driver.NamedValue) error {
	_ = c.step(context.Background(), "Check")
	return nil
}

func (c *fakeConn) Prepare(string) (driver.Stmt, error) {
	return c.PrepareContext(context.Background(), "")
}

func (c *fakeConn) PrepareContext(ctx context.Context, _ string) (driver.Stmt, error) {
	return fakeStmt{c}, c.opened(ctx, "Prepare")
}

func (c *fakeConn) Begin() (driver.Tx, error) {
	return c.BeginTx(context.Background(), driver.TxOptions{})
}

func (c *fakeConn) BeginTx(ctx context.Context, _ driver.TxOptions) (driver.Tx, error) {
	return fakeTx{c, ctx}, c.opened(ctx, "Begin")
}

func (c *fakeConn) ExecContext(ctx context.Context, _ string, args []driver.NamedValue) (driver.Result, error) {
	if c.skips && len(args) > 0 {
		return nil, driver.ErrSkip
	}
	return c.exec(ctx, args)
}

func (c *fakeConn) exec(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	if c.broken.Load() {
		return nil, driver.ErrBadConn
	}
	err := c.step(ctx, "Exec")
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, arg := range args {
		c.seen = append(c.seen, fmt.Sprint(arg.Value))
	}
	return driver.RowsAffected(7), err
}

func (c *fakeConn) QueryContext(ctx context.Context, _ string, args []driver.NamedValue) (driver.Rows, error) {
	if c.skips && len(args) > 0 {
		return nil, driver.ErrSkip
	}
	return &fakeRows{conn: c, ctx: ctx}, c.opened(ctx, "Query")
}

type fakeStmt struct{ conn *fakeConn }

func (s fakeStmt) NumInput() int { return -1 }

func (s fakeStmt) Close() error { return s.conn.close(context.Background(), "Stmt.Close") }

func (s fakeStmt) Exec(values []driver.Value) (driver.Result, error) {
	var args []driver.NamedValue
	for _, v := range values {
		args = append(args, driver.NamedValue{Value: v})
	}
	return s.conn.exec(context.Background(), args)
}

func (s fakeStmt) Query([]driver.Value) (driver.Rows, error) {
	return s.conn.QueryContext(context.Background(), "", nil)
}

// A fakeTx goes on using the context that it began with, as pgx's does.
type fakeTx struct {
	conn *fakeConn
	ctx  context.Context
}

func (t fakeTx) Commit() error {
	if err := t.conn.close(t.ctx, "Commit"); err != nil || t.conn.deaf {
		return err
	}
	return t.ctx.Err()
}

func (t fakeTx) Rollback() error { return t.conn.close(t.ctx, "Rollback") }

// fakeRows are the numbers from 1 to 3.
type fakeRows struct {
	conn *fakeConn
	ctx  context.Context
	last int64
}

func (r *fakeRows) Columns() []string { return []string{"n"} }

func (r *fakeRows) Close() error { return r.conn.close(r.ctx, "Rows.Close") }

func (r *fakeRows) Next(dest []driver.Value) error {
	if err := r.conn.step(r.ctx, "Next"); err != nil {
		return err
	}
	if r.last++; r.last > 3 {
		return io.EOF
	}
	dest[0] = r.last
	return nil
}
