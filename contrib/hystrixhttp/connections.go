package hystrixhttp

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	// restartEvery bounds the work that a long wait for a connection causes.
	restartEvery = 10 * time.Millisecond
	// A connection is given up once requests on it have gone unanswered for suspectAfter.
	suspectAfter = 500 * time.Millisecond
	maxSilent    = 1000
)

// connections is what a transport or an endpoint has learnt of its base's connections.
//
// An attempt that waits for one, as under MaxConnsPerHost, isn't waiting on the server. So
// its timeout starts anew whenever the host makes progress with another request.
//
// HTTP/2 keeps using a connection that has died silently until it has lost some hundreds of
// requests, which takes an open circuit's probes many minutes. So after a silence the host's next
// request asks for its connection to be closed, which happens once the others on it have ended.
type connections struct {
	tracers sync.Pool
	quiet   atomic.Bool // both maps are empty

	mu      sync.Mutex
	waiting map[*attempt]time.Time // when its timeout last started
	silent  map[string]silence     // by host
}

type silence struct{ from, to time.Time }

func (c *connections) lock() {
	if c.mu.Lock(); c.waiting == nil {
		c.waiting, c.silent = map[*attempt]time.Time{}, map[string]silence{}
	}
}

func (c *connections) unlock() {
	c.quiet.Store(len(c.waiting)+len(c.silent) == 0)
	c.mu.Unlock()
}

// seek is called as the base begins to look for a connection.
func (a *attempt) seek() {
	if base := a.exchange.standard(); a.sought.Swap(true) || base != nil && base.MaxConnsPerHost == 0 {
		return
	}
	c := a.exchange.connections
	c.lock()
	defer c.unlock()
	if a.ctx.tracer.attempt.Load() == a {
		c.waiting[a] = time.Now()
	}
}

// dial is called as the base begins to make a connection.
func (a *attempt) dial() {
	a.dialed.Store(true)
	a.stopWaiting()
}

// connect is called once the base has a connection.
func (a *attempt) connect(reused bool) {
	a.connected.Store(true)
	a.reused.Store(reused)
	a.stopWaiting()
}

func (a *attempt) stopWaiting() {
	if c := a.exchange.connections; !c.quiet.Load() {
		c.lock()
		since, was := c.waiting[a]
		delete(c.waiting, a)
		c.unlock()
		if was && a.reused.Load() && time.Since(since) >= restartEvery {
			a.restartTimeout()
		}
	}
}

// progress notes that the attempt's host has answered it, or sent or taken more of a body.
func (a *attempt) progress() {
	c := a.exchange.connections
	if c.quiet.Load() {
		return
	}
	now := time.Now()
	c.lock()
	defer c.unlock()
	delete(c.silent, a.url.Host)
	for other, since := range c.waiting {
		if other.url.Host == a.url.Host && now.Sub(since) >= restartEvery {
			c.waiting[other] = now
			other.restartTimeout()
		}
	}
}

// unanswered notes that a request which was sent at start, on a used connection, got no answer.
func (c *connections) unanswered(host string, start time.Time) {
	c.lock()
	defer c.unlock()
	if len(c.silent) == maxSilent {
		clear(c.silent)
	}
	if s, ok := c.silent[host]; ok && s.from.Before(start) {
		start = s.from
	}
	c.silent[host] = silence{start, time.Now()}
}

// suspect reports, once for each silence, that the host's connection may be dead.
func (c *connections) suspect(host string) bool {
	if c.quiet.Load() {
		return false
	}
	c.lock()
	defer c.unlock()
	s := c.silent[host]
	if s.to.Sub(s.from) < suspectAfter {
		return false
	}
	delete(c.silent, host)
	return true
}
