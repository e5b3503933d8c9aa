package hystrixgrpc_test

import (
	"context"
	"errors"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
)

var (
	unaryish = &grpc.StreamDesc{}
	download = &grpc.StreamDesc{ServerStreams: true}
	upload   = &grpc.StreamDesc{ClientStreams: true}
	chat     = &grpc.StreamDesc{ServerStreams: true, ClientStreams: true}
	chunk    = wrapperspb.String(strings.Repeat("x", 1<<15))
)

// open does what generated code does.
func (r *rig) open(ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption) grpc.ClientStream {
	s, err := r.cc.NewStream(ctx, desc, method, options...)
	require.NoError(r, err)
	if !desc.ClientStreams {
		require.NoError(r, s.SendMsg(wrapperspb.String("hello")))
		require.NoError(r, s.CloseSend())
	}
	return s
}

// drain returns how many messages came, and the error unless that is the plain end.
func drain(s grpc.ClientStream) (n int, err error) {
	for ; ; n++ {
		if err := s.RecvMsg(new(text)); errors.Is(err, io.EOF) {
			return n, nil
		} else if err != nil {
			return n, err
		}
	}
}

// drip sends a message after each gap.
func drip(gaps ...time.Duration) handler {
	return func(_ int, ss grpc.ServerStream) error {
		for _, gap := range gaps {
			select {
			case <-time.After(gap):
				_ = ss.SendMsg(new(text))
			case <-ss.Context().Done():
				return ss.Context().Err()
			}
		}
		return nil
	}
}

func replyAtTheEnd(_ int, ss grpc.ServerStream) error {
	for {
		if err := ss.RecvMsg(new(text)); errors.Is(err, io.EOF) {
			return ss.SendMsg(new(text))
		} else if err != nil {
			return err
		}
	}
}

func (r *rig) expectIdleTimeout(err error, start time.Time, after time.Duration) {
	r.Helper()
	assert.ErrorIs(r, err, command.ErrTimeout)
	assert.ErrorContains(r, err, "command.IdleTimeout")
	assert.Equal(r, codes.DeadlineExceeded, status.Code(err))
	assert.Equal(r, after, time.Since(start))
	r.expect(command.OutcomeTimeout)
}

func TestAStreamLastsWhileItDeliversAndThenTimesOut(t *testing.T) {
	const gap = 59 * time.Second
	for _, option := range []command.Option{command.Retries(2), command.HedgeAfter(time.Millisecond), command.Isolation(command.Semaphore)} {
		run(t, drip(gap, gap, gap, time.Hour), func(r *rig) {
			var header metadata.MD
			start := time.Now()
			n, err := drain(r.open(r.Context(), download, method, grpc.Header(&header)))
			assert.Equal(r, 3, n)
			r.expectIdleTimeout(err, start, 3*gap+time.Minute)
			assert.Empty(r, header)
			assert.EqualValues(r, 1, r.served.Load())
		}, with(option), repeatAll)
	}
}

func TestAStreamKeepsItsSlotAndGivesItsMetadata(t *testing.T) {
	run(t, numbered(time.Second), func(r *rig) {
		var header, trailer metadata.MD
		var finished []error
		s := r.open(r.Context(), download, method, grpc.Header(&header), grpc.Trailer(&trailer),
			grpc.OnFinish(func(err error) { finished = append(finished, err) }))
		_, err := r.cc.NewStream(r.Context(), download, method)
		require.ErrorIs(r, err, command.ErrRejected)
		assert.Equal(r, codes.ResourceExhausted, status.Code(err))

		early, err := s.Header()
		require.NoError(r, err)
		_, err = drain(s)
		require.NoError(r, err)
		assert.Zero(r, inUse(r.reg))
		for _, md := range []metadata.MD{early, header, trailer, s.Trailer()} {
			assert.Equal(r, []string{"1"}, md["n"])
		}
		assert.Equal(r, io.EOF, s.RecvMsg(new(text)))
		assert.Equal(r, []error{nil}, finished)
		r.expect(command.OutcomeRejected, command.OutcomeSuccess)
	}, with(command.MaxConcurrent(1)))
}

func TestAStreamIsToldNoDeadlineOfOurs(t *testing.T) {
	run(t, tellDeadline, func(r *rig) {
		var told text
		require.NoError(r, r.open(r.Context(), unaryish, method).RecvMsg(&told))
		assert.Equal(r, "none", told.GetValue())
	})
}

