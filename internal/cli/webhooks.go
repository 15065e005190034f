package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"flashsale/internal/app"
	"flashsale/internal/webhook"
)

// webhooks is nil if they are off.
func (s *settings) webhooks() (*webhook.Endpoint, error) {
	switch {
	case s.WebhookURL == "" && s.WebhookSecret == "":
		return nil, nil
	case s.WebhookURL == "":
		return nil, app.SettingError("WEBHOOK_URL", errors.New("it is not set, though FLASHSALE_WEBHOOK_SECRET is; set both, or neither"))
	}
	address, err := webhook.ParseURL(s.WebhookURL)
	if err != nil {
		return nil, app.SettingError("WEBHOOK_URL", err)
	}
	endpoint, err := webhook.NewEndpoint(address, s.WebhookSecret)
	return endpoint, app.SettingError("WEBHOOK_SECRET", err)
}

type webhooksCommand struct {
	Resend bool `env:"-" help:"Queue the given-up events again, for another three days."`
}

func (c webhooksCommand) Run(ctx context.Context, s *settings) error {
	stores, err := s.attach(ctx)
	if err != nil {
		return err
	}
	defer stores.Close()
	if c.Resend {
		resent, err := stores.SQL.ResendWebhooks(ctx, stores.Monitor.Now())
		fmt.Println("queued again:", resent)
		return err
	}
	counts, err := stores.SQL.Chores.CountWebhooks(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("waiting: %d\ngiven up: %d\n", counts.Waiting, counts.GivenUp)
	if counts.Waiting > 0 {
		fmt.Println("oldest waiting:", stores.Monitor.Now().Sub(counts.OldestAt).Round(time.Second))
	}
	cause, err := stores.SQL.Chores.LastWebhookError(ctx)
	if cause != "" {
		fmt.Println("last error:", cause)
	}
	return err
}
