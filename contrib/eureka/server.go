package eureka

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

const (
	maxReplyBytes = 32 << 20 // after decompression
	maxRedirects  = 5
)

// A server is one Eureka server. Its credentials are kept out of its URL, so
// that no error of net/http can quote them.
type server struct {
	base      *url.URL // with no slash at the end
	basic     string   // the credentials as they are sent, or ""
	transport http.RoundTripper
}

// parseServers names a bad entry by its position, since any part of it may be a password.
func parseServers(list string, transport http.RoundTripper) ([]*server, error) {
	var servers []*server
	for n, entry := range strings.Split(list, ",") {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		// A password with a bare / ? or # can parse, with its start as the host and its @ further on.
		u, err := url.Parse(strings.TrimRight(entry, "/"))
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" ||
			strings.ContainsAny(entry, "?#") || strings.Contains(u.Path, "@") {
			return nil, fmt.Errorf("eureka: server %d is not a URL of the form http[s]://[user:password@]host[:port]/path, "+
				"with any punctuation in the user and password percent-encoded", n+1)
		}
		s := &server{base: u, transport: transport}
		if u.User != nil {
			password, _ := u.User.Password()
			s.basic = base64.StdEncoding.EncodeToString([]byte(u.User.Username() + ":" + password))
			u.User = nil
		}
		servers = append(servers, s)
	}
	if servers == nil {
		return nil, errors.New("eureka: the list of servers is empty")
	}
	return servers, nil
}

// blame names the server in err. A broken one may echo the request, which net/http then quotes.
func (s *server) blame(err error) error {
	if s.basic != "" && strings.Contains(err.Error(), s.basic) {
		err = errors.New(strings.ReplaceAll(err.Error(), s.basic, "xxxxx"))
	}
	return fmt.Errorf("%s: %w", s.base.Host, err)
}

// A reply is a response that has been read and closed.
type reply struct {
	status int
	header http.Header
	body   []byte
}

// unexpected leaves out the server's own words, which may repeat the credentials.
func (r reply) unexpected() error {
	hint := ""
	switch r.status {
	case http.StatusUnauthorized:
		hint = ": check the user and password"
	case http.StatusForbidden:
		hint = ": it may have just started, or refuse this client"
	case http.StatusNotFound:
		hint = ": check the URL's path, which is usually /eureka or /eureka/v2"
	}
	return fmt.Errorf("status %d%s", r.status, hint)
}

// do makes a request for resource, an escaped path and query. It follows redirects itself:
// http.Client would turn a registration into a GET, and send credentials to other ports.
func (s *server) do(ctx context.Context, method, resource string, body []byte) (reply, error) {
	base := s.base
	for range 1 + maxRedirects {
		r, err := s.send(ctx, method, base, resource, body)
		if err != nil || r.status/100 != 3 {
			return r, err
		}
		if base = movedBase(base, resource, r.header.Get("Location")); base == nil {
			return reply{}, fmt.Errorf("%w: it leads out of Eureka's API, or from https to http", r.unexpected())
		}
	}
	return reply{}, fmt.Errorf("more than %d redirects", maxRedirects)
}

// movedBase returns the base URL under which location has resource, or nil if it isn't to be followed.
func movedBase(from *url.URL, resource, location string) *url.URL {
	here, err := url.Parse(resource)
	if err != nil {
		return nil
	}
	to, err := from.Parse(location)
	if err != nil || to.Scheme != from.Scheme && to.Scheme != "https" {
		return nil
	}
	path, same := strings.CutSuffix(to.Path, here.Path)
	if !same {
		return nil
	}
	return &url.URL{Scheme: to.Scheme, Host: to.Host, Path: path}
}

func (s *server) send(ctx context.Context, method string, base *url.URL, resource string, body []byte) (reply, error) {
	req, err := http.NewRequestWithContext(ctx, method, base.String()+resource, bytes.NewReader(body))
	if err != nil {
		return reply{}, err
	}
	req.Close = true // requests are rare, and an idle connection can die unseen
	req.Header.Set("Accept", "application/json")
	req.Header.Set("Accept-Encoding", "gzip") // Netflix's server compresses whatever is asked
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if s.basic != "" && strings.EqualFold(base.Host, s.base.Host) {
		req.Header.Set("Authorization", "Basic "+s.basic)
	}
	resp, err := s.transport.RoundTrip(req)
	if err != nil {
		return reply{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err = readBody(resp)
	return reply{resp.StatusCode, resp.Header, body}, err
}

func readBody(resp *http.Response) ([]byte, error) {
	var from io.Reader = resp.Body
	if strings.EqualFold(resp.Header.Get("Content-Encoding"), "gzip") {
		unzipped, err := gzip.NewReader(from)
		if errors.Is(err, io.EOF) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		from = unzipped
	}
	body, err := io.ReadAll(io.LimitReader(from, maxReplyBytes+1))
	if len(body) > maxReplyBytes {
		return nil, fmt.Errorf("the reply is over %d MiB", maxReplyBytes>>20)
	}
	return body, err
}
