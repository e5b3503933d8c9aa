package observable

import (
	"context"
	"slices"

	"github.com/rxhystrix/hystrix/internal/stream"
)

// Zip runs a and b at once and sends f of their first values, of their second
// values, and so on. The faster one waits for the slower. It completes as soon
// as no further pair can form. An error ends it at once and cancels the other.
func Zip[A, B, C any](a Observable[A], b Observable[B], f func(A, B) C) Observable[C] {
	required("Zip", "f", f != nil)
	return zip(func(z *zipper) func() C {
		x, y := zipIn(z, a), zipIn(z, b)
		return func() C { return f(*x, *y) }
	})
}

// Zip3 is [Zip] for three streams.
func Zip3[A, B, C, R any](a Observable[A], b Observable[B], c Observable[C], f func(A, B, C) R) Observable[R] {
	required("Zip3", "f", f != nil)
	return zip(func(z *zipper) func() R {
		w, x, y := zipIn(z, a), zipIn(z, b), zipIn(z, c)
		return func() R { return f(*w, *x, *y) }
	})
}

// Zip4 is [Zip] for four streams.
func Zip4[A, B, C, D, R any](a Observable[A], b Observable[B], c Observable[C], d Observable[D], f func(A, B, C, D) R) Observable[R] {
	required("Zip4", "f", f != nil)
	return zip(func(z *zipper) func() R {
		v, w, x, y := zipIn(z, a), zipIn(z, b), zipIn(z, c), zipIn(z, d)
		return func() R { return f(*v, *w, *x, *y) }
	})
}

// zip is given a function that adds the inputs, and returns how to combine their current values.
func zip[R any](inputs func(*zipper) (combine func() R)) Observable[R] {
	return grouped(func(ctx context.Context, g *stream.Group, next func(R) bool) error {
		z := &zipper{group: g, steps: make(chan zipStep)}
		combine := inputs(z)
		stream.Attached(ctx)
		return z.run(ctx, func() bool { return next(combine()) })
	})
}

// A zipper is one subscription's inputs, without their types.
type zipper struct {
	group  *stream.Group
	inputs []*zipInput
	steps  chan zipStep
}

type zipInput struct {
	vacant        chan struct{} // has a token while the input may write its next value
	filled, ended bool
}

// A zipStep says that an input has written a value, or has ended.
type zipStep struct {
	input *zipInput
	end   bool
	err   error
}

// zipIn subscribes to o, and returns where it writes its values.
func zipIn[T any](z *zipper, o Observable[T]) *T {
	current := new(T)
	z.add(func(ctx context.Context, fill func(write func()) bool) error {
		var v T
		write := func() { *current = v }
		return o.run(ctx, func(value T) bool {
			v = value
			return fill(write)
		})
	})
	return current
}

func (z *zipper) add(run func(ctx context.Context, fill func(write func()) bool) error) {
	ctx, in := z.group.Context(), &zipInput{vacant: make(chan struct{}, 1)}
	in.vacant <- struct{}{}
	z.inputs = append(z.inputs, in)
	fill := func(write func()) bool {
		select {
		case <-in.vacant:
			write()
			return stream.Send(ctx, z.steps, zipStep{input: in})
		case <-ctx.Done():
			return false
		}
	}
	z.group.Go(ctx, func(ctx context.Context) error { return run(ctx, fill) }, func(err error) {
		if !stream.Send(ctx, z.steps, zipStep{in, true, err}) {
			stream.LogLost(ctx, err)
		}
	})
}

// run calls send each time that every input has a value, until one has ended without.
func (z *zipper) run(ctx context.Context, send func() bool) error {
	for !slices.ContainsFunc(z.inputs, func(in *zipInput) bool { return in.ended && !in.filled }) {
		select {
		case step := <-z.steps:
			if step.err != nil {
				return step.err
			}
			step.input.ended, step.input.filled = step.end, step.input.filled || !step.end
		case <-ctx.Done():
			return ctx.Err()
		}
		if slices.ContainsFunc(z.inputs, func(in *zipInput) bool { return !in.filled }) {
			continue
		}
		if !send() {
			return nil
		}
		for _, in := range z.inputs {
			in.filled = false
			in.vacant <- struct{}{}
		}
	}
	return nil
}
