package auth

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"flashsale/internal/sale"
	"flashsale/internal/testenv"
)

func providerTokens(t *testing.T, secret, url string) *Tokens {
	t.Helper()
	provider, err := NewProvider(t.Context(), url, testenv.Issuer, testenv.Audience, []string{"boss"})
	if err != nil {
		t.Fatal(err)
	}
	tokens, err := NewTokens(secret, provider)
	if err != nil {
		t.Fatal(err)
	}
	return tokens
}

func TestProviderTokens(t *testing.T) {
	for _, algorithm := range []string{"RS256", "PS256", "ES256", "EdDSA"} {
		key, forger := testenv.NewKey(t, algorithm), testenv.NewKey(t, algorithm)
		forger.ID = key.ID
		tokens := providerTokens(t, "", testenv.StartProvider(t, key).URL)
		for name, c := range map[string]struct {
			token string
			valid bool
		}{
			"plain":             {key.Token("ann", nil), true},
			"several audiences": {key.Token("ann", testenv.Vars{"aud": []string{"other", testenv.Audience}}), true},
			"another audience":  {key.Token("ann", testenv.Vars{"aud": "other"}), false},
			"no audience":       {key.Token("ann", testenv.Vars{"aud": nil}), false},
			"another issuer":    {key.Token("ann", testenv.Vars{"iss": testenv.Issuer + "x"}), false},
			"no issuer":         {key.Token("ann", testenv.Vars{"iss": nil}), false},
			"no expiry":         {key.Token("ann", testenv.Vars{"exp": nil}), false},
			"expired":           {key.Token("ann", testenv.Vars{"exp": time.Now().Unix()}), false},
			"no subject":        {key.Token("", nil), false},
			"another's key":     {forger.Token("ann", nil), false},
		} {
			for range 2 { // The second answer may come from the cache.
				if caller, err := tokens.Verify("Bearer " + c.token); (err == nil) != c.valid || (caller != nil) != c.valid {
					t.Errorf("%s, %s: %+v, %v", algorithm, name, caller, err)
				}
			}
		}
	}
}

func TestStaffScopesCountOnlyForListedSubjects(t *testing.T) {
	key := testenv.NewKey(t, "ES256")
	tokens := providerTokens(t, testSecret, testenv.StartProvider(t, key).URL)
	for _, scope := range []any{"member " + ScopeAdmin, []string{"member", ScopeAdmin}} {
		for subject, staff := range map[string]bool{"boss": true, "Boss": false, "ann": false} {
			caller, err := tokens.Verify(key.Token(subject, testenv.Vars{"scope": scope}))
			if err != nil {
				t.Fatal(err)
			}
			enters := func(scope string) bool { return caller.MayEnter(&sale.Campaign{RequiredScope: &scope}) }
			if caller.IsStaff() != staff || enters(ScopeAdmin) != staff || !enters("member") || enters("mem") {
				t.Errorf("%s with %q is %+v", subject, scope, caller)
			}
		}
	}
	if caller, err := tokens.Verify(issue(t, "ann", ScopeAdmin)); err != nil || !caller.IsStaff() {
		t.Errorf("the secret's tokens need no list: %+v, %v", caller, err)
	}
}

func TestAlgorithmsAreNotConfused(t *testing.T) {
	key := testenv.NewKey(t, "RS256")
	url := testenv.StartProvider(t, key).URL
	der, err := x509.MarshalPKIXPublicKey(key.Private.Public())
	if err != nil {
		t.Fatal(err)
	}
	sign := func(method jwt.SigningMethod, with any) string {
		token := jwt.NewWithClaims(method, jwt.MapClaims{"sub": "boss", "iss": testenv.Issuer, "aud": testenv.Audience, "exp": time.Now().Add(time.Hour).Unix()})
		token.Header["kid"] = key.ID
		signed, err := token.SignedString(with)
		if err != nil {
			t.Fatal(err)
		}
		return signed
	}
	for _, secret := range []string{"", testSecret} {
		tokens := providerTokens(t, secret, url)
		if _, err := tokens.Verify(sign(jwt.SigningMethodRS256, key.Private)); err != nil {
			t.Fatal(err)
		}
		for name, token := range map[string]string{
			"the public key as a secret":    sign(jwt.SigningMethodHS256, der),
			"its PEM as a secret":           sign(jwt.SigningMethodHS256, pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})),
			"an empty secret":               sign(jwt.SigningMethodHS256, []byte{}),
			"none":                          sign(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType),
			"not the algorithm of the key":  sign(jwt.SigningMethodPS256, key.Private),
			"another kind of key, named so": sign(jwt.SigningMethodES256, testenv.NewKey(t, "ES256").Private),
		} {
			if caller, err := tokens.Verify(token); err == nil {
				t.Errorf("%s: %+v", name, caller)
			}
		}
	}
	if caller, err := testTokens(t).Verify(key.Token("ann", nil)); err == nil {
		t.Errorf("without a provider: %+v", caller)
	}
}

