package auth

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/url"
	"time"

	"github.com/MicahParks/keyfunc/v3"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/time/rate"
)

// keysRefresh is how often the keys are fetched, and how long a token is trusted
// without a look at them. A key that the provider withdraws is refused within twice this.
const keysRefresh = time.Minute

var providerMethods = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}

// Provider is an identity provider whose tokens are accepted.
type Provider struct {
	keys      keyfunc.Keyfunc
	validator *jwt.Validator
	// staff is the subjects whose staff scopes count: some providers grant any scope that a browser asks for.
	staff map[string]bool
}

// NewProvider fetches the provider's keys, and keeps them current until ctx ends.
func NewProvider(ctx context.Context, jwksURL, issuer, audience string, staffSubjects []string) (*Provider, error) {
	address, err := url.Parse(jwksURL)
	if err != nil || address.Host == "" {
		return nil, errors.New("it is not a URL")
	}
	local := address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback()
	if address.Scheme != "https" && (address.Scheme != "http" || !local) {
		return nil, errors.New("it must be https, unless it is on loopback: whoever can change the keys on their way can sign in as anyone")
	}
	keys, err := keyfunc.NewDefaultOverrideCtx(ctx, []string{jwksURL}, keyfunc.Override{
		NoErrorReturnFirstHTTPReq: new(false), HTTPTimeout: 5 * time.Second, RefreshInterval: keysRefresh,
		// A new key is fetched when its first token arrives, but made-up key ids cannot flood the provider.
		RefreshUnknownKID: rate.NewLimiter(1, 1), RateLimitWaitMax: 2 * time.Second,
		RefreshErrorHandlerFunc: func(string) func(context.Context, error) {
			return func(ctx context.Context, err error) {
				slog.WarnContext(ctx, "the identity provider's keys could not be fetched; the last ones stay in use", "error", err)
			}
		},
	})
	if err != nil {
		return nil, err
	}
	p := &Provider{keys, jwt.NewValidator(jwt.WithIssuer(issuer), jwt.WithAudience(audience)), map[string]bool{}}
	for _, subject := range staffSubjects {
		p.staff[subject] = true
	}
	return p, nil
}
