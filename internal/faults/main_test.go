// Package faults_test plays sales against real nodes while it breaks them and their stores.
// Only this file imports the product, to run it as a node: the checker shares none of its logic.
package faults_test

import (
	"flag"
	"testing"

	"flashsale/internal/cli"
	"flashsale/internal/testenv"
)

var (
	seed    = flag.Uint64("seed", 1, "seed of the buyers and the faults")
	strikes = flag.Int("faults", 0, "make TestSaleSurvivesFaults go on for at least this many faults")
	orders  = flag.Int64("orders", 0, "make TestSaleSurvivesFaults go on for at least this many orders, with a larger crowd")
	only    = flag.String("only", "", "in TestSaleSurvivesFaults, strike only with the faults whose names match this regular expression")
	mutants = flag.Bool("mutants", false, "make TestMutants build and run its mutants")
)

func TestMain(m *testing.M) { testenv.Main(m, cli.Main) }
