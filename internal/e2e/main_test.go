package e2e

import (
	"testing"

	"flashsale/internal/cli"
	"flashsale/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m, cli.Main) }
