package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"flashsale/internal/rehearse"
)

type rehearseCommand struct {
	Buyers      int           `env:"-" default:"10000" help:"Buyers, who each want one unit."`
	Units       int           `env:"-" default:"1000" help:"Units on sale."`
	Concurrency int           `env:"-" default:"200" help:"Buyers who act at the same time."`
	Retry       int           `env:"-" default:"10" help:"Percentage of buyers who send their order, and its payment, twice."`
	Abandon     int           `env:"-" default:"20" help:"Percentage of buyers who would let their hold expire."`
	Hold        time.Duration `env:"-" default:"5s" help:"How long an unpaid order keeps its unit, in whole seconds."`
	Report      string        `env:"-" placeholder:"FILE" help:"A new file for the report. The default is rehearsal-DATE-TIME.html."`
}

// rehearsedSettings are those that mean something on a scratch shop.
var rehearsedSettings = []string{"mysql-dsn", "redis-url", "redis-mode", "invalidate-on-order"}

func (rehearseCommand) Help() string {
	return "No FLASHSALE_ variable is read. The scratch shop is embedded, unless --mysql-dsn names an empty database and --redis-url a Redis. " +
		"Of the settings, only these flags apply: --" + strings.Join(rehearsedSettings, ", --") + "."
}

// BeforeReset runs before kong reads the environment, which in an operator's shell names the live shop.
func (rehearseCommand) BeforeReset(parsed *kong.Context) error {
	allowed := append([]string{"help", "version"}, rehearsedSettings...)
	for _, step := range parsed.Path {
		if slices.Contains(parsed.Model.Flags, step.Flag) && !slices.Contains(allowed, step.Flag.Name) {
			return fmt.Errorf("--%s does not apply to a rehearsal, which runs a scratch shop of its own", step.Flag.Name)
		}
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(strings.ToUpper(name), "FLASHSALE_") {
			if err := os.Unsetenv(name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c rehearseCommand) Run(ctx context.Context, s *settings) error {
	if (s.MysqlDSN == "") != (s.RedisURL == "") {
		return errors.New("give both --mysql-dsn and --redis-url, or neither; a rehearsal takes neither from the environment")
	}
	config, err := s.node()
	if err != nil {
		return asFlags(err)
	}
	bar := newProgressBar()
	defer bar.clear()
	return asFlags(rehearse.Run(ctx, rehearse.Config{
		Plan:   rehearse.Plan{Buyers: c.Buyers, Units: c.Units, Concurrency: c.Concurrency, RetryPercent: c.Retry, AbandonPercent: c.Abandon, Hold: c.Hold},
		Stores: config.Stores, Policy: config.Policy, ReportPath: cmp.Or(c.Report, time.Now().Format("rehearsal-20060102-150405.html")),
		Version: version(), Remarks: bar.around(os.Stderr), Progress: bar.show,
	}))
}

// asFlags rewords an error that names a variable, since setting the variable would not help.
func asFlags(err error) error {
	if err == nil {
		return nil
	}
	text := err.Error()
	for _, flag := range rehearsedSettings {
		text = strings.ReplaceAll(text, "FLASHSALE_"+strings.ToUpper(strings.ReplaceAll(flag, "-", "_")), "--"+flag)
	}
	return errors.New(text)
}
