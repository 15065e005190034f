// Package cli is the program's commands and settings.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"flashsale/internal/app"
)

type commands struct {
	settings
	Version kong.VersionFlag `env:"-" help:"Print the version."`

	Serve    serveCommand    `cmd:"" default:"withargs" help:"Migrate, then serve. This is the default."`
	Migrate  migrateCommand  `cmd:"" help:"Bring the database's tables up to date."`
	Token    tokenCommand    `cmd:"" help:"Print a token."`
	Import   importCommand   `cmd:"" help:"Create or change SKUs from a CSV, TSV or XLSX sheet."`
	Export   exportCommand   `cmd:"" help:"Print the orders as CSV."`
	Audit    auditCommand    `cmd:"" help:"Check SQL and Redis for oversold or stranded stock."`
	Webhooks webhooksCommand `cmd:"" help:"Count the undelivered webhooks, or send the given-up ones again."`
	Resync   resyncCommand   `cmd:"" help:"Make every node rebuild its gates and caches from SQL."`
	Rehearse rehearseCommand `cmd:"" help:"Play a sale on a scratch shop, and report how it went."`
}

func grammar() []kong.Option {
	return []kong.Option{
		kong.Name("flashsale"), kong.Description("Sell limited stock to a crowd, over GraphQL."),
		kong.DefaultEnvars("FLASHSALE"), kong.Vars{"version": version(), "ops_addr": defaultOpsAddr},
	}
}

// Main runs the command in os.Args, and exits.
func Main() {
	// Compose files and unit files often set a variable to nothing, and mean its default.
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "FLASHSALE_") && value == "" {
			_ = os.Unsetenv(name)
		}
	}
	var cli commands
	command := kong.Parse(&cli, grammar()...)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	command.BindTo(ctx, (*context.Context)(nil))
	err := cli.startLogging()
	if err == nil {
		err = command.Run(&cli.settings)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "flashsale:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

type migrateCommand struct{}

func (migrateCommand) Run(ctx context.Context, s *settings) error {
	stores, err := s.stores()
	if err != nil {
		return err
	}
	return app.Migrate(ctx, stores)
}

type resyncCommand struct{}

func (resyncCommand) Run(ctx context.Context, s *settings) error {
	stores, err := s.attach(ctx)
	if err != nil {
		return err
	}
	defer stores.Close()
	return stores.Monitor.Resync(ctx, "resync was run")
}
