package hystrixhttp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
)

// ErrTooLarge matches the error of a response over [Service.MaxResponseBytes]. The
// limit is the caller's own, so the call is rejected and health is untouched.
var ErrTooLarge = errors.New("the response is too large")

// JSON defines a command that makes one request to s and decodes the response. The timeout
// covers the whole response. The command has a [Transport]'s defaults, and its rules for
// uploads, retries and hedges. It panics if s, pattern or an option is invalid.
//
// The pattern is a method and a path, then any headers, then perhaps the body:
//
//	GET /users/{id}
//	GET /films?genre={Genre}&page={Page}
//	POST /shops/{Shop}/orders Idempotency-Key:{Key} {Order}
//
// A placeholder names a field of In, in any case, or is In itself if that is no struct.
// Outside the body it may be a string, number, bool or encoding.TextMarshaler.
//
//   - In the path it is escaped, so "a/b" stays one segment. A value that is empty or only
//     slashes, or has "." or ".." as a segment, is a bad request.
//   - In the query it is escaped too. A nil pointer is left out, and a slice repeats.
//   - In a header, which may be Host, pointers and slices are as in the query. A control
//     character is a bad request.
//   - The body is sent as JSON. If none is named, POST, PUT and PATCH send In, unless that
//     fills a placeholder or is struct{}.
//
// Any status but 2xx gives a [*StatusError]. It is a failure if it would be for a
// Transport, and otherwise a command.Answer. The result is zero for HEAD, 204 and 205, and
// an Out of struct{} ignores the body.
func JSON[In, Out any](reg *command.Registry, name string, s Service, pattern string, options ...command.Option) *hystrix.Command[In, Out] {
	e := newEndpoint[In](name, s, pattern, "application/json")
	c := hystrix.NewCommand(reg, name, func(ctx context.Context, in In) (out Out, err error) {
		if err := e.run(ctx, valueOf(&in), func(resp *http.Response) error { return e.decode(resp, &out) }); err != nil {
			return *new(Out), err // never a part of the response
		}
		return out, nil
	}, withDefaults(options...)...).WithRepeatable(func(in In) bool { return e.repeatable(valueOf(&in)) })
	if e.shares() {
		return c.WithOperator(withShared)
	}
	return c
}

// NDJSON is [JSON] for a response that has one value on each line. Lines are read
// as the subscriber asks for them, and blank ones are skipped. The timeout bounds
// the wait for the first value, and the idle timeout that for each later one.
func NDJSON[In, Out any](reg *command.Registry, name string, s Service, pattern string, options ...command.Option) *hystrix.ObservableCommand[In, Out] {
	e := newEndpoint[In](name, s, pattern, "application/x-ndjson")
	c := hystrix.NewObservableCommand(reg, name, func(in In) observable.Observable[Out] {
		return observable.Create(func(ctx context.Context, next func(Out) bool) error {
			return e.run(ctx, valueOf(&in), func(resp *http.Response) error { return decodeLines(resp.Body, e.MaxResponseBytes, next) })
		})
	}, withDefaults(options...)...).WithRepeatable(func(in In) bool { return e.repeatable(valueOf(&in)) })
	if e.shares() {
		return c.WithOperator(withShared)
	}
	return c
}

// valueOf keeps the input's static type, even if that is an interface.
func valueOf[In any](in *In) reflect.Value { return reflect.ValueOf(in).Elem() }

func tooLarge(what string, limit int) error {
	return command.Reject(fmt.Errorf("%w: %s is over %d bytes (raise Service.MaxResponseBytes)", ErrTooLarge, what, limit))
}

func (e *endpoint) decode(resp *http.Response, out any) error {
	if e.pattern.method == http.MethodHead || resp.StatusCode == http.StatusNoContent || resp.StatusCode == http.StatusResetContent {
		return nil
	}
	if _, ignored := out.(*struct{}); ignored {
		_, _ = io.CopyN(io.Discard, resp.Body, drainLimit)
		return nil
	}
	limit := e.MaxResponseBytes
	if resp.ContentLength > int64(limit) {
		return tooLarge("its body", limit)
	}
	data, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, int64(limit)))
	if errors.As(err, new(*http.MaxBytesError)) {
		return tooLarge("its body", limit)
	}
	if err == nil {
		err = json.Unmarshal(data, out)
	}
	if err != nil {
		return fmt.Errorf("reading the response: %w", err)
	}
	return nil
}

func decodeLines[Out any](body io.Reader, limit int, next func(Out) bool) error {
	lines := bufio.NewReader(body)
	for n := 1; ; n++ {
		line, last, err := readLine(lines, limit)
		var out Out
		blank := len(bytes.TrimSpace(line)) == 0
		if err == nil && !blank {
			err = json.Unmarshal(line, &out)
		}
		if err != nil {
			return fmt.Errorf("reading line %d of the response: %w", n, err)
		}
		if !blank && !next(out) || last {
			return nil
		}
	}
}

// readLine never returns a line that was cut short, as bufio.Scanner does: the
// start of a number would pass for the whole.
func readLine(r *bufio.Reader, limit int) (line []byte, last bool, err error) {
	for {
		piece, err := r.ReadSlice('\n')
		line = append(line, piece...)
		switch {
		case len(bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))) > limit:
			return nil, false, tooLarge("the line", limit)
		case err == nil || err == io.EOF:
			return line, err != nil, nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return nil, false, err
		}
	}
}