func TestWrongKeyAddressesAreRefused(t *testing.T) {
	discovery := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(`{"issuer":"x"}`)) }))
	defer discovery.Close()
	for name, url := range map[string]string{
		"no URL": "keys.json", "not HTTP": "ftp://127.0.0.1/keys", "no keys": discovery.URL, "down": testenv.StartProvider(t).URL,
	} {
		if _, err := NewProvider(t.Context(), url, testenv.Issuer, testenv.Audience, nil); err == nil {
			t.Errorf("%s: it was accepted", name)
		}
	}
}

// inProcess answers every HTTP request with a handler after a delay, with no socket, so that the test's clock can be a false one.
type inProcess struct{ http.Handler }

func (p inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	time.Sleep(300 * time.Millisecond)
	w := httptest.NewRecorder()
	p.ServeHTTP(w, r)
	return w.Result(), nil
}

func withFalseClock(t *testing.T, key *testenv.Key, test func(*testing.T, *testenv.Provider, *Tokens)) {
	provider := testenv.StartProvider(t, key)
	http.DefaultClient.Transport = inProcess{provider}
	defer func() { http.DefaultClient.Transport = nil }()
	synctest.Test(t, func(t *testing.T) {
		if _, err := NewProvider(t.Context(), "http://login.example.com/keys", testenv.Issuer, testenv.Audience, nil); err == nil {
			t.Error("plain HTTP was accepted off loopback")
		}
		test(t, provider, providerTokens(t, "", provider.URL))
		time.Sleep(time.Second) // A fetch may be under way.
	})
}

func TestKeyRotation(t *testing.T) {
	old, next := testenv.NewKey(t, "ES256"), testenv.NewKey(t, "ES256")
	withFalseClock(t, old, func(t *testing.T, provider *testenv.Provider, tokens *Tokens) {
		kept := old.Token("ann", nil)
		check := func(when, token string, valid bool) {
			if _, err := tokens.Verify(token); (err == nil) != valid {
				t.Errorf("%s: %v", when, err)
			}
		}
		check("at first", kept, true)

		provider.Publish(old, next)
		var crowd sync.WaitGroup
		for i := range 100 {
			crowd.Go(func() { check("in a crowd with the new key", next.Token(strconv.Itoa(i), nil), true) })
		}
		if crowd.Wait(); provider.Fetches() != 2 {
			t.Errorf("the keys were fetched %d times", provider.Fetches())
		}

		provider.Publish()
		time.Sleep(5 * keysRefresh)
		check("with the provider down", kept, true)

		provider.Publish(next)
		time.Sleep(2*keysRefresh + time.Second)
		check("with its key withdrawn", kept, false)
		check("with the key that is left", next.Token("ann", nil), true)
	})
}

func TestMadeUpKeysDoNotFloodTheProvider(t *testing.T) {
	key := testenv.NewKey(t, "ES256")
	withFalseClock(t, key, func(t *testing.T, provider *testenv.Provider, tokens *Tokens) {
		var crowd sync.WaitGroup
		for i := range 300 {
			time.Sleep(10 * time.Millisecond)
			madeUp := *key
			madeUp.ID = strconv.Itoa(i)
			crowd.Go(func() {
				if _, err := tokens.Verify(madeUp.Token("ann", nil)); err == nil {
					t.Error("a made-up key passed")
				}
			})
		}
		began := time.Now()
		if _, err := tokens.Verify(key.Token("ann", nil)); err != nil || time.Since(began) > 0 {
			t.Errorf("a known key waited %v: %v", time.Since(began), err)
		}
		if crowd.Wait(); provider.Fetches() > 6 {
			t.Errorf("the keys were fetched %d times for 3 s of requests", provider.Fetches())
		}
	})
}

func TestARememberedTokenStillExpires(t *testing.T) {
	key := testenv.NewKey(t, "ES256")
	withFalseClock(t, key, func(t *testing.T, _ *testenv.Provider, tokens *Tokens) {
		expiry := time.Now().Add(10 * time.Second).Truncate(time.Second)
		token := key.Token("ann", testenv.Vars{"exp": expiry.Unix()})
		if _, err := tokens.Verify(token); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Until(expiry))
		if _, err := tokens.Verify(token); !errors.Is(err, ErrExpired) {
			t.Errorf("on the second: %v", err)
		}
	})
}
