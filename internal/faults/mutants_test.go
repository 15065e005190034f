package faults_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"flashsale/internal/testenv"
)

// patch replaces a text that occurs exactly once in a file of the module.
type patch struct{ file, old, replacement string }

const schemaFile = "migrations/mysql/00001_sale.sql"

// TestMutants shows that the checker notices when a safeguard is gone.
// Without -mutants it checks only that the patches still apply, since each mutant takes a build and a sale.
func TestMutants(t *testing.T) {
	for _, mutant := range []struct {
		name    string
		breaks  rule
		patches []patch
	}{
		{"no stock check", oversold, []patch{
			{"internal/sale/sku.go", "quantity > s.Stock()", "false"},
			{schemaFile, "CHECK (taken BETWEEN 0 AND total)", "CHECK (taken >= 0)"},
		}},
		{"no unique key", doubled, []patch{
			{schemaFile, "UNIQUE KEY orders_once", "KEY orders_once"},
		}},
		{"no campaign limit", overLimit, []patch{
			{"internal/sale/campaign.go", "held+quantity > *c.PerBuyerLimit", "false"},
		}},
		{"no reconciler", stranded, []patch{
			{"internal/app/node.go", "n.orders.Reconcile", "func(context.Context) (bool, error) { return false, nil }"},
		}},
	} {
		t.Run(mutant.name, func(t *testing.T) {
			root := must(filepath.Abs("../.."))(t)
			overlay := writeOverlay(t, root, mutant.patches)
			if !*mutants {
				return
			}
			binary := filepath.Join(t.TempDir(), "mutant")
			// Optimizing the generated code would take most of the build's time.
			build := exec.CommandContext(t.Context(), "go", "build", "-gcflags", "flashsale/graph=-N -l", "-overlay", overlay, "-o", binary, root)
			if output, err := build.CombinedOutput(); err != nil {
				t.Fatalf("build: %v\n%s", err, output)
			}
			r := newRig(t, 2, testenv.Binary(binary))
			faults := r.faults("^redis (killed|keys put back)$")
			cases := r.play(plan{faults: faults, strikes: len(faults), shoppers: 8}).found[mutant.breaks]
			if len(cases) == 0 {
				t.Fatalf("the checker did not report %q", mutant.breaks)
			}
			t.Logf("caught as %q: %s", mutant.breaks, cases[0])
		})
	}
}

// writeOverlay writes patched copies, and gives the file that makes `go build -overlay` use them.
func writeOverlay(t *testing.T, root string, patches []patch) string {
	write := func(name string, content []byte) string {
		path := filepath.Join(t.TempDir(), name)
		return must(path, os.WriteFile(path, content, 0o600))(t)
	}
	copies := map[string]string{}
	for _, p := range patches {
		path := filepath.Join(root, p.file)
		source := string(must(os.ReadFile(path))(t))
		if n := strings.Count(source, p.old); n != 1 {
			t.Fatalf("the patch no longer applies: %s has %q %d times, not once", p.file, p.old, n)
		}
		copies[path] = write(filepath.Base(path), []byte(strings.Replace(source, p.old, p.replacement, 1)))
	}
	return write("overlay.json", must(json.Marshal(map[string]any{"Replace": copies}))(t))
}
