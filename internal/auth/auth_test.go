package auth

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"flashsale/internal/sale"
)

var testSecret = strings.Repeat("s", MinSecretBytes)

func testTokens(t *testing.T) *Tokens {
	t.Helper()
	tokens, err := NewTokens(testSecret, nil)
	if err != nil {
		t.Fatal(err)
	}
	return tokens
}

func issue(t *testing.T, subject string, scopes ...string) string {
	t.Helper()
	token, err := testTokens(t).Issue(subject, scopes, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	return token
}

func TestShortSecretIsRefused(t *testing.T) {
	if _, err := NewTokens(testSecret[1:], nil); err == nil {
		t.Error("it was accepted")
	}
}

func TestScopesGrantRights(t *testing.T) {
	for scope, want := range map[string][3]bool{
		"":                                   {},
		"admin FLASHSALE:ADMIN flashsale:*":  {},
		"flashsale:administrator":            {},
		"flashsale:catalog":                  {true, false, false},
		"openid  flashsale:orders":           {false, true, false},
		"flashsale:payments":                 {false, true, true},
		"flashsale:orders flashsale:catalog": {true, true, false},
		"flashsale:admin":                    {true, true, true},
	} {
		caller, err := testTokens(t).Verify("Bearer " + issue(t, "ann", scope))
		if err != nil {
			t.Fatal(err)
		}
		own, other := &sale.Order{BuyerID: "ann"}, &sale.Order{BuyerID: "Ann"}
		if got := [3]bool{caller.Can(EditCatalog), caller.Sees(other), caller.Cancels(other)}; got != want || !caller.Sees(own) || !caller.Cancels(own) {
			t.Errorf("%q: edits, sees and cancels are %v, want %v", scope, got, want)
		}
	}
}

func TestHeaderForms(t *testing.T) {
	subject := strings.Repeat("b", sale.MaxBuyerBytes)
	for _, scheme := range []string{"Bearer ", "bearer  ", ""} {
		if caller, err := testTokens(t).Verify(scheme + issue(t, subject)); err != nil || caller.BuyerID != subject {
			t.Errorf("%q: %+v, %v", scheme, caller, err)
		}
	}
	if caller, err := testTokens(t).Verify(""); caller != nil || err != nil {
		t.Errorf("no header: %+v, %v", caller, err)
	}
}

func TestExpiryHasNoLeeway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		token := issue(t, "ann")
		time.Sleep(time.Minute - time.Millisecond)
		if _, err := testTokens(t).Verify(token); err != nil {
			t.Errorf("just before: %v", err)
		}
		time.Sleep(time.Millisecond)
		if _, err := testTokens(t).Verify(token); !errors.Is(err, ErrExpired) {
			t.Errorf("on the second: %v", err)
		}
	})
}

func TestBadTokens(t *testing.T) {
	later := time.Now().Add(time.Hour).Unix()
	sign := func(method jwt.SigningMethod, claims jwt.MapClaims) string {
		token, err := jwt.NewWithClaims(method, claims).SignedString([]byte(testSecret))
		if err != nil {
			t.Fatal(err)
		}
		return token
	}
	buyer, admin := strings.Split(issue(t, "ann"), "."), strings.Split(issue(t, "ann", ScopeAdmin), ".")
	for name, header := range map[string]string{
		"no token":          "Bearer ",
		"another scheme":    "Basic " + issue(t, "ann"),
		"changed claims":    buyer[0] + "." + admin[1] + "." + buyer[2],
		"no signature":      admin[0] + "." + admin[1] + ".",
		"another algorithm": sign(jwt.SigningMethodHS512, jwt.MapClaims{"sub": "ann", "exp": later}),
		"no expiry":         sign(jwt.SigningMethodHS256, jwt.MapClaims{"sub": "ann"}),
		"not yet valid":     sign(jwt.SigningMethodHS256, jwt.MapClaims{"sub": "ann", "exp": later, "nbf": later}),
		"no subject":        sign(jwt.SigningMethodHS256, jwt.MapClaims{"exp": later}),
		"a long subject":    sign(jwt.SigningMethodHS256, jwt.MapClaims{"sub": strings.Repeat("b", 256), "exp": later}),
	} {
		if caller, err := testTokens(t).Verify(header); caller != nil || err == nil {
			t.Errorf("%s: %+v, %v", name, caller, err)
		}
	}
}
