package testenv

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"maps"
	"math/big"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// The iss and aud of a Provider's tokens.
const (
	Issuer   = "https://login.example.com/"
	Audience = "flashsale"
)

// Provider is an identity provider on loopback. It serves whichever keys the test publishes.
type Provider struct {
	URL string

	keys    atomic.Pointer[[]*Key]
	fetches atomic.Int64
}

// StartProvider starts a key server, which lasts until the test ends.
func StartProvider(t testing.TB, keys ...*Key) *Provider {
	p := &Provider{}
	p.Publish(keys...)
	server := httptest.NewServer(p)
	t.Cleanup(server.Close)
	p.URL = server.URL + "/keys"
	return p
}

// Publish replaces the keys. With none, the server answers 503.
func (p *Provider) Publish(keys ...*Key) { p.keys.Store(&keys) }

// Fetches counts the requests for the keys so far.
func (p *Provider) Fetches() int { return int(p.fetches.Load()) }

func (p *Provider) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	p.fetches.Add(1)
	var keys []Vars
	for _, key := range *p.keys.Load() {
		keys = append(keys, key.jwk())
	}
	if keys == nil {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_ = json.NewEncoder(w).Encode(Vars{"keys": keys})
}

// Options makes a shop accept the provider's tokens, and the staff scopes of these subjects.
func (p *Provider) Options(staff ...string) []Option {
	return []Option{
		Env("FLASHSALE_JWKS_URL", p.URL), Env("FLASHSALE_JWT_ISSUER", Issuer), Env("FLASHSALE_JWT_AUDIENCE", Audience),
		Env("FLASHSALE_STAFF_SUBJECTS", strings.Join(staff, ", ")),
	}
}

// Key is one of a provider's signing keys.
type Key struct {
	ID      string
	Method  jwt.SigningMethod
	Private crypto.Signer
}

// NewKey makes a key for RS256, PS256, ES256 or EdDSA.
func NewKey(t testing.TB, algorithm string) *Key {
	t.Helper()
	key := &Key{ID: rand.Text(), Method: jwt.GetSigningMethod(algorithm)}
	var err error
	switch algorithm {
	case "ES256":
		key.Private, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	case "EdDSA":
		_, key.Private, err = ed25519.GenerateKey(rand.Reader)
	default:
		key.Private, err = rsa.GenerateKey(rand.Reader, 2048)
	}
	return must(t, key, err)
}

// Token signs a token that is good for an hour. The changes replace its claims, and nil removes one.
func (k *Key) Token(subject string, changes Vars) string {
	claims := jwt.MapClaims{"sub": subject, "iss": Issuer, "aud": Audience, "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	token := jwt.NewWithClaims(k.Method, claims)
	token.Header["kid"] = k.ID
	signed, err := token.SignedString(k.Private)
	if err != nil {
		panic(err)
	}
	return signed
}

func (k *Key) jwk() Vars {
	encode := base64.RawURLEncoding.EncodeToString
	jwk := Vars{"kid": k.ID, "use": "sig", "alg": k.Method.Alg()}
	switch public := k.Private.Public().(type) {
	case *rsa.PublicKey:
		jwk["kty"], jwk["n"], jwk["e"] = "RSA", encode(public.N.Bytes()), encode(big.NewInt(int64(public.E)).Bytes())
	case *ecdsa.PublicKey:
		point, _ := public.Bytes() // The key is one that we made.
		jwk["kty"], jwk["crv"], jwk["x"], jwk["y"] = "EC", "P-256", encode(point[1:33]), encode(point[33:])
	case ed25519.PublicKey:
		jwk["kty"], jwk["crv"], jwk["x"] = "OKP", "Ed25519", encode(public)
	}
	return jwk
}
