package api_test

import (
	"flag"
	"os"
	"strings"
	"testing"
)

const baselinePath = "testdata/baseline.graphqls"

var update = flag.Bool("update", false, "make the served schema the baseline")

// After adding to the schema, protect the additions too: go test ./internal/api -run TestSchema -update
func TestSchemaBreaksNoClient(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	served := p.node("schema.js", shoeShop(t).URL+"/graphql")
	p.write("served.graphqls", served)
	if broken := p.node("breaking.js", "baseline.graphqls", "served.graphqls"); broken != "" {
		t.Fatalf("the schema breaks clients of %s:\n%s", baselinePath, broken)
	}
	if *update {
		noError(t, os.WriteFile(baselinePath, []byte(served+"\n"), 0o600))
	}
}

func TestBreakingChangesAreCaught(t *testing.T) {
	t.Parallel()
	p, baseline := newProject(t), read(t, baselinePath)
	for _, change := range []struct{ from, to, want string }{
		{"  stock: Int!\n", "", "Sku.stock was removed"},
		{"  stock: Int!\n", "  stock: Int\n", "Sku.stock changed type"},
		{"  REFUNDED\n", "", "REFUNDED was removed"},
		{"input PlaceOrderInput {", "input PlaceOrderInput { coupon: String!", "required field coupon"},
		{"first: Int! = 100", "first: Int! = 10", "defaultValue"},
		{"wait: Boolean! = true", "wait: Boolean! = false", "PlaceOrderInput.wait"},
		{"type Sku {", "enum Size { S } type Sku { size(metric: Boolean): Size", ""},
		{"input PlaceOrderInput {", "input PlaceOrderInput { coupon: String", ""},
	} {
		changed := strings.Replace(baseline, change.from, change.to, 1)
		p.write("changed.graphqls", changed)
		got := p.node("breaking.js", "baseline.graphqls", "changed.graphqls")
		if changed == baseline || !strings.Contains(got, change.want) || (got == "") != (change.want == "") {
			t.Errorf("%q to %q: got %q, want %q", change.from, change.to, got, change.want)
		}
	}
}
