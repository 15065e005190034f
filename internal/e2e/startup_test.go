package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"flashsale/internal/testenv"
)

// refused checks that a command failed, and that its message names the cause.
func refused(t *testing.T, result testenv.Result, named string) {
	t.Helper()
	if result.Code == 0 || result.Stdout != "" || !strings.Contains(result.Stderr, named) {
		t.Errorf("want a failure that names %s, got %+v", named, result)
	}
}

func get(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Get(url)
	noError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	noError(t, err)
	equal(t, "status of "+url, response.StatusCode, http.StatusOK)
	return strings.TrimSpace(string(body))
}

func TestFiveNodesStartAtOnce(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	var nodes []*testenv.Node
	for range 5 {
		nodes = append(nodes, shop.Start(testenv.NoWait()))
	}
	for _, node := range nodes {
		node.WaitReady()
	}

	nodes[0].Admin().UpsertSkus(testenv.NewSku("shoe", 10))
	equal(t, "outcomes", tally(rush(t, "shoe", "fan", 25, nodes...)), map[string]int{"CONFIRMED": 10, "SOLD_OUT": 15})
	stockBecomes(t, "shoe", 0, nodes...)
}

func TestMigrateThenServeThenStop(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		shop.MustRun("migrate")
		if shop.IsEmbedded() {
			_, err := os.Stat(filepath.Join(shop.DataDir, "shop.db"))
			noError(t, err)
		} else {
			equal(t, "SKUs", sqlNumber(t, shop, "SELECT COUNT(*) FROM skus"), 0)
		}
		node := shop.Start(testenv.Args("serve"))
		equal(t, "healthz", get(t, node.URL+"/healthz"), "ok")
		equal(t, "readyz", get(t, node.URL+"/readyz"), `{"status":"ok"}`)
		equal(t, "the catalog of a shop that has a secret", listed(t, node.Anonymous(), skusQuery, nil), nil)
		node.Admin().UpsertSkus(testenv.NewSku("shoe", 3))
		noError(t, node.Stop())
		equal(t, "its standard output", node.Stdout(), "")

		shop.MustRun("migrate")
		node.Start()
		stockBecomes(t, "shoe", 3, node)
	})
}

func TestReadyzNamesWhatIsDegraded(t *testing.T) {
	t.Parallel()
	node := startTapped(t, testenv.Real(t))
	for name, store := range map[string]*testenv.Proxy{`"redis"`: node.redis, `"sql"`: node.sql} {
		store.Cut()
		becomes(t, "readyz names "+name, func() bool { return strings.Contains(get(t, node.URL+"/readyz"), name) }, true)
		equal(t, "healthz", get(t, node.URL+"/healthz"), "ok")
		store.Heal()
		becomes(t, "readyz", func() string { return get(t, node.URL+"/readyz") }, `{"status":"ok"}`)
	}
}

func namesWrongSettings(t *testing.T, shop *testenv.Shop, settings [][2]string) {
	t.Helper()
	for _, setting := range settings {
		name := "FLASHSALE_" + setting[0]
		result := shop.With(testenv.Env(name, setting[1])).Run()
		refused(t, result, name)
		if strings.Contains(result.Stderr, "hunter2") {
			t.Errorf("the message shows a secret: %s", result.Stderr)
		}
	}
}

func TestWrongSettingsAreNamed(t *testing.T) {
	t.Parallel()
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	noError(t, err)
	defer busy.Close()
	file := filepath.Join(t.TempDir(), "file")
	noError(t, os.WriteFile(file, nil, 0o600))

	namesWrongSettings(t, testenv.Embedded(t), [][2]string{
		{"ADDR", "no port"}, {"ADDR", busy.Addr().String()}, {"OPS_ADDR", busy.Addr().String()}, {"DATA_DIR", file},
		{"JWT_SECRET", "hunter2"}, {"INVALIDATE_ON_ORDER", "some"}, {"ORDER_TIMEOUT", "soon"}, {"ORDER_TIMEOUT", "0s"},
		{"REDIS_MODE", "ring"}, {"EMBEDDED", "perhaps"}, {"LOG_LEVEL", "loud"}, {"LOG_FORMAT", "xml"},
	})
}

