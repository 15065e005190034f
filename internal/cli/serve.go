package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"flashsale/internal/app"
	"flashsale/internal/auth"
	"flashsale/internal/catalog"
	"flashsale/internal/httpserver"
)

// linkLifetime is that of the tokens in the links that start-up prints.
const linkLifetime = 24 * time.Hour

type serveCommand struct{}

// node checks the settings that need no store or address.
func (s *settings) node() (config app.Config, err error) {
	config = app.Config{Policy: catalog.Policy(s.InvalidateOnOrder), OrderTimeout: s.OrderTimeout, BuyerRate: s.BuyerRate, MaxSubscriptions: s.MaxSubscriptions}
	if config.Stores, err = s.stores(); err != nil {
		return config, err
	}
	if config.Origins, err = httpserver.ParseOrigins(s.AllowedOrigins); err != nil {
		return config, app.SettingError("ALLOWED_ORIGINS", err)
	}
	if config.Webhooks, err = s.webhooks(); err != nil {
		return config, err
	}
	switch {
	case s.OrderTimeout < time.Second:
		return config, app.SettingError("ORDER_TIMEOUT", errors.New("it is at least 1s"))
	case !(s.BuyerRate >= 0.001):
		return config, app.SettingError("BUYER_RATE", errors.New("it is at least 0.001"))
	case s.MaxSubscriptions < 1:
		return config, app.SettingError("MAX_SUBSCRIPTIONS", errors.New("it is at least 1"))
	}
	return config, oneOf("INVALIDATE_ON_ORDER", config.Policy, catalog.PolicyItem, catalog.PolicyAll, catalog.PolicyNone)
}

func (serveCommand) Run(ctx context.Context, s *settings) error {
	config, err := s.node()
	if err != nil {
		return err
	}
	if config.Listener, err = net.Listen("tcp", s.Addr); err != nil {
		return app.SettingError("ADDR", err)
	}
	address := config.Listener.Addr().(*net.TCPAddr)
	if config.Stores.Embedded() && !address.IP.IsLoopback() && !s.Embedded {
		return app.SettingError("ADDR", fmt.Errorf("%s is not loopback, and FLASHSALE_MYSQL_DSN and FLASHSALE_REDIS_URL are not set. "+
			"Set them, or set FLASHSALE_EMBEDDED=true to sell from the folder %s", s.Addr, s.DataDir))
	}
	if config.Ops, err = net.Listen("tcp", s.OpsAddr); err != nil {
		if s.OpsAddr != defaultOpsAddr {
			return app.SettingError("OPS_ADDR", err)
		}
		slog.Warn("metrics are not served: set FLASHSALE_OPS_ADDR to a free address", "error", err)
	}
	provider, err := s.provider(ctx)
	if err != nil {
		return err
	}
	if config.Tokens, err = s.tokens(provider); err != nil {
		return err
	}
	config.Demo = config.Stores.Embedded() && address.IP.IsLoopback() && s.JWTSecret == "" && provider == nil
	config.Ready = func(demo bool) {
		slog.Info("serving", "addr", address.String(), "embedded", config.Stores.Embedded())
		if config.Demo {
			greet("http://"+address.String(), config.Tokens, demo)
		}
	}
	return app.Serve(ctx, config)
}

// greet prints tokens, so it is only for a shop on loopback with a secret of its own making: elsewhere they would land in shared logs.
func greet(base string, tokens *auth.Tokens, demo bool) {
	buyer, _ := tokens.Issue("demo-buyer", nil, linkLifetime) // Only a bad subject fails.
	staff, _ := tokens.Issue("admin", []string{auth.ScopeAdmin}, linkLifetime)
	fmt.Printf("\nThe API is at %s/graphql\n\n", base)
	for _, link := range []struct{ title, path, token string }{
		{"Demo shop", "/", buyer},
		{"Console", "/console", staff},
		{"Playground, as a buyer", "/playground", buyer},
		{"Playground, as staff", "/playground", staff},
	} {
		fmt.Printf("%s:\n  %s%s#token=%s\n\n", link.title, base, link.path, link.token)
	}
	if demo {
		fmt.Printf("Place an order (the same key gives the same order):\n"+
			`  curl %s/graphql -H 'Content-Type: application/json' -H 'Authorization: Bearer %s' `+
			`-d '{"query":"mutation { placeOrder(input: {skuId: \"%s\", idempotencyKey: \"first-order\"}) { order { id status total { amount currencyCode } } errors { code message } } }"}'`+
			"\n\n", base, buyer, app.DemoSkuID)
	}
}
