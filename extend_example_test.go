package hystrix_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/observable"
)

var errQuota = errors.New("the quota is used up")

// quota is a policy that admits so many calls in all.
func quota[In, Out any](calls int64) func(In, observable.Observable[Out]) observable.Observable[Out] {
	var used atomic.Int64
	return func(_ In, rest observable.Observable[Out]) observable.Observable[Out] {
		if used.Add(1) > calls {
			return observable.Throw[Out](command.Reject(errQuota))
		}
		return rest
	}
}

func ExampleCommand_WithOperator() {
	reg, ctx := command.NewRegistry(), context.Background()
	translate := func(_ context.Context, word string) (string, error) { return strings.ToUpper(word), nil }

	paid := hystrix.NewCommand(reg, "Translate", translate).WithOperator(quota[string, string](1))

	fmt.Println(paid.Execute(ctx, "one"))
	_, err := paid.Execute(ctx, "two")
	fmt.Println(err)
	fmt.Println(reg.Breaker("Translate").Health().Errors)
	// Output:
	// ONE <nil>
	// hystrix: command "Translate" was rejected: the quota is used up
	// 0
}

type order struct{ tenant, item string }

func ExampleCommand_WithKey() {
	reg, ctx := command.NewRegistry(), context.Background()
	placeOrder := func(_ context.Context, o order) (string, error) { return o.item, nil }

	place := hystrix.NewCommand(reg, "Place", placeOrder, command.Timeout(2*time.Second)).
		WithKey(func(o order) string { return o.tenant })

	if err := reg.Set("hystrix.command.Place/acme.circuitBreaker.forceOpen", "true"); err != nil {
		panic(err)
	}
	_, err := place.Execute(ctx, order{"acme", "anvil"})
	fmt.Println(err)
	fmt.Println(place.Execute(ctx, order{"globex", "dome"}))
	fmt.Println(reg.Commands())
	// Output:
	// hystrix: command "Place/acme" was short-circuited: the circuit is forced open
	// dome <nil>
	// [Place Place/acme Place/globex]
}

// A store stands for someone else's client. What it opens is read under the same context.
type store struct{}

func (store) Open(_ context.Context, path string) (io.ReadCloser, error) {
	return io.NopCloser(strings.NewReader("the text of " + path)), nil
}

func ExampleCommand_Hold() {
	reg, ctx, client := command.NewRegistry(), context.Background(), store{}
	open := hystrix.NewCommand(reg, "Open", client.Open)

	file, lease, err := open.Hold(ctx, "a.txt")
	if err != nil {
		return
	}
	text, err := io.ReadAll(file)
	lease.Release(errors.Join(err, file.Close()))

	fmt.Printf("%s\n", text)
	// Output: the text of a.txt
}

// A protectedStore is an adapter, with a command for each bucket.
type protectedStore struct {
	open *hystrix.Command[string, io.ReadCloser]
}

func bucketOf(path string) string { return strings.Split(path, "/")[0] }

func protect(reg *command.Registry, client store) protectedStore {
	open := hystrix.NewCommand(reg, "(other buckets)", client.Open,
		command.Template(), command.Defaults(command.IdleTimeout(time.Minute))).
		WithKey(bucketOf).
		WithDiscard(func(late io.ReadCloser) { _ = late.Close() })
	return protectedStore{open}
}

func (s protectedStore) Open(ctx context.Context, path string) (io.ReadCloser, error) {
	file, lease, err := s.open.Hold(ctx, path)
	if err != nil {
		return nil, err
	}
	return heldFile{file, lease}, nil
}

type heldFile struct {
	file  io.ReadCloser
	lease *command.Lease
}

func (h heldFile) Read(p []byte) (int, error) {
	h.lease.BeginWait()
	n, err := h.file.Read(p)
	if n > 0 {
		h.lease.Progress()
	}
	h.lease.EndWait()
	if err != nil && !errors.Is(err, io.EOF) {
		h.lease.Release(err)
	}
	if cutShort := h.lease.Err(); cutShort != nil {
		return n, cutShort
	}
	return n, err
}

func (h heldFile) Close() error {
	defer h.lease.Release(nil)
	return h.file.Close()
}

func Example_adapter() {
	reg := command.NewRegistry()
	file, err := protect(reg, store{}).Open(context.Background(), "photos/cat.jpg")
	if err != nil {
		return
	}
	text, err := io.ReadAll(file)
	fmt.Println(string(text), err, file.Close(), reg.Commands())
	// Output: the text of photos/cat.jpg <nil> <nil> [photos]
}