func TestWrongStoreSettingsAreNamed(t *testing.T) {
	t.Parallel()
	shop := testenv.Real(t)
	closed := fmt.Sprint("127.0.0.1:", testenv.FreePort(t))

	namesWrongSettings(t, shop, [][2]string{
		{"MYSQL_DSN", ""}, {"MYSQL_DSN", "shop:hunter2"}, {"MYSQL_DSN", "shop:hunter2@tcp(" + closed + ")/shop"}, {"MYSQL_DSN", shop.DB.DSN + "_missing"},
		{"REDIS_URL", ""}, {"REDIS_URL", "http://" + closed}, {"REDIS_URL", "redis://:hunter2%@" + closed}, {"REDIS_URL", "redis://:hunter2@" + closed},
		{"JWT_SECRET", ""}, {"EMBEDDED", "true"},
	})
}

func TestEmbeddedRefusesToServeOffLoopback(t *testing.T) {
	t.Parallel()
	// The short secret stops start-up at a later check, so that nothing is served in either case.
	shop := testenv.Embedded(t, testenv.Env("FLASHSALE_ADDR", "0.0.0.0:0"), testenv.Env("FLASHSALE_JWT_SECRET", "short"))

	refused(t, shop.Run(), "FLASHSALE_EMBEDDED=true")
	refused(t, shop.With(testenv.Env("FLASHSALE_EMBEDDED", "true")).Run(), "FLASHSALE_JWT_SECRET")
}

func TestFirstRun(t *testing.T) {
	t.Parallel()
	shop := testenv.Embedded(t, testenv.NoSecret(), testenv.Env("FLASHSALE_DATA_DIR", ""))
	node := shop.Start()
	_, err := os.Stat(filepath.Join(shop.Dir, "flashsale-data"))
	noError(t, err)

	byStatus := map[string][]string{}
	for _, sku := range readSkus(node.Anonymous(), nil) {
		byStatus[sku.Status] = append(byStatus[sku.Status], sku.ID)
	}
	if len(byStatus["ON_SALE"]) < 2 || len(byStatus["UPCOMING"]) != 1 || len(byStatus["SOLD_OUT"]) != 1 {
		t.Fatalf("the demo catalog: %v", byStatus)
	}
	first := byStatus["ON_SALE"][0]

	links := regexp.MustCompile(`(http://\S+/playground)#token=(\S+)`).FindAllStringSubmatch(node.Stdout(), -1)
	if len(links) != 2 {
		t.Fatalf("want a link for a buyer and one for staff:\n%s", node.Stdout())
	}
	equal(t, "the link", links[0][1], node.URL+"/playground")
	contains(t, "the page", get(t, links[0][1]), "<html")
	buyer, staff := node.Client(links[0][2]), node.Client(links[1][2])
	for range 3 {
		buyer.Buy(first)
	}
	node.Client(shop.MustRun("token", "--buyer", "ann")).Buy(first)
	_, err = buyer.TryUpsertSkus(t.Context())
	equal(t, "an edit with the buyer's link", testenv.Code(err), "FORBIDDEN")
	staff.UpsertSkus(testenv.SkuInput{"id": first, "name": "Renamed"})

	refused(t, shop.Run(), "another flashsale")

	t.Run("the printed curl command", func(t *testing.T) {
		if _, err := exec.LookPath("curl"); err != nil && os.Getenv("CI") != "true" {
			t.Skip("curl is not installed")
		}
		command := exec.CommandContext(t.Context(), "sh", "-c", regexp.MustCompile(`curl .*`).FindString(node.Stdout()))
		command.Env = append(os.Environ(), "no_proxy=*")
		output, err := command.Output()
		noError(t, err)
		var response testenv.Response
		noError(t, json.Unmarshal(output, &response))
		payload, err := testenv.Field[testenv.OrderPayload](response)
		noError(t, err)
		equal(t, "outcome", payload.Outcome(), "CONFIRMED")
	})

	before := staff.Sku(first)
	node.Restart()
	equal(t, "the SKU after a restart, by the first run's token", staff.Sku(first), before)
}
