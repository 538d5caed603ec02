// Package management reads a cluster's state through RabbitMQ's management
// HTTP API. It sends only GET requests.
//
// What the API tells depends on the version, on the user's tags and on whether
// statistics are collected. A fact that it does not tell is nil, be it a
// pointer, a slice or a map. A slice or map that is known to be empty is not nil.
package management

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

const (
	connectTimeout = 5 * time.Second
	// RabbitMQ waits 10 s for a silent peer, and some requests do so twice.
	requestTimeout = 30 * time.Second
	// endpointTimeout bounds all requests to one endpoint, retries included.
	endpointTimeout = 2 * time.Minute
	maxRetries      = 2
	maxReplyBytes   = 32 << 20
	// maxPageSize is the largest page that RabbitMQ serves.
	maxPageSize = 500
)

// Config says where the API is and how to log in.
type Config struct {
	// Endpoints are base URLs with any path prefix but without "/api", such as
	// "https://mq1.example.com:15671/rabbitmq". They are tried in order.
	Endpoints []string
	Username  string
	Password  string

	// CACertificate is PEM text. When set, it replaces the system's roots.
	CACertificate string
	// ClientCertificate and ClientKey are PEM text. Set both or neither.
	ClientCertificate string
	ClientKey         string
	// ServerName is the name to verify, if it is not the endpoint's host.
	ServerName string
}

// Client reads from the management API. It is safe for concurrent use.
type Client struct {
	endpoints          []*url.URL
	username, password string
	http               *retryablehttp.Client
	pageSize           int
}

// New checks the configuration. It contacts no endpoint.
func New(config Config) (*Client, error) {
	if len(config.Endpoints) == 0 {
		return nil, errors.New("no management endpoint is set")
	}
	endpoints := make([]*url.URL, len(config.Endpoints))
	for i, text := range config.Endpoints {
		endpoint, err := parseEndpoint(text)
		if err != nil {
			return nil, fmt.Errorf("management endpoint %d of %d %w", i+1, len(endpoints), err)
		}
		endpoints[i] = endpoint
	}
	if config.Username == "" {
		return nil, errors.New("no management username is set")
	}
	if strings.Contains(config.Username, ":") {
		return nil, errors.New("the management username has a colon, which HTTP basic authentication cannot carry")
	}
	tlsConfig, err := config.tls()
	if err != nil {
		return nil, err
	}
	return &Client{
		endpoints: endpoints,
		username:  config.Username,
		password:  config.Password,
		http:      newHTTPClient(tlsConfig),
		pageSize:  maxPageSize,
	}, nil
}

// parseEndpoint never repeats the text in an error: it may hold a password.
func parseEndpoint(text string) (*url.URL, error) {
	endpoint, err := url.Parse(text)
	switch {
	case err != nil, endpoint.Scheme != "http" && endpoint.Scheme != "https", endpoint.Hostname() == "":
		return nil, errors.New("is not a URL such as https://mq1.example.com:15671")
	case strings.Contains(text, "@"):
		return nil, errors.New("holds credentials; set the username and password instead")
	case endpoint.RawQuery != "", endpoint.Fragment != "":
		return nil, errors.New("has a query or a fragment; give only the scheme, host, port and path prefix")
	}
	if endpoint.Path == "" {
		endpoint.Path = "/"
	}
	return endpoint, nil
}

func (c Config) tls() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: c.ServerName}
	if c.CACertificate != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(c.CACertificate)) {
			return nil, errors.New("the management CA certificate holds no PEM certificate; give the file's text, not its path")
		}
	}
	if (c.ClientCertificate == "") != (c.ClientKey == "") {
		return nil, errors.New("the management client certificate and client key must be set together")
	}
	if c.ClientCertificate != "" {
		pair, err := tls.X509KeyPair([]byte(c.ClientCertificate), []byte(c.ClientKey))
		if err != nil {
			return nil, fmt.Errorf("the management client certificate and key are not a PEM pair: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func newHTTPClient(tlsConfig *tls.Config) *retryablehttp.Client {
	client := retryablehttp.NewClient()
	client.HTTPClient = &http.Client{
		Timeout: requestTimeout,
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSClientConfig:     tlsConfig,
			TLSHandshakeTimeout: connectTimeout,
			IdleConnTimeout:     requestTimeout,
		},
		// net/http would resend the password to another port or scheme of the same host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	client.Logger = nil
	client.RetryMax = maxRetries
	client.RetryWaitMin = 200 * time.Millisecond
	client.RetryWaitMax = 400 * time.Millisecond
	// Unlike the default, this ignores a proxy's Retry-After, which would hold up failover.
	client.Backoff = retryablehttp.LinearJitterBackoff
	client.CheckRetry = shouldRetry
	client.ErrorHandler = retryablehttp.PassthroughErrorHandler
	return client
}
