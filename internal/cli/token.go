package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"flashsale/internal/auth"
)

type tokenCommand struct {
	Buyer string        `env:"-" placeholder:"ID" help:"The buyer that the token stands for."`
	Admin bool          `env:"-" help:"Add the scope flashsale:admin. Without --buyer, the subject is \"admin\"."`
	Scope []string      `env:"-" help:"Add a scope, such as flashsale:catalog, flashsale:orders or flashsale:payments."`
	TTL   time.Duration `env:"-" default:"1h" help:"How long the token lasts."`
}

func (c tokenCommand) Run(s *settings) error {
	if c.Buyer == "" && !c.Admin {
		return errors.New("token needs --buyer ID or --admin")
	}
	if c.TTL < time.Second {
		return errors.New("--ttl is at least 1s")
	}
	scopes := strings.Fields(strings.Join(c.Scope, " "))
	for _, scope := range scopes {
		if strings.HasPrefix(scope, "flashsale:") && !slices.Contains(auth.StaffScopes(), scope) {
			return fmt.Errorf("--scope: %q is not one of %q", scope, auth.StaffScopes())
		}
	}
	if c.Admin {
		scopes = append(scopes, auth.ScopeAdmin)
	}
	tokens, err := s.tokens(nil)
	if err != nil {
		return err
	}
	token, err := tokens.Issue(cmp.Or(c.Buyer, "admin"), scopes, c.TTL)
	if err == nil {
		_, err = fmt.Println(token)
	}
	return err
}
