package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"flashsale/internal/app"
	"flashsale/internal/embedded"
	"flashsale/internal/link"
)

const defaultOpsAddr = "127.0.0.1:9464"

// settings are flags, and also variables: --mysql-dsn is FLASHSALE_MYSQL_DSN.
type settings struct {
	Addr              string        `default:"127.0.0.1:8080" help:"Address of the API, the web pages and the health checks."`
	OpsAddr           string        `default:"${ops_addr}" help:"Address of /metrics and /debug/pprof."`
	MysqlDSN          string        `name:"mysql-dsn" placeholder:"DSN" help:"MySQL or MariaDB, as user:password@tcp(host:3306)/database. With neither store set, the shop is embedded."`
	RedisURL          string        `placeholder:"URL" help:"Redis or Valkey, as redis://host:6379."`
	RedisMode         link.Mode     `default:"single" help:"single, cluster or sentinel."`
	DataDir           string        `default:"./flashsale-data" help:"Folder of an embedded shop."`
	Embedded          bool          `help:"Allow an embedded shop on an address other than loopback."`
	JWTSecret         string        `name:"jwt-secret" placeholder:"SECRET" help:"HS256 secret of 32 bytes or more. An embedded shop makes its own."`
	JWKSURL           string        `name:"jwks-url" placeholder:"URL" help:"An identity provider's keys. It needs an issuer and an audience."`
	JWTIssuer         string        `name:"jwt-issuer" placeholder:"ISS" help:"The iss of the provider's tokens."`
	JWTAudience       string        `name:"jwt-audience" placeholder:"AUD" help:"The aud of the provider's tokens."`
	StaffSubjects     []string      `placeholder:"SUB" help:"Subjects whose staff scopes count in the provider's tokens, with commas between."`
	AllowedOrigins    string        `placeholder:"ORIGINS" help:"Other sites whose pages may use the API, such as https://shop.example.com, with commas between."`
	BuyerRate         float64       `default:"20" help:"Orders, cancels and joins a second for each buyer on each node. Five seconds' worth may come at once."`
	MaxSubscriptions  int           `default:"50000" help:"Subscriptions, and WebSockets, that one node takes."`
	InvalidateOnOrder string        `default:"item" help:"What an order invalidates: item, all or none."`
	OrderTimeout      time.Duration `default:"30s" help:"How long an accepted order may stay PENDING."`
	WebhookURL        string        `placeholder:"URL" help:"Where to post order events. Without it, none are kept."`
	WebhookSecret     string        `placeholder:"SECRET" help:"Signs the events: whsec_ and then 24 to 64 bytes in base64."`
	LogLevel          string        `default:"info" help:"debug, info, warn or error."`
	LogFormat         string        `default:"text" help:"text or json."`
}

func oneOf[T ~string](name string, value T, allowed ...T) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	return app.SettingError(name, fmt.Errorf("%q is not one of %q", value, allowed))
}

func (s *settings) startLogging() error {
	var level slog.Level
	if err := errors.Join(oneOf("LOG_LEVEL", s.LogLevel, "debug", "info", "warn", "error"), oneOf("LOG_FORMAT", s.LogFormat, "text", "json")); err != nil {
		return err
	}
	err := level.UnmarshalText([]byte(s.LogLevel))
	options := &slog.HandlerOptions{Level: level}
	var handler slog.Handler = slog.NewTextHandler(os.Stderr, options)
	if s.LogFormat == "json" {
		handler = slog.NewJSONHandler(os.Stderr, options)
	}
	slog.SetDefault(slog.New(handler))
	return err
}

func (s *settings) stores() (app.StoreConfig, error) {
	config := app.StoreConfig{MySQLDSN: s.MysqlDSN, RedisURL: s.RedisURL, RedisMode: s.RedisMode, Folder: embedded.Folder(s.DataDir)}
	switch {
	case s.MysqlDSN != "" && s.RedisURL == "":
		return config, app.SettingError("REDIS_URL", errors.New("it is not set, though FLASHSALE_MYSQL_DSN is; set both, or neither for an embedded shop"))
	case s.MysqlDSN == "" && s.RedisURL != "":
		return config, app.SettingError("MYSQL_DSN", errors.New("it is not set, though FLASHSALE_REDIS_URL is; set both, or neither for an embedded shop"))
	case s.MysqlDSN != "" && s.Embedded:
		return config, app.SettingError("EMBEDDED", errors.New("it is true, though FLASHSALE_MYSQL_DSN and FLASHSALE_REDIS_URL are set"))
	}
	return config, oneOf("REDIS_MODE", s.RedisMode, link.Single, link.Cluster, link.Sentinel)
}

// attach opens an existing shop's stores, which the caller closes.
func (s *settings) attach(ctx context.Context) (*app.Stores, error) {
	config, err := s.stores()
	if err != nil {
		return nil, err
	}
	return app.Attach(ctx, config)
}
