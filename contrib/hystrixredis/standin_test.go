package hystrixredis_test

import (
	"bytes"
	"context"
	"io"
	"net"
	"reflect"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixredis"
)

// everyCmd calls each method of a client that makes a Cmd, and returns one of each type.
// So it meets the types that a later go-redis adds.
func everyCmd(t *testing.T) map[reflect.Type]redis.Cmder {
	cmds := map[reflect.Type]redis.Cmder{}
	client := redis.NewClient(&redis.Options{})
	defer func() { _ = client.Close() }()
	client.AddHook(hookFunc(func(made []redis.Cmder, _ func() error) error {
		cmds[reflect.TypeOf(made[0])] = made[0]
		return nil
	}))
	for method := range reflect.TypeFor[redis.Cmdable]().Methods() {
		if method.Type.NumOut() == 1 && method.Type.Out(0).Implements(reflect.TypeFor[redis.Cmder]()) {
			func() {
				defer func() { _ = recover() }() // some insist on arguments that make sense
				reflect.ValueOf(client).MethodByName(method.Name).Call(someArguments(t.Context(), method.Type))
			}()
		}
	}
	require.Greater(t, len(cmds), 80)
	return cmds
}

func someArguments(ctx context.Context, f reflect.Type) (args []reflect.Value) {
	for i := range f.NumIn() {
		switch t := f.In(i); {
		case f.IsVariadic() && i == f.NumIn()-1:
		case t == reflect.TypeFor[context.Context]():
			args = append(args, reflect.ValueOf(ctx))
		case t == reflect.TypeFor[io.Writer]():
			args = append(args, reflect.ValueOf(io.Discard))
		default:
			args = append(args, reflect.New(t).Elem())
			fill(args[i], 1, 2)
		}
	}
	return args
}

// fill writes n all through v, in place where it can, as a reply might be.
func fill(v reflect.Value, n, depth int) {
	v = reflect.NewAt(v.Type(), v.Addr().UnsafePointer()).Elem()
	switch kind := v.Kind(); {
	case v.CanInt(), v.CanUint(), v.CanFloat():
		v.Set(reflect.ValueOf(n).Convert(v.Type()))
	case kind == reflect.String:
		v.SetString(string(rune('a' + n)))
	case kind == reflect.Struct && v.Type().Name() != "baseCmd" && v.Type() != reflect.TypeFor[time.Time]():
		for i := range v.NumField() {
			fill(v.Field(i), n, depth)
		}
	case kind == reflect.Pointer && depth > 0:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		fill(v.Elem(), n, depth-1)
	case kind == reflect.Slice && depth > 0:
		if v.Len() == 0 {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		}
		fill(v.Index(0), n, depth-1)
	}
}

func TestEveryTypeOfCmdGetsItsResultAndIsThenLeftAlone(t *testing.T) {
	answered, abandoned, want := everyCmd(t), everyCmd(t), everyCmd(t)
	reg := command.NewRegistry(command.Timeout(time.Minute), command.BreakerEnabled(false))
	client := redis.NewClient(&redis.Options{})
	defer func() { _ = client.Close() }()
	client.AddHook(hystrixredis.NewHook(reg, name))
	var meanwhile func()
	written := make(chan redis.Cmder, 1)
	client.AddHook(hookFunc(func(cmds []redis.Cmder, _ func() error) error {
		meanwhile()
		fill(reflect.ValueOf(cmds[1]).Elem(), 2, 1)
		cmds[1].SetErr(redis.Nil)
		written <- cmds[1]
		return nil
	}))
	send := func(ctx context.Context, cmd redis.Cmder) { // in a transaction, where none is spared as blocking
		_, _ = client.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.Process(ctx, cmd) })
	}
	for kind := range answered {
		meanwhile = func() {}
		send(t.Context(), answered[kind])
		require.IsType(t, answered[kind], <-written)
		fill(reflect.ValueOf(want[kind]).Elem(), 2, 1)
		assert.Equal(t, redis.Nil, answered[kind].Err(), kind)
		assert.Equal(t, ownFields(want[kind]), ownFields(answered[kind]), kind)

		ctx, leave := context.WithCancel(t.Context())
		left := make(chan struct{})
		meanwhile = func() { leave(); <-left }
		send(ctx, abandoned[kind])
		close(left)
		fill(reflect.ValueOf(abandoned[kind]).Elem(), 3, 1) // the race detector's part
		fill(reflect.ValueOf(want[kind]).Elem(), 3, 1)
		<-written
		assert.ErrorIs(t, abandoned[kind].Err(), context.Canceled, kind)
		assert.Equal(t, ownFields(want[kind]), ownFields(abandoned[kind]), kind)
	}
}

