package webhook

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"flashsale/internal/store"
)

const (
	requestTimeout = 15 * time.Second
	// mostReplyBytes is read of a reply, so that its connection can be used again.
	mostReplyBytes = 64 << 10
)

// Endpoint is the receiver of a shop's events.
type Endpoint struct {
	url    *url.URL
	signer *standardwebhooks.Webhook
	client *http.Client
}

// ParseURL checks a receiver's address. Its error does not repeat the address, which may hold a password.
func ParseURL(address string) (*url.URL, error) {
	parsed, err := url.Parse(address)
	if err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Hostname() == "" {
		return nil, errors.New("it is not an http:// or https:// URL")
	}
	return parsed, nil
}

// NewEndpoint makes an endpoint, unless the secret is not one that Standard Webhooks allows.
func NewEndpoint(address *url.URL, secret string) (*Endpoint, error) {
	encoded, prefixed := strings.CutPrefix(secret, "whsec_")
	key, err := base64.StdEncoding.DecodeString(encoded)
	if !prefixed || err != nil || len(key) < 24 || len(key) > 64 {
		return nil, errors.New("it is not whsec_ and then 24 to 64 bytes in base64; make one with `echo whsec_$(openssl rand -base64 32)`")
	}
	signer, err := standardwebhooks.NewWebhookRaw(key)
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = requestsAtOnce, requestsAtOnce
	return &Endpoint{address, signer, &http.Client{
		Transport: transport, Timeout: requestTimeout,
		// A redirect would hand buyers' data to an address that the operator never chose.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, err
}

// post makes one attempt.
func (e *Endpoint) post(ctx context.Context, hook store.Webhook, now time.Time) error {
	signature, err := e.signer.Sign(hook.EventID, now, hook.Body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url.String(), bytes.NewReader(hook.Body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "flashsale")
	request.Header.Set(standardwebhooks.HeaderWebhookID, hook.EventID)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	reply, err := e.client.Do(request)
	if err != nil {
		return errors.Unwrap(err) // Without the URL, whose query may hold a secret.
	}
	defer reply.Body.Close()
	_, _ = io.CopyN(io.Discard, reply.Body, mostReplyBytes) // The status alone decides.
	if reply.StatusCode/100 != 2 {
		return fmt.Errorf("the receiver answered %d", reply.StatusCode)
	}
	return nil
}
