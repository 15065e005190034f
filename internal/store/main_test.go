package store

import (
	"testing"

	"flashsale/internal/testenv"
)

// These tests start no node.
func TestMain(m *testing.M) { testenv.Main(m, nil) }
