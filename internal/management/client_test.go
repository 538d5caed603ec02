package management

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// These tests cover HTTP plumbing. What RabbitMQ replies is tested on real nodes.

const password = "correct horse"

type server struct {
	*httptest.Server
	requests atomic.Int32
}

func serve(t *testing.T, handler http.HandlerFunc) *server {
	s := &server{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		handler(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// leastAPI gives the least that a snapshot needs.
func leastAPI(w http.ResponseWriter, r *http.Request) {
	body, found := map[string]string{
		"/api/overview": `{"node": "rabbit@a", "erlang_version": "27"}`,
		"/api/nodes":    `[{"name": "rabbit@a"}]`,
		"/api/queues":   `{"items": []}`,
		"/api/whoami":   `{}`,
	}[r.URL.Path]
	if !found {
		http.NotFound(w, r)
		return
	}
	reply(http.StatusOK, body)(w, r)
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func stall(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func newClient(t *testing.T, endpoints ...string) *Client {
	t.Helper()
	client, err := New(Config{Endpoints: endpoints, Username: "ops", Password: password})
	if err != nil {
		t.Fatal(err)
	}
	client.http.RetryWaitMin, client.http.RetryWaitMax = time.Millisecond, time.Millisecond
	return client
}

func wantError(t *testing.T, err error, texts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %q", texts)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("no %q in: %v", text, err)
		}
	}
	if strings.Contains(err.Error(), password) {
		t.Errorf("the password is in: %v", err)
	}
}

func TestNewRefuses(t *testing.T) {
	valid := []string{"http://127.0.0.1"}
	for _, test := range []struct {
		config Config
		want   string
	}{
		{Config{}, "no management endpoint"},
		{Config{Endpoints: []string{"localhost:15672"}}, "not a URL"},
		{Config{Endpoints: []string{"http://ops:" + password + "@127.0.0.1"}}, "endpoint 1 of 1"},
		{Config{Endpoints: []string{"http://ops:12/34@127.0.0.1"}}, "credentials"},
		{Config{Endpoints: []string{"http://127.0.0.1/#/queues"}}, "fragment"},
		{Config{Endpoints: valid, Username: "a:b"}, "colon"},
		{Config{Endpoints: valid, CACertificate: "/etc/ca.pem"}, "not its path"},
		{Config{Endpoints: valid, ClientKey: password}, "together"},
		{Config{Endpoints: valid, ClientCertificate: "x", ClientKey: password}, "PEM pair"},
	} {
		test.config.Username = cmp.Or(test.config.Username, "ops")
		_, err := New(test.config)
		wantError(t, err, test.want)
	}
}

func TestSnapshotFailsOver(t *testing.T) {
	for name, test := range map[string]struct {
		handler  http.HandlerFunc
		requests int32
	}{
		"connection lost": {hangUp, maxRetries + 1},
		"unavailable":     {reply(http.StatusServiceUnavailable, ""), maxRetries + 1},
		"silent":          {stall, 1},
		"a web page":      {reply(http.StatusOK, "<html>"), 1},
		"another API":     {reply(http.StatusOK, "{}"), 1},
	} {
		t.Run(name, func(t *testing.T) {
			bad, good := serve(t, test.handler), serve(t, http.StripPrefix("/mq", http.HandlerFunc(leastAPI)).ServeHTTP)
			client := newClient(t, bad.URL, good.URL+"/mq/")
			client.http.HTTPClient.Timeout = time.Second
			if _, err := client.Snapshot(t.Context()); err != nil || good.requests.Load() == 0 {
				t.Fatalf("the good endpoint got %d requests: %v", good.requests.Load(), err)
			}
			if got := bad.requests.Load(); got != test.requests {
				t.Errorf("the bad endpoint got %d requests, want %d", got, test.requests)
			}
		})
	}
}

func TestErrorNamesEveryEndpoint(t *testing.T) {
	a, b := serve(t, reply(http.StatusBadGateway, "")), serve(t, http.NotFound)
	client := newClient(t, a.URL, b.URL)
	_, err := client.Snapshot(t.Context())
	wantError(t, err, a.URL, "502", b.URL, "path prefix")
	_, err = client.Health(t.Context())
	wantError(t, err, a.URL, "502", b.URL, "path prefix")
}

func TestRefusedLoginFailsAtOnce(t *testing.T) {
	refusing := serve(t, reply(http.StatusUnauthorized, fmt.Sprintf(`{"reason": "%s is wrong"}`, password)))
	next := serve(t, leastAPI)
	_, err := newClient(t, refusing.URL, next.URL).Snapshot(t.Context())
	wantError(t, err, "401")
	if !errors.Is(err, ErrUnauthorized) || refusing.requests.Load() != 1 || next.requests.Load() != 0 {
		t.Errorf("after %d and %d requests: %v", refusing.requests.Load(), next.requests.Load(), err)
	}
}

func TestTLSErrorFailsAtOnce(t *testing.T) {
	untrusted := httptest.NewUnstartedServer(http.HandlerFunc(leastAPI))
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	t.Cleanup(untrusted.Close)
	plain := serve(t, leastAPI)

	for _, first := range []string{untrusted.URL, strings.Replace(plain.URL, "http:", "https:", 1)} {
		_, err := newClient(t, first, plain.URL).Snapshot(t.Context())
		if !errors.Is(err, ErrTLS) || plain.requests.Load() != 0 {
			t.Errorf("%s: %v", first, err)
		}
	}
}

func TestRedirectIsNotFollowed(t *testing.T) {
	target := serve(t, leastAPI)
	redirecting := serve(t, http.RedirectHandler(target.URL+"/api/overview", http.StatusFound).ServeHTTP)
	_, err := newClient(t, redirecting.URL).Snapshot(t.Context())
	wantError(t, err, "redirects are not followed")
	if target.requests.Load() != 0 {
		t.Error("the redirect was followed")
	}
}

func TestReplySizeIsBounded(t *testing.T) {
	huge := serve(t, reply(http.StatusOK, strings.Repeat(" ", maxReplyBytes+1)))
	_, err := newClient(t, huge.URL).Snapshot(t.Context())
	wantError(t, err, "larger than 32 MiB")
}

func TestCallersDeadlineHolds(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := newClient(t, serve(t, stall).URL).Snapshot(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestHealthDoesNotRetry503(t *testing.T) {
	var checks atomic.Int32
	withCheckReply := func(body string) string {
		return serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/api/health/checks/node-is-quorum-critical" {
				leastAPI(w, r)
				return
			}
			checks.Add(1)
			reply(http.StatusServiceUnavailable, body)(w, r)
		}).URL
	}
	node, balancer := withCheckReply(`{"status": "failed", "reason": "why"}`), withCheckReply("no backend")
	health, err := newClient(t, node, balancer).Health(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if got := health[0]; !got.QuorumCritical || checks.Load() != 2 {
		t.Errorf("got %+v after %d checks", got, checks.Load())
	}
	wantError(t, health[1].Err, "503")
}
