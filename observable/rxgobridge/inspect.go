package rxgobridge

import (
	"context"
	"reflect"
	"runtime"
	"strings"
)

// RxGo has no way to ask whether a pipeline is hot, whether it survives a second
// observer, or which context it was built with. But each of its stages applies the
// options that Observe was given, so an option can look at the stage that applies it.
// This file has all that the bridge knows of RxGo's insides, as they are in v2.5.0.

// A kind says how a stage treats its observers.
type kind uint8

const (
	operator     kind = iota // runs anew for each
	onceOperator             // closes one channel for each, and so panics at the second
	coldSource               // runs anew for each
	sharedSource             // gives all the same channel, to compete for its items
	hotSource                // sends each item to all, and can't be told that one has left
)

// A stage is an operator or a source that is being observed.
type stage struct {
	kind kind
	own  context.Context // what it was given with WithContext, or nil
	// direct says that Observe reached it on the caller's goroutine. The operators that
	// observe their input from a new one, such as FlatMap, all panic at a second observer.
	direct bool
}

// inspecting changes option, a new result of rxgo.WithContext, so that it gives each
// stage the context that visit returns. If option has another shape, it does nothing.
func inspecting(option any, visit func(stage) context.Context) (known bool) {
	apply := field(reflect.ValueOf(option), "f", reflect.FuncOf([]reflect.Type{reflect.TypeOf(option)}, nil, false))
	if !apply.IsValid() || !field(reflect.ValueOf(option), "ctx", contextType).IsValid() {
		return false
	}
	apply.Set(reflect.MakeFunc(apply.Type(), func(args []reflect.Value) []reflect.Value {
		ctx := field(args[0], "ctx", contextType).Addr().Interface().(*context.Context)
		connectable := field(args[0], "connectable", reflect.TypeFor[bool]())
		s := callingStage(connectable.IsValid() && connectable.Bool())
		s.own = *ctx
		*ctx = visit(s)
		return nil
	}))
	return true
}

var contextType = reflect.TypeFor[context.Context]()

// field returns a private field of the struct that p points to, in a form that can
// be set. It returns the zero Value if there is none of that name and type.
func field(p reflect.Value, name string, want reflect.Type) reflect.Value {
	if p.Kind() != reflect.Pointer || p.Elem().Kind() != reflect.Struct {
		return reflect.Value{}
	}
	f := p.Elem().FieldByName(name)
	if !f.IsValid() || f.Type() != want {
		return reflect.Value{}
	}
	return reflect.NewAt(want, f.Addr().UnsafePointer()).Elem()
}

// callingStage tells from the stack which stage is applying its options.
func callingStage(connectable bool) (s stage) {
	found := false
	for _, name := range callers() {
		switch {
		case strings.Contains(name, "/rxgobridge.observeDirectly"):
			s.direct = true
			return s
		case found:
		case strings.Contains(name, ".single."):
			s.kind, found = onceOperator, true
		case strings.HasSuffix(name, "Iterable).Observe"):
			s.kind, found = iterableKind(name[strings.LastIndex(name, "*")+1:], connectable), true
		}
	}
	return s
}

func iterableKind(method string, connectable bool) kind {
	switch method {
	case "factoryIterable).Observe":
		return operator
	case "eventSourceIterable).Observe":
		return hotSource
	case "channelIterable).Observe", "createIterable).Observe":
		if connectable {
			return hotSource
		}
		return sharedSource
	}
	return coldSource
}

// observeDirectly calls observe, and is the mark on the stack that callingStage looks for.
func observeDirectly(observe func()) { observe() }

// callers returns the names of the functions on the stack, the innermost first.
func callers() (names []string) {
	pcs := make([]uintptr, 32)
	n := runtime.Callers(0, pcs)
	for ; n == len(pcs); n = runtime.Callers(0, pcs) {
		pcs = make([]uintptr, 2*n)
	}
	frames := runtime.CallersFrames(pcs[:n])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		names = append(names, frame.Function)
	}
	return names
}

// isRxGos reports whether rx is a pointer to a type of the package that declares option's.
func isRxGos(rx, option any) bool {
	a, b := reflect.TypeOf(rx), reflect.TypeOf(option)
	return a.Kind() == reflect.Pointer && b.Kind() == reflect.Pointer && a.Elem().PkgPath() == b.Elem().PkgPath()
}
