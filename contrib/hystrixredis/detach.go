package hystrixredis

import (
	"context"
	"encoding"
	"errors"
	"io"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rxhystrix/hystrix/command"
)

// detachArgs replaces each argument that refers to the caller's memory with one that is sent alike.
func detachArgs(args []any) error {
	for i, arg := range args {
		switch v := arg.(type) {
		case nil, string, int, int64, float64, time.Time:
		case *time.Time: // go-redis sends it as text, not as it marshals itself
			args[i] = shallowCopy(reflect.ValueOf(v)).Interface()
		case encoding.BinaryMarshaler:
			data, err := v.MarshalBinary()
			if err != nil {
				return err
			}
			args[i] = append([]byte(nil), data...) // it may have returned its own bytes
		default:
			args[i] = shallowCopy(reflect.ValueOf(v)).Interface()
		}
	}
	return nil
}

// shallowCopy copies what a pointer, slice or map refers to, one level deep.
func shallowCopy(v reflect.Value) reflect.Value {
	switch kind := v.Kind(); {
	case kind == reflect.Pointer && !v.IsNil():
		c := reflect.New(v.Type().Elem())
		c.Elem().Set(v.Elem())
		return c
	case kind == reflect.Slice && !v.IsNil():
		c := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		reflect.Copy(c, v)
		return c
	case kind == reflect.Map && !v.IsNil():
		c := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, value := range v.Seq2() {
			c.SetMapIndex(key, value)
		}
		return c
	}
	return v
}

var errCallerLeft = errors.New("hystrixredis: the caller has left")

// A gate stands between stand-ins and their caller's writers, as for DoRawWriteTo.
type gate struct {
	run    context.Context // the call's, set before any write
	failed atomic.Bool     // a writer has given an error

	mu     sync.Mutex
	closed bool
}

// close waits for a write that is under way, and lets no more begin.
func (g *gate) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
}

type gatedWriter struct {
	*gate
	to io.Writer
}

func (w gatedWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return 0, errCallerLeft
	}
	defer command.AwaitCaller(w.run)()
	n, err := w.to.Write(p)
	if err != nil {
		w.failed.Store(true)
	}
	return n, err
}
