package auth

import (
	"strings"
	"testing"
	"time"
)

func TestARememberedTokenGivesTheSameCaller(t *testing.T) {
	tokens, _ := NewTokens(testSecret, nil)
	for subject, scopes := range map[string][]string{"a": nil, "é ü": {"members"}, strings.Repeat("x", 255): {ScopePayments, "members"}} {
		token, _ := tokens.Issue(subject, scopes, time.Hour)
		first, err := tokens.Verify(token)
		if again, _ := tokens.Verify(token); err != nil || *again != *first || first.BuyerID != subject {
			t.Errorf("got %+v, %v and then %+v", first, err, again)
		}
	}
}
