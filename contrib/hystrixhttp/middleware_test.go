package hystrixhttp_test

import (
	"bytes"
	"context"
	"log/slog"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/contrib/hystrixhttp"
)

func TestEachRequestHasItsOwnScopeAndLogLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runs := 0
		user := hystrix.NewCommand(command.NewRegistry(), "GetUser", func(context.Context, string) (int, error) {
			runs++
			return runs, nil
		}).WithCacheKey(func(id string) string { return id })
		mux := http.NewServeMux()
		mux.HandleFunc("GET /users/{id}", func(_ http.ResponseWriter, r *http.Request) {
			for range 2 {
				_, err := user.Execute(r.Context(), r.PathValue("id"))
				assert.NoError(t, err)
			}
			if r.URL.Query().Has("abort") {
				panic(http.ErrAbortHandler)
			}
		})
		var log strings.Builder
		logged := hystrixhttp.Middleware(mux, hystrixhttp.LogTo(slog.New(slog.NewTextHandler(&log, nil))))
		visit := func(h http.Handler, target string) {
			h.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, target, nil))
		}
		visit(hystrixhttp.Middleware(mux), "/users/secret")
		visit(logged, "/users/secret?secret")
		visit(logged, "/no/command")
		assert.PanicsWithValue(t, http.ErrAbortHandler, func() { visit(logged, "/users/secret?abort") })

		assert.Equal(t, 3, runs)
		assert.Equal(t, 2, strings.Count(log.String(), "\n"))
		assert.Equal(t, 2, strings.Count(log.String(), `method=GET pattern="GET /users/{id}" commands="GetUser[SUCCESS][0ms], GetUser[`))
		assert.NotContains(t, log.String(), "secret")
	})
}

func TestOuterMiddlewareSeesThePatternThatMatched(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /home/{id}/{rest...}", func(http.ResponseWriter, *http.Request) {})
	req := httptest.NewRequest(http.MethodGet, "/home/7/a/b", nil)
	hystrixhttp.Middleware(mux).ServeHTTP(httptest.NewRecorder(), req)
	assert.Equal(t, "GET /home/{id}/{rest...}", req.Pattern)
	assert.Equal(t, "7 a/b", req.PathValue("id")+" "+req.PathValue("rest"))
}

func TestMiddlewareLeavesNoUploadedFiles(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	files := func() int {
		entries, err := os.ReadDir(dir)
		require.NoError(t, err)
		return len(entries)
	}
	var upload bytes.Buffer
	form := multipart.NewWriter(&upload)
	part, err := form.CreateFormFile("file", "film.mp4")
	require.NoError(t, err)
	_, _ = part.Write(make([]byte, 1000))
	require.NoError(t, form.Close())
	req := httptest.NewRequest(http.MethodPost, "/", &upload)
	req.Header.Set("Content-Type", form.FormDataContentType())

	hystrixhttp.Middleware(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		assert.NoError(t, r.ParseMultipartForm(1))
		assert.Equal(t, 1, files())
	})).ServeHTTP(httptest.NewRecorder(), req)
	assert.Zero(t, files())
}
