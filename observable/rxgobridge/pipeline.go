package rxgobridge

import (
	"reflect"
	"runtime"
	"sync"
	"weak"
)

// A pipeline is what the subscribers of one RxGo observable have in common.
type pipeline struct {
	first      sync.Once
	repeatable bool // set by first

	mu          sync.Mutex
	subscribers int
	lingering   []func() // each stops the operators of a subscriber that has left
	idle        chan any // offers the channels of a hot source whose subscribers have left
	failure     error    // of the last subscription that got an item
}

// pipelines has an entry for each live RxGo observable, since From may be given one many times.
var pipelines sync.Map // weak.Pointer[byte] to *pipeline

// pipelineOf returns the entry for rx, which is a pointer.
func pipelineOf(rx any) *pipeline {
	address := (*byte)(reflect.ValueOf(rx).UnsafePointer())
	key := weak.Make(address)
	p, known := pipelines.LoadOrStore(key, new(pipeline))
	if !known {
		runtime.AddCleanup(address, func(key weak.Pointer[byte]) { pipelines.Delete(key) }, key)
	}
	return p.(*pipeline)
}

// admit calls observe, unless its first call reported that there must be no other.
func (p *pipeline) admit(observe func() (repeatable bool)) (admitted bool) {
	p.first.Do(func() { p.repeatable, admitted = observe(), true })
	if !admitted && p.repeatable {
		observe()
	}
	return admitted || p.repeatable
}

func (p *pipeline) enter() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.subscribers++
}

// linger has stop called when the last subscriber leaves. The caller is still one.
func (p *pipeline) linger(stop func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lingering = append(p.lingering, stop)
}

func (p *pipeline) leave() {
	var stops []func()
	p.mu.Lock()
	if p.subscribers--; p.subscribers == 0 {
		stops, p.lingering = p.lingering, nil
	}
	p.mu.Unlock()
	for _, stop := range stops {
		stop()
	}
}

// idleChannels is nil until one is needed, so that a cold pipeline belongs to no synctest bubble.
func (p *pipeline) idleChannels(create bool) chan any {
	p.mu.Lock()
	defer p.mu.Unlock()
	if create && p.idle == nil {
		p.idle = make(chan any)
	}
	return p.idle
}

// settle is told how a subscription has ended. It returns err, or for one that
// completed with no item, the error of the subscription before.
func (p *pipeline) settle(err error, empty bool) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil || !empty {
		p.failure = err
	}
	return p.failure
}
