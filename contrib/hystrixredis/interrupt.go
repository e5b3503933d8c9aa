package hystrixredis

import (
	"bytes"
	"context"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/redis/go-redis/v9"
)

// An interrupter ends a pinned call by closing its connection, since by default go-redis
// doesn't heed a context once it has one. No context reaches the connection either, so the
// call is known there by its goroutine.
type interrupter struct {
	seekers sync.Map     // of func(net.Conn), by goroutine: calls that have yet to write
	seeking atomic.Int32 // how many, so that other writes needn't ask for their goroutine
}

// interruptAtEnd closes the next connection that this goroutine writes to, if ctx ends before done is called.
func (i *interrupter) interruptAtEnd(ctx context.Context) (done func()) {
	stop, closed := func() bool { return true }, make(chan struct{})
	id := goroutineID()
	seeker := func(conn net.Conn) {
		stop = context.AfterFunc(ctx, func() {
			defer close(closed)
			_ = conn.Close() // the call gets the error that matters
		})
	}
	i.putSeeker(id, seeker)
	return func() {
		if i.takeSeeker(id); !stop() {
			<-closed // before anyone else can be given the connection
		}
	}
}

// lookAway keeps this goroutine's call from taking a connection for its own, until done is called.
func (i *interrupter) lookAway() (done func()) {
	if i.seeking.Load() > 0 {
		id := goroutineID()
		if seeker := i.takeSeeker(id); seeker != nil {
			return func() { i.putSeeker(id, seeker) }
		}
	}
	return func() {}
}

func (i *interrupter) putSeeker(id string, seeker func(net.Conn)) {
	if _, nested := i.seekers.Swap(id, seeker); !nested {
		i.seeking.Add(1)
	}
}

func (i *interrupter) takeSeeker(id string) func(net.Conn) {
	seeker, ok := i.seekers.LoadAndDelete(id)
	if !ok {
		return nil
	}
	i.seeking.Add(-1)
	return seeker.(func(net.Conn))
}

// goroutineID returns the start of a stack trace, as in "goroutine 7 ".
func goroutineID() string {
	var trace [40]byte
	id, _, _ := bytes.Cut(trace[:runtime.Stack(trace[:], false)], []byte("["))
	return string(id)
}

func (i *interrupter) DialHook(next redis.DialHook) redis.DialHook {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		dialed, err := next(ctx, network, addr)
		if err != nil || dialed == nil {
			return dialed, err
		}
		conn := &conn{dialed, i}
		if socket, ok := dialed.(socket); ok {
			return socketConn{conn, socket}, nil
		}
		return conn, nil
	}
}

// A conn is a connection that a pinned call can find.
type conn struct {
	net.Conn
	interrupter *interrupter
}

func (c *conn) Write(p []byte) (int, error) {
	if c.interrupter.seeking.Load() > 0 {
		if seeker := c.interrupter.takeSeeker(goroutineID()); seeker != nil {
			seeker(c.Conn)
		}
	}
	return c.Conn.Write(p)
}

// NetConn lets go-redis reach the socket beneath TLS.
func (c *conn) NetConn() net.Conn { return c.Conn }

type socket = syscall.Conn

// A socketConn keeps go-redis's check for idle connections that the server has closed.
type socketConn struct {
	*conn
	socket
}
