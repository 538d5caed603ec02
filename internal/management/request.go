package management

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/hashicorp/go-retryablehttp"
)

const healthChecksPath = "health/checks/"

// endpoint sends requests to one of the client's endpoints.
type endpoint struct {
	client *Client
	base   *url.URL
}

// get decodes the reply from a path below /api. Any status but 200 is a *statusError.
func get[T any](ctx context.Context, e endpoint, path string, query url.Values) (T, error) {
	var reply T
	body, err := e.fetch(ctx, path, query)
	if err != nil {
		return reply, err
	}
	if err := json.Unmarshal(body, &reply); err != nil {
		return reply, fmt.Errorf("GET /api/%s: the reply is not the management API's: %w", path, err)
	}
	return reply, nil
}

func (e endpoint) fetch(ctx context.Context, path string, query url.Values) ([]byte, error) {
	target := e.base.JoinPath("api", path)
	target.RawQuery = query.Encode()
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, err
	}
	// No Accept header: with one, RabbitMQ 3 answers 406 instead of 404 for a path that it lacks.
	request.SetBasicAuth(e.client.username, e.client.password)

	response, err := e.client.http.Do(request)
	if response != nil {
		defer response.Body.Close()
	}
	if isTLSFailure(err) {
		return nil, fmt.Errorf("%w: %w; check the scheme, the CA certificate, the server name and the client certificate", ErrTLS, err)
	}
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("GET /api/%s: %w", path, err)
	case len(body) > maxReplyBytes:
		return nil, fmt.Errorf("GET /api/%s: the reply is larger than %d MiB", path, maxReplyBytes>>20)
	case response.StatusCode != http.StatusOK:
		return nil, &statusError{path: path, status: response.StatusCode, reason: e.reason(request, body), body: body}
	}
	return body, nil
}

// reason is RabbitMQ's explanation of a failure. A gateway may echo the
// request in its own, so one that holds the credentials is dropped.
func (e endpoint) reason(request *retryablehttp.Request, body []byte) string {
	var reply struct{ Reason string }
	if json.Unmarshal(body, &reply) != nil {
		return ""
	}
	token := strings.TrimPrefix(request.Header.Get("Authorization"), "Basic ")
	for _, secret := range []string{e.client.password, token} {
		if secret != "" && strings.Contains(reply.Reason, secret) {
			return ""
		}
	}
	return reply.Reason
}

func shouldRetry(ctx context.Context, response *http.Response, err error) (bool, error) {
	if isTLSFailure(err) {
		return false, nil
	}
	// After a timeout, the next endpoint is a better bet than a second wait.
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
		return false, nil
	}
	if err == nil && response.StatusCode == http.StatusServiceUnavailable &&
		strings.Contains(response.Request.URL.Path, "/api/"+healthChecksPath) {
		return false, nil
	}
	return retryablehttp.DefaultRetryPolicy(ctx, response, err)
}

// object is a JSON object. Erlang encodes an empty one as [] in places.
type object[V any] map[string]V

func (o *object[V]) UnmarshalJSON(data []byte) error {
	if string(data) == "[]" {
		*o = object[V]{}
		return nil
	}
	return json.Unmarshal(data, (*map[string]V)(o))
}
