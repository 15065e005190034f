package auth

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"flashsale/internal/sale"
)

// MinSecretBytes is the shortest HS256 secret.
const MinSecretBytes = 32

// ErrExpired is the reason against a token whose time has passed.
var ErrExpired = errors.New("the token has expired")

var errSubject = fmt.Errorf("a token's sub names the buyer in 1 to %d bytes", sale.MaxBuyerBytes)

type claims struct {
	jwt.RegisteredClaims
	// Scope is a string of words or, from some providers, a list.
	Scope jwt.ClaimStrings `json:"scope"`
}

// Tokens checks tokens against a secret, a provider's keys, or both, and signs with the secret.
type Tokens struct {
	secret   []byte
	provider *Provider
	parser   *jwt.Parser
	verified verified
}

// NewTokens needs a secret, a provider or both. It refuses a secret that is short enough to guess.
func NewTokens(secret string, provider *Provider) (*Tokens, error) {
	methods := []string{}
	if provider != nil {
		methods = append(methods, providerMethods...)
	}
	if secret != "" || provider == nil {
		if len(secret) < MinSecretBytes {
			return nil, fmt.Errorf("it has %d bytes, and needs %d or more", len(secret), MinSecretBytes)
		}
		methods = append(methods, jwt.SigningMethodHS256.Name)
	}
	return &Tokens{
		secret: []byte(secret), provider: provider, parser: jwt.NewParser(jwt.WithValidMethods(methods), jwt.WithExpirationRequired()),
		verified: newVerified(),
	}, nil
}

func validSubject(subject string) bool { return subject != "" && len(subject) <= sale.MaxBuyerBytes }

// Issue signs a token with the secret.
func (t *Tokens) Issue(subject string, scopes []string, ttl time.Duration) (string, error) {
	if !validSubject(subject) {
		return "", errSubject
	}
	c := jwt.MapClaims{"sub": subject, "exp": time.Now().Add(ttl).Unix()}
	if len(scopes) > 0 {
		c["scope"] = strings.Join(scopes, " ")
	}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, c).SignedString(t.secret)
}

// Verify checks the value of an Authorization header. It gives nil for an empty one. Its errors are safe to show.
func (t *Tokens) Verify(authorization string) (*Caller, error) {
	if authorization == "" {
		return nil, nil
	}
	token := authorization
	if scheme, rest, ok := strings.Cut(authorization, " "); ok && strings.EqualFold(scheme, "Bearer") {
		token = strings.TrimSpace(rest)
	}
	key, now := sha256.Sum256([]byte(token)), time.Now()
	if known := t.verified.get(key, now); known != nil {
		return known, nil
	}
	caller, trusted, err := t.check(token)
	if err != nil {
		return nil, err
	}
	t.verified.set(key, caller, now.Add(min(trusted, caller.ExpiresAt.Sub(now))))
	return caller, nil
}

// check also gives how long its verdict may be reused.
func (t *Tokens) check(token string) (_ *Caller, trusted time.Duration, _ error) {
	var c claims
	parsed, err := t.parser.ParseWithClaims(token, &c, t.key)
	fromProvider := err == nil && parsed.Method != jwt.SigningMethodHS256
	if fromProvider {
		err = t.provider.validator.Validate(c)
	}
	switch {
	case errors.Is(err, jwt.ErrTokenExpired):
		return nil, 0, ErrExpired
	case err != nil:
		return nil, 0, fmt.Errorf("the token is not valid: %.200s", err.Error())
	case !validSubject(c.Subject):
		return nil, 0, errSubject
	}
	caller := &Caller{BuyerID: c.Subject, ExpiresAt: c.ExpiresAt.Time, scope: strings.Join(c.Scope, " ")}
	if !fromProvider || t.provider.staff[c.Subject] {
		for scope := range strings.FieldsSeq(caller.scope) {
			caller.rights |= rightsOf[scope]
		}
	}
	if fromProvider {
		return caller, keysRefresh, nil
	}
	return caller, 24 * time.Hour, nil
}

// key is chosen by the kind of algorithm, so a public key is never taken for a secret, nor the other way round.
func (t *Tokens) key(token *jwt.Token) (any, error) {
	if token.Method == jwt.SigningMethodHS256 {
		return t.secret, nil
	}
	return t.provider.key(token)
}