func TestAWatchMayBeQuietUnlessTheIdleTimeoutIsSet(t *testing.T) {
	run(t, drip(time.Hour, time.Hour), func(r *rig) {
		n, err := drain(r.open(r.Context(), download, "/test.Shop/WatchPrices"))
		require.NoError(r, err)
		assert.Equal(r, 2, n)
	}, with(command.Timeout(time.Minute)))
	run(t, drip(time.Hour), func(r *rig) {
		require.NoError(r, r.reg.Set("hystrix.command.test.Shop/Watch.execution.idleTimeoutInMilliseconds", "2000"))
		start := time.Now()
		_, err := drain(r.open(r.Context(), download, "/test.Shop/Watch"))
		r.expectIdleTimeout(err, start, 2*time.Second)
	})
}

func TestTimeInTheCallerDoesNotCount(t *testing.T) {
	run(t, drip(0, 0), func(r *rig) {
		s := r.open(r.Context(), download, method)
		for _, want := range []error{nil, nil, io.EOF} {
			time.Sleep(time.Hour)
			require.Equal(r, want, s.RecvMsg(new(text)))
		}
		r.expect(command.OutcomeSuccess)
	}, with(command.IdleTimeout(time.Second)))
}

func TestAReplyMayFollowALongUpload(t *testing.T) {
	for _, c := range []struct {
		desc   *grpc.StreamDesc
		gap    time.Duration
		option command.Option
	}{
		{upload, time.Hour, command.Retries(0)},
		{chat, time.Hour, command.Retries(0)},
		{chat, time.Second, command.IdleTimeout(2 * time.Second)},
	} {
		run(t, replyAtTheEnd, func(r *rig) {
			s := r.open(r.Context(), c.desc, method)
			go func() {
				for range 5 {
					time.Sleep(c.gap)
					assert.NoError(r, s.SendMsg(chunk))
				}
				assert.NoError(r, s.CloseSend())
			}()
			require.NoError(r, s.RecvMsg(new(text)))
			if c.desc.ServerStreams {
				require.Equal(r, io.EOF, s.RecvMsg(new(text)))
			}
			r.expect(command.OutcomeSuccess)
		}, with(c.option))
	}
}

func TestASlowReaderMayHoldUpItsOwnSends(t *testing.T) {
	run(t, func(n int, ss grpc.ServerStream) error {
		for echo(n, ss) == nil {
			continue
		}
		return nil
	}, func(r *rig) {
		s := r.open(r.Context(), chat, method)
		go func() {
			for range 50 {
				assert.NoError(r, s.SendMsg(chunk))
			}
			assert.NoError(r, s.CloseSend())
		}()
		time.Sleep(time.Hour)
		n, err := drain(s)
		require.NoError(r, err)
		assert.Equal(r, 50, n)
	})
}

func TestEachWaitOnAHungServerTimesOut(t *testing.T) {
	for wait, c := range map[string]struct {
		desc *grpc.StreamDesc
		do   func(grpc.ClientStream)
	}{
		"Header":    {download, func(s grpc.ClientStream) { _, _ = s.Header() }},
		"CloseSend": {chat, func(s grpc.ClientStream) { _ = s.CloseSend() }},
		"SendMsg": {upload, func(s grpc.ClientStream) {
			for s.SendMsg(chunk) == nil {
				continue
			}
		}},
	} {
		t.Run(wait, func(t *testing.T) {
			run(t, hang, func(r *rig) {
				s, start := r.open(r.Context(), c.desc, method), time.Now()
				c.do(s)
				r.expectIdleTimeout(s.RecvMsg(new(text)), start, time.Minute)
			})
		})
	}
}

func TestADeadlineOnAStreamCountsOnlyAfterALongWait(t *testing.T) {
	for deadline, state := range map[time.Duration]breaker.State{time.Second: breaker.Closed, 3 * time.Second: breaker.Open} {
		run(t, func(n int, ss grpc.ServerStream) error {
			if n == 1 { // which shows what is normal
				return drip(2*time.Second)(n, ss)
			}
			return hang(n, ss)
		}, func(r *rig) {
			_, err := drain(r.open(r.Context(), download, method))
			require.NoError(r, err)
			want := []command.Outcome{command.OutcomeSuccess}
			for range 20 {
				ctx, cancel := context.WithTimeout(r.Context(), deadline)
				_, err := drain(r.open(ctx, download, method))
				cancel()
				assert.Equal(r, codes.DeadlineExceeded, status.Code(err))
				assert.NotErrorIs(r, err, command.ErrTimeout)
				want = append(want, command.OutcomeCancelled)
			}
			r.expect(want...)
			assert.Equal(r, state, r.reg.Breaker(name).State())
		})
	}
}

