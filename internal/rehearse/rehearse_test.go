package rehearse_test

import (
	"encoding/base64"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"flashsale/internal/cli"
	"flashsale/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m, cli.Main) }

func small(more ...string) []string {
	return append([]string{"rehearse", "--buyers=60", "--units=20", "--concurrency=8", "--retry=50", "--abandon=0", "--hold=1h"}, more...)
}

// abandoning is a small sale in which holds expire.
func abandoning(more ...string) []string {
	return small(append([]string{"--abandon=20", "--hold=2s"}, more...)...)
}

func on(shop *testenv.Shop) []string {
	return []string{"--mysql-dsn", shop.DB.DSN, "--redis-url", shop.Redis.URL}
}

func mustMatch(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			t.Errorf("no %q in:\n%.3000s", pattern, text)
		}
	}
}

func mustBeEmpty(t *testing.T, folder string) {
	t.Helper()
	if left, err := os.ReadDir(folder); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func count(t *testing.T, db *testenv.Database, from string) (n int) {
	t.Helper()
	if err := db.QueryRow("SELECT COUNT(*) FROM " + from).Scan(&n); err != nil {
		t.Fatal(err)
	}
	return n
}

const tables = "information_schema.tables WHERE table_schema = DATABASE()"

func TestEmbeddedRehearsalReports(t *testing.T) {
	temp, path := t.TempDir(), filepath.Join(t.TempDir(), "report.html")
	out := testenv.Embedded(t, testenv.Env("TMPDIR", temp)).MustRun(abandoning("--report", path)...)
	mustMatch(t, out, `one node, embedded`, `20 paid, [1-9]\d* abandoned`, `Units left +0`, `Audit +ok`, `(?m)^placeOrder +\d+ +\d+( +\d+\.\d){4}$`)
	mustBeEmpty(t, temp)

	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	mustMatch(t, string(page), `20 paid`, `markOrderPaid`)
	images := regexp.MustCompile(`base64,([^"]+)"`).FindAllStringSubmatch(html.UnescapeString(string(page)), -1)
	if len(images) != 3 {
		t.Fatalf("%d plots, want 3", len(images))
	}
	for _, image := range images {
		if svg, err := base64.StdEncoding.DecodeString(image[1]); err != nil || !strings.Contains(string(svg), "<svg") || strings.Contains(string(svg), "NaN") {
			t.Errorf("a plot is broken: %v\n%.300s", err, svg)
		}
	}
}

func TestSellingOut(t *testing.T) {
	shop := testenv.Embedded(t)
	mustMatch(t, shop.MustRun(small("--report=a.html")...), `Sold out +after \d+\.\d\d s`, `20 paid, 0 abandoned, 0 paid too late, 40 got nothing`)
	mustMatch(t, shop.MustRun(small("--buyers=1", "--abandon=100", "--hold=1s", "--report=b.html")...), `Sold out +never`, `0 paid, 1 abandoned`, `Units left +20`, `Audit +ok`)
}

func TestTheEnvironmentIsIgnored(t *testing.T) {
	var posts atomic.Int64
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { posts.Add(1) }))
	defer receiver.Close()
	live := testenv.Real(t,
		testenv.Env("FLASHSALE_WEBHOOK_URL", receiver.URL), testenv.Env("FLASHSALE_WEBHOOK_SECRET", "whsec_"+strings.Repeat("A", 32)),
		// Either process would refuse to start if it read one of these.
		testenv.Env("FLASHSALE_ORDER_TIMEOUT", "soon"), testenv.Env("FLASHSALE_LOG_LEVEL", "loud"), testenv.Env("FLASHSALE_BUYERS", "many"),
	)
	mustMatch(t, live.MustRun(small()...), `one node, embedded`, `Audit +ok`)
	if result := live.Run(small("--mysql-dsn", live.DB.DSN)...); result.Code == 0 || !strings.Contains(result.Stderr, "give both") {
		t.Errorf("the environment's Redis was taken: %+v", result)
	}
	if tables, keys := count(t, live.DB, tables), live.Redis.Client.DBSize(t.Context()).Val(); tables != 0 || keys != 0 || posts.Load() != 0 {
		t.Errorf("the live shop got %d tables, %d keys and %d webhooks", tables, keys, posts.Load())
	}
}

func TestRehearsingTwiceOnServers(t *testing.T) {
	shop := testenv.Real(t)
	for run := 1; run <= 2; run++ {
		out := shop.MustRun(abandoning(append(on(shop), fmt.Sprintf("--report=%d.html", run))...)...)
		orders := count(t, shop.DB, "orders")
		mustMatch(t, out, `MySQL and Redis`, `20 paid`, fmt.Sprintf(`Audit +ok.*orders: %d\)`, orders))
		paid, expired := count(t, shop.DB, "orders WHERE status = 'PAID'"), count(t, shop.DB, "orders WHERE status = 'EXPIRED'")
		orders -= count(t, shop.DB, "orders WHERE status = 'FAILED'") // A stall in Redis turns a refusal into one.
		if archived := count(t, shop.DB, "skus WHERE state = 'ARCHIVED'"); paid != 20*run || expired == 0 || paid+expired != orders || archived != run {
			t.Errorf("run %d left %d paid and %d expired of %d orders, and %d archived SKUs", run, paid, expired, orders, archived)
		}
	}
}

