package hystrixhttp_test

import (
	"bytes"
	"io"
	"net/http"
	"runtime"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/command/request"
)

func TestTheLastFailureAndTheLogKeepNoRequest(t *testing.T) {
	inEachWorld(t, func(w *world) {
		client, ctx := w.client(), request.NewScope(w.Context())
		for host, handler := range map[string]http.HandlerFunc{
			"busy.test":   answer(http.StatusServiceUnavailable, "busy"),
			"broken.test": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
			"hung.test":   hang,
			"absent.test": nil,
		} {
			if handler != nil {
				w.serve(host, func(rw http.ResponseWriter, r *http.Request) {
					_, _ = io.Copy(io.Discard, r.Body)
					handler(rw, r)
				})
			}
			body := new([1 << 10]byte)
			sent := weak.Make(body)
			do(client, newRequest(w, http.MethodPost, "http://"+host, bytes.NewReader(body[:])).WithContext(ctx))
			pass(time.Minute)
			runtime.GC()
			assert.True(w, sent.Value() == nil, "the body for %s is alive", host)
		}
		require.Len(w, request.LogOf(ctx).Calls, 4)
		require.Error(w, w.reg.Snapshot().Commands[0].LastFailure)
		runtime.KeepAlive(client)
	})
}
