package auth

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"net"
	"net/url"
	"slices"
	"time"

	"github.com/MicahParks/keyfunc/v3"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/time/rate"

	"flashsale/internal/batch"
)

const (
	// keysRefresh is how often the keys are fetched, and how long a token is trusted
	// without a look at them. A key that the provider withdraws is refused within twice this.
	keysRefresh  = time.Minute
	fetchTimeout = 5 * time.Second
)

// errNoKey stands for the library's errors too, which may name internal addresses.
var errNoKey = errors.New("the provider has no such key")

var providerMethods = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}

// Provider is an identity provider whose tokens are accepted.
type Provider struct {
	keys      keyfunc.Keyfunc
	validator *jwt.Validator
	// staff is the subjects whose staff scopes count: some providers grant any scope that a browser asks for.
	staff map[string]bool
	// fetching lets all the tokens that name an unknown key wait for one fetch. On its own the
	// library has each wait for a fetch of its own, and so refuses most of a crowd at a rotation.
	fetching *batch.Batcher[string, struct{}]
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
		NoErrorReturnFirstHTTPReq: new(false), HTTPTimeout: fetchTimeout, RefreshInterval: keysRefresh,
		// A new key is fetched when its first token arrives, but made-up key ids cannot flood the provider.
		RefreshUnknownKID: rate.NewLimiter(1, 1), RateLimitWaitMax: time.Second + fetchTimeout,
		RefreshErrorHandlerFunc: func(string) func(context.Context, error) {
			return func(ctx context.Context, err error) {
				slog.WarnContext(ctx, "the identity provider's keys could not be fetched; the last ones stay in use", "error", err)
			}
		},
	})
	if err != nil {
		return nil, err
	}
	if found, _ := keys.Storage().KeyReadAll(ctx); len(found) == 0 {
		return nil, errors.New("it lists no keys; it should be the jwks_uri in the provider's /.well-known/openid-configuration")
	}
	p := &Provider{keys: keys, validator: jwt.NewValidator(jwt.WithIssuer(issuer), jwt.WithAudience(audience)), staff: map[string]bool{}}
	for _, subject := range staffSubjects {
		p.staff[subject] = true
	}
	p.fetching = batch.New(math.MaxInt, func(ids []string) ([]struct{}, error) {
		if i := slices.IndexFunc(ids, p.lacks); i >= 0 {
			_, _ = keys.Storage().KeyRead(ctx, ids[i]) // A miss fetches all the keys.
		}
		return make([]struct{}, len(ids)), nil
	})
	return p, nil
}

// lacks fetches nothing.
func (p *Provider) lacks(keyID string) bool {
	keys, _ := p.keys.Storage().KeyReadAll(context.Background()) // They are in memory.
	for _, key := range keys {
		if key.Marshal().KID == keyID {
			return false
		}
	}
	return true
}

func (p *Provider) key(token *jwt.Token) (any, error) {
	if id, named := token.Header["kid"].(string); named && p.lacks(id) {
		if _, err := p.fetching.Do(context.Background(), id); err != nil || p.lacks(id) {
			return nil, errNoKey
		}
	}
	key, err := p.keys.Keyfunc(token)
	if err != nil {
		return nil, errNoKey
	}
	return key, nil
}