func TestAFailedAuditFailsTheRehearsal(t *testing.T) {
	shop := testenv.Real(t)
	shop.MustRun(small(append(on(shop), "--report=sound.html")...)...)
	if _, err := shop.DB.Exec("DELETE FROM orders WHERE status = 'PAID' LIMIT 1"); err != nil {
		t.Fatal(err)
	}
	shop.Redis.Restart() // The old gate would differ too, and the audit would wait to see if that lasts.
	result := shop.Run(small(append(on(shop), "--report=broken.html")...)...)
	page, err := os.ReadFile(filepath.Join(shop.Dir, "broken.html"))
	if result.Code != 1 || err != nil {
		t.Fatalf("%+v, %v", result, err)
	}
	mustMatch(t, result.Stdout, `Audit +FAILED\n.*flashsale-rehearsal-`)
	mustMatch(t, string(page), `verdict failed`)
}

func TestADatabaseInUseIsLeftAlone(t *testing.T) {
	shop := testenv.Real(t)
	// refused watches the wire, so that even a write which changes nothing would show.
	refused := func(reason string) {
		t.Helper()
		proxy := shop.DB.Proxy(t)
		sent := proxy.Record()
		result := shop.Run(small("--mysql-dsn", proxy.URL, "--redis-url", shop.Redis.URL, "--report=refused.html")...)
		if result.Code != 1 {
			t.Fatalf("%+v", result)
		}
		mustMatch(t, result.Stderr, "--mysql-dsn: .*"+reason)
		if writes := sent.Count(testenv.Named("INSERT", "UPDATE", "DELETE", "CREATE", "ALTER", "DROP", "COMMIT")); writes > 0 || sent.Count(testenv.Named("SELECT")) == 0 {
			t.Errorf("want reads alone, got:\n%s", sent)
		}
		if _, err := os.Stat(filepath.Join(shop.Dir, "refused.html")); err == nil {
			t.Error("an empty report was left")
		}
	}
	if _, err := shop.DB.Exec("CREATE TABLE customers (id INT)"); err != nil {
		t.Fatal(err)
	}
	refused(`another program's table "customers"`)

	node := shop.Start()
	refused("a running node")

	node.Admin().UpsertSkus(testenv.NewSku("flashsale-rehearsal-dinner", 1))
	node.Kill()
	refused(`the SKU "flashsale-rehearsal-dinner"`)
}

func TestAMigratedDatabaseIsEmptyEnough(t *testing.T) {
	shop := testenv.Real(t)
	shop.MustRun("migrate")
	mustMatch(t, shop.MustRun(small(on(shop)...)...), `Audit +ok`)
}

func TestTheNodesRefusalIsShown(t *testing.T) {
	shop := testenv.Real(t)
	shop.Redis.Kill()
	result := shop.Run(small(on(shop)...)...)
	if result.Code != 1 {
		t.Fatalf("%+v", result)
	}
	mustMatch(t, result.Stderr, `scratch node ended`, `--redis-url: `)
}

func TestBadFlags(t *testing.T) {
	shop := testenv.Embedded(t)
	kept := filepath.Join(t.TempDir(), "kept.html")
	if err := os.WriteFile(kept, []byte("kept"), 0o600); err != nil {
		t.Fatal(err)
	}
	for flag, want := range map[string]string{
		"--buyers=0":                "--buyers is 1 to",
		"--units=1000001":           "--units is 1 to",
		"--concurrency=0":           "--concurrency is 1 to",
		"--retry=101":               "--retry is 0 to 100",
		"--abandon=-1":              "--abandon is 0 to 100",
		"--hold=1500ms":             "--hold is whole seconds",
		"--invalidate-on-order=any": "--invalidate-on-order: ",
		"--data-dir=shop":           "--data-dir does not apply",
		"--jwt-secret=mine":         "--jwt-secret does not apply",
		"--report=no/folder.html":   "--report: ",
		"--report=" + kept:          "exists",
	} {
		if result := shop.Run("rehearse", flag); result.Code == 0 || !strings.Contains(result.Stderr, want) {
			t.Errorf("%s: want %q, got %+v", flag, want, result)
		}
	}
	if text, err := os.ReadFile(kept); string(text) != "kept" {
		t.Errorf("an existing file became %q, %v", text, err)
	}
}

func TestHelpAndVersionAreNotTakenForSettings(t *testing.T) {
	shop := testenv.Embedded(t)
	mustMatch(t, shop.MustRun("rehearse", "--help"), `--buyers`, `No FLASHSALE_ variable is read`)
	if got, want := shop.MustRun("rehearse", "--version"), shop.MustRun("--version"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