func TestAnAbandonedStreamGivesBackItsSlot(t *testing.T) {
	t.Run("cancelled", func(t *testing.T) {
		run(t, hang, func(r *rig) {
			ctx, cancel := context.WithCancel(r.Context())
			s := r.open(ctx, download, method)
			cancel()
			synctest.Wait()
			r.expect(command.OutcomeCancelled)
			assert.EqualError(r, s.RecvMsg(new(text)), "rpc error: code = Canceled desc = context canceled")
		})
	})
	t.Run("its connection closed", func(t *testing.T) {
		run(t, hang, func(r *rig) {
			s := r.open(r.Context(), download, method)
			require.NoError(r, r.cc.Close())
			synctest.Wait()
			r.expect(command.OutcomeBadRequest)
			runtime.KeepAlive(s)
		})
	})
	t.Run("forgotten, and still uploading", func(t *testing.T) {
		var arrived error
		run(t, func(n int, ss grpc.ServerStream) error {
			time.Sleep(time.Minute)
			arrived = replyAtTheEnd(n, ss)
			return arrived
		}, func(r *rig) {
			func() {
				s := r.open(r.Context(), upload, method)
				require.NoError(r, s.SendMsg(chunk))
				require.NoError(r, s.CloseSend())
			}()
			synctest.Wait()
			runtime.GC()
			time.Sleep(6 * time.Second)
			r.expect(command.OutcomeCancelled)
			time.Sleep(time.Minute)
		})
		assert.NoError(t, arrived)
	})
	t.Run("but not one that is being read", func(t *testing.T) {
		run(t, drip(30*time.Second), func(r *rig) {
			time.AfterFunc(time.Second, runtime.GC)
			require.NoError(r, r.open(r.Context(), unaryish, method).RecvMsg(new(text)))
			r.expect(command.OutcomeSuccess)
		})
	})
}

func TestFailingStreamsOpenTheCircuitAndAWatchClosesIt(t *testing.T) {
	const watch = "/test.Shop/Watch"
	run(t, func(n int, ss grpc.ServerStream) error {
		if n <= 20 {
			return status.Error(codes.Unavailable, "no")
		}
		return hang(n, ss)
	}, func(r *rig) {
		for range 20 {
			_, _ = drain(r.open(r.Context(), download, watch))
		}
		_, err := r.cc.NewStream(r.Context(), download, watch)
		require.ErrorIs(r, err, breaker.ErrOpen)
		assert.Equal(r, codes.Unavailable, status.Code(err))

		time.Sleep(6 * time.Second)
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		s := r.open(ctx, download, watch)
		time.Sleep(6 * time.Second)
		assert.Equal(r, breaker.Closed, r.reg.Breaker(watch[1:]).State())
		runtime.KeepAlive(s)
	}, with(command.Retries(2)), repeatAll)
}

func TestOnFinishComesAfterAStreamsOutcome(t *testing.T) {
	for name, end := range map[string]func(grpc.ClientStream, context.CancelFunc){
		"drained":   func(s grpc.ClientStream, _ context.CancelFunc) { _, _ = drain(s) },
		"cancelled": func(_ grpc.ClientStream, cancel context.CancelFunc) { cancel() },
	} {
		t.Run(name, func(t *testing.T) {
			run(t, drip(time.Second), func(r *rig) {
				r.reg.Use(func(context.Context, command.Call) (context.Context, func(command.Report)) {
					return nil, func(command.Report) { time.Sleep(time.Millisecond) } // lets a callback that is early show it
				})
				ctx, cancel := context.WithCancel(r.Context())
				defer cancel()
				recorded := make(chan int, 1)
				s := r.open(ctx, download, method, grpc.OnFinish(func(error) {
					r.mu.Lock()
					defer r.mu.Unlock()
					recorded <- len(r.outcomes)
				}))
				end(s, cancel)
				assert.Equal(r, 1, <-recorded)
				time.Sleep(time.Second)
				runtime.KeepAlive(s)
			})
		})
	}
}
