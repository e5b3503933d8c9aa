package call

import (
	"context"
	"reflect"

	"github.com/rxhystrix/hystrix/internal/stream"
)

// A Value is a pointer to a value of a stream or a command. A stream reuses what it
// points to, so a stage that keeps one after next has returned must [Clone] it.
type Value any

// Box turns a typed stream into one of Values.
func Box[T any](src stream.Func[T]) stream.Func[Value] {
	if boxed, ok := any(src).(stream.Func[Value]); ok {
		return boxed
	}
	return func(ctx context.Context, next func(Value) bool) error {
		var current T
		return src(ctx, func(v T) bool {
			current = v
			more := next(&current)
			current = *new(T) // a quiet stream must not keep its last value alive
			return more
		})
	}
}

// Unbox undoes [Box].
func Unbox[T any](src stream.Func[Value]) stream.Func[T] {
	if boxed, ok := any(src).(stream.Func[T]); ok {
		return boxed
	}
	return func(ctx context.Context, next func(T) bool) error {
		return src(ctx, func(v Value) bool { return next(*v.(*T)) })
	}
}

// Clone returns a Value that points to a copy, or nil for nil.
func Clone(v Value) Value {
	if v == nil {
		return nil
	}
	original := reflect.ValueOf(v).Elem()
	clone := reflect.New(original.Type())
	clone.Elem().Set(original)
	return clone.Interface()
}

// Clear zeroes what v points to, if anything.
func Clear(v Value) {
	if v != nil {
		reflect.ValueOf(v).Elem().SetZero()
	}
}

// IsZero reports whether v is nil, or points to a zero value.
func IsZero(v Value) bool { return v == nil || reflect.ValueOf(v).Elem().IsZero() }
