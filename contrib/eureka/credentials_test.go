package eureka_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/contrib/eureka"
)

const userInfo = "alice:s3c%40r%3Aet%2C@"

var basic = base64.StdEncoding.EncodeToString([]byte("alice:s3c@r:et,"))

func assertNoCredentials(t *testing.T, text string) {
	t.Helper()
	for _, part := range []string{"alice", "s3c", ":1234", basic} {
		assert.NotContains(t, text, part)
	}
}

func TestCredentialsAreDecodedAndSentToTheirOwnServerOnly(t *testing.T) {
	inWorld(t, func(w *world) {
		w.follow("http://" + userInfo + "one/eureka/v2/,,http://two")
		first := w.requests("GET one/eureka/v2/apps/ORDERS")[0]
		assert.Equal(w, "Basic "+basic, first.Header.Get("Authorization"))
		assert.Nil(w, first.URL.User)
		assert.Empty(w, w.requests("GET two/apps/ORDERS")[0].Header.Get("Authorization"))
	})
}

func TestBadArgumentsAreErrorsThatQuoteNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		refused := func(servers, app, address, want string) {
			err := eureka.Register(w.Context(), servers, app, address, eureka.Transport(w))
			require.ErrorContains(w, err, want, "%q %q %q", servers, app, address)
			assertNoCredentials(w.T, err.Error())
			if want != "address" {
				_, same := eureka.Instances(servers, app, eureka.Transport(w)).First().Single(w.Context())
				assert.EqualError(w, same, err.Error())
			}
		}
		for _, bad := range []string{
			"alice:s3c@two/eureka", "ftp://alice:s3c@two", "http://alice:s3c%zz@two", "http://alice:s3c r@two", "http://alice:s3c@",
			"http://alice:s3c@two:port", "http://alice:s3c/x@two", "http://alice:1234/s3c@two", "http://alice:1234?s3c@two",
			"http://alice:1234#s3c@two", "http://alice:s3c,x@two", "http://two/?token=s3c", "http://alice:s3c\n@two",
		} {
			refused(one+","+bad, "orders", "a:80", "server 2 is not a URL")
		}
		refused("http://alice:1234,s3c@two", "orders", "a:80", "server 2 is not a URL")
		refused(" , ", "orders", "a:80", "empty")
		for _, bad := range []string{"", "..", "a,b", "a\n", "http://alice:s3c@one"} {
			refused(one, bad, "a:80", "app needs a name")
		}
		for _, bad := range []string{"", "a", "a:0", "a:65536", "a:http", "a b:80", "alice@s3c:80", "http://alice:s3c@a:80"} {
			refused(one, "orders", bad, "address")
		}
		assert.Empty(w, w.requests(""))
	})
}

func redirect(base string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", base+strings.TrimPrefix(r.URL.RequestURI(), "/eureka"))
		w.WriteHeader(http.StatusFound)
	})
}

func TestRedirectsKeepTheMethodButNotTheCredentials(t *testing.T) {
	for _, host := range []string{"two", "one:81", "sub.one"} {
		inWorld(t, func(w *world) {
			w.serve("one", redirect("http://"+userInfo+host+"/eureka"))
			w.eureka(host)
			w.register("http://" + userInfo + "one/eureka")
			assert.Equal(w, "a:8080", w.follow("http://"+userInfo+"one/eureka").after(poll))
			assert.Len(w, w.requests("PUT "+host+"/"), 1)
			for _, r := range w.requests("") {
				assert.Equal(w, r.URL.Host == "one", r.Header.Get("Authorization") != "")
				assert.Nil(w, r.URL.User)
			}
		})
	}
}

func TestRedirectsThatLeadAstrayAreFailures(t *testing.T) {
	for _, base := range []string{"http://one/eureka", "https://" + userInfo + "one/eureka", "https://alice:s3c%zz@two", "/login?next="} {
		inWorld(t, func(w *world) {
			w.serve("one", redirect(base))
			w.follow("https://" + userInfo + "one/eureka")
			assert.Regexp(w, "status 302|more than 5 redirects", w.logged())
			assertNoCredentials(w.T, w.logged())
			for _, r := range w.requests("") {
				assert.Equal(w, "https://one/eureka/apps/ORDERS", r.URL.String())
			}
		})
	}
}

// This one uses net/http's own transport, whose errors quote what a server sent.
func TestAServerThatEchoesCredentialsDoesNotGetThemLogged(t *testing.T) {
	for _, response := range []string{
		"%s\r\n\r\n",
		"HTTP/1.1 200 OK\r\nbad header %s\r\n\r\n",
		"HTTP/1.1 401 s3c %s\r\n\r\nalice:s3c",
		"HTTP/1.1 200 OK\r\n\r\n{\"application\":\"s3c %s\"}",
	} {
		w := newWorld(t)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				cancel()
			}
			conn, _, _ := http.NewResponseController(rw).Hijack()
			_, _ = fmt.Fprintf(conn, response, r.Header.Get("Authorization"))
			_ = conn.Close()
		}))
		servers := "http://" + userInfo + server.Listener.Addr().String()
		list, err := eureka.Instances(servers, "orders").First().Single(ctx)
		require.NoError(t, err)
		assert.Empty(t, list)
		text := fmt.Sprint(eureka.Register(ctx, servers, "orders", "a:80"), w.logged())
		assert.Contains(t, text, server.Listener.Addr().String())
		for _, part := range []string{"alice", "s3c", basic} {
			assert.NotContains(t, text, part)
		}
		server.Close()
	}
}