func ownFields(cmd any) (values []any) {
	v := reflect.ValueOf(cmd).Elem()
	for i := range v.NumField() {
		switch f := reflect.NewAt(v.Field(i).Type(), v.Field(i).Addr().UnsafePointer()); {
		case f.Type().Elem().Name() == "baseCmd", f.Elem().Kind() == reflect.Func:
		case v.Type().Field(i).Anonymous:
			values = append(values, ownFields(f.Interface())...)
		default:
			values = append(values, f.Elem().Interface())
		}
	}
	return values
}

type blob struct{ data []byte }

func (b *blob) MarshalBinary() ([]byte, error) { return b.data, nil }

func TestACallThatWasLeftSendsWhatItWasGiven(t *testing.T) {
	r := newRig(t)
	ctx, leave := context.WithCancel(t.Context())
	left := make(chan struct{})
	bare := redis.NewClient(&redis.Options{Addr: r.server.Addr()})
	defer func() { _ = bare.Close() }()
	r.AddHook(hookFunc(func(cmds []redis.Cmder, _ func() error) error {
		leave()
		<-left
		return bare.Process(t.Context(), cmds[0])
	}))
	data, text, number, when, ip, value := []byte("a"), "b", 3, time.Unix(0, 0).UTC(), net.IP("c"), &blob{[]byte("d")}
	args := []any{"rpush", "k", data, &text, &number, &when, ip, value, (*string)(nil), time.Second, true}
	require.NoError(t, bare.Do(t.Context(), args...).Err())
	want := bare.LPopCount(t.Context(), "k", len(args)).Val()

	require.ErrorIs(t, r.Do(ctx, args...).Err(), context.Canceled)
	close(left)
	data[0], text, number, when, ip[0], value.data[0], args[1] = 'x', "x", 0, time.Now(), 'x', 'x', "x"
	r.await(func() bool { return r.command().Running == 0 })
	assert.Equal(t, want, bare.LRange(t.Context(), "k", 0, -1).Val())
}

func TestBuffersAndWritersAreFilledOnlyWhileTheCallerWaits(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	require.NoError(t, r.Set(ctx, "k", "abc", 0).Err())
	buffer, out := []byte("---"), new(bytes.Buffer)
	assert.Equal(t, "abc", string(r.GetToBuffer(ctx, "k", buffer).Bytes()))
	assert.Equal(t, "abc", string(buffer))
	assert.EqualValues(t, 9, r.DoRawWriteTo(ctx, out, "get", "k").Val())
	assert.Equal(t, "$3\r\nabc\r\n", out.String())

	for _, read := range []func() error{
		func() error { return r.GetToBuffer(ctx, "k", buffer).Err() },
		func() error { return r.DoRawWriteTo(ctx, out, "get", "k").Err() },
	} {
		require.NoError(t, r.Ping(ctx).Err()) // so that the reply to GET is the one that is held
		thaw := r.freeze()
		copy(buffer, "---")
		out.Reset()
		require.ErrorIs(t, read(), command.ErrTimeout)
		thaw()
		assert.Equal(t, "---", string(buffer)+out.String())
	}
}

func TestUsersOwnTypesOfCmd(t *testing.T) {
	type byPointer struct {
		label *string
		*redis.StringCmd
	}
	type byInterface struct{ redis.Cmder }
	r, ctx, label := newRig(t), t.Context(), "mine"
	first, second := &byPointer{&label, redis.NewStringCmd(ctx, "echo", "a")}, redis.NewStringCmd(ctx, "echo", "b")
	require.NoError(t, r.Process(ctx, first))
	require.NoError(t, r.Process(ctx, byInterface{second}))
	assert.Equal(t, "ab", first.Val()+second.Val())
	assert.Same(t, &label, first.label)

	thaw, late := r.freeze(), redis.NewStringCmd(ctx, "echo", "c")
	require.ErrorIs(t, r.Process(ctx, byInterface{&byPointer{nil, late}}), command.ErrTimeout)
	thaw()
	assert.Empty(t, late.Val())
}

// An opaqueCmd hides its common part, as the Cmds of a later go-redis might.
type (
	opaqueCmd struct{ notACmd }
	notACmd   struct{ *redis.StringCmd }
)

func (notACmd) Name()          {}
func (opaqueCmd) Name() string { return "echo" }

func TestACmdOfUnknownLayoutIsSentAsItIs(t *testing.T) {
	r, ctx := newRig(t), t.Context()
	cmd := opaqueCmd{notACmd{redis.NewStringCmd(ctx, "echo", "a")}}
	require.NoError(t, r.Process(ctx, cmd))
	assert.Equal(t, "a", cmd.Val())
	assert.Equal(t, 1, r.calls())
}
