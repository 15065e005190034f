package web_test

import (
	"context"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"flashsale/internal/cli"
	"flashsale/internal/testenv"
	"flashsale/internal/web"
)

func TestMain(m *testing.M) { testenv.Main(m, cli.Main) }

func get(target string, edit func(*http.Request)) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodGet, target, nil)
	if edit != nil {
		edit(request)
	}
	response := httptest.NewRecorder()
	web.Pages(true).ServeHTTP(response, request)
	return response
}

func TestPolicyAllowsOnlyNamedFiles(t *testing.T) {
	policy := get("/playground", nil).Header().Get("Content-Security-Policy")
	if !strings.HasPrefix(policy, "default-src 'none';") || strings.Contains(policy, "unsafe") {
		t.Errorf("policy: %s", policy)
	}
	for source := range strings.FieldsSeq(strings.ReplaceAll(policy, ";", " ")) {
		if strings.HasPrefix(source, "http") && !strings.HasSuffix(source, ".js") && !strings.HasSuffix(source, ".css") {
			t.Errorf("%s is more than one file", source)
		}
	}
}

func TestCommandWithoutJavaScriptQuotesTheCallersAddress(t *testing.T) {
	body := get("/playground", func(r *http.Request) {
		r.Host = "shop'$(id).example"
		r.Header.Set("X-Forwarded-Proto", "https")
	}).Body.String()
	if want := `curl -sS 'https://shop'\''$(id).example/graphql'`; !strings.Contains(html.UnescapeString(body), want) {
		t.Errorf("no %s in\n%s", want, body)
	}
}

// A site is a first run's node and a browser, which the tests share because both
// are slow to start. Each test keeps to buyers of its own.
type site struct {
	browser    context.Context
	shop       *testenv.Shop
	node       *testenv.Node
	playground string
	staffToken string
}

func startSite(t *testing.T) site {
	t.Helper()
	if _, err := os.Stat(filepath.Join(npmPackages, "graphiql")); err != nil {
		missing(t, "the packages that `npm ci --prefix .ci` installs")
	}
	s := site{browser: startBrowser(t), shop: testenv.Embedded(t, testenv.NoSecret())}
	s.node = s.shop.Start()
	s.playground = s.node.URL + "/playground"
	s.staffToken = s.shop.MustRun("token", "--admin")
	return s
}

func (s site) buyerToken(t *testing.T, buyer string) string {
	t.Helper()
	return s.shop.For(t).MustRun("token", "--buyer", buyer)
}

func (s site) link(token string) string { return s.playground + "#token=" + token }

func (s site) open(t *testing.T, link string) *window {
	t.Helper()
	w := newWindow(t, s.browser, workingCDN)
	w.visit(link)
	w.awaitGraphiQL()
	return w
}

func TestInBrowser(t *testing.T) {
	s := startSite(t)
	t.Run("printed links", s.testPrintedLinks)
	t.Run("buyer examples", s.testBuyerExamples)
	t.Run("staff example", s.testStaffExample)
	t.Run("campaign and stock examples", s.testCampaignExamples)
	t.Run("subscription", s.testSubscription)
	t.Run("quick change of tab", s.testQuickChangeOfTab)
	t.Run("no token", s.testNoToken)
	t.Run("reload", s.testReload)
	t.Run("new link", s.testNewLink)
	t.Run("storage blocked", s.testStorageBlocked)
	t.Run("panels", s.testPanels)
	t.Run("CDN fails", s.testCDNFails)
	t.Run("CDN hangs", s.testCDNHangs)
	t.Run("malformed link", s.testMalformedLink)
	t.Run("no JavaScript", s.testNoJavaScript)
}

func hasID(nodes []node, id string) bool {
	return slices.ContainsFunc(nodes, func(n node) bool { return n.ID == id })
}

func (w *window) awaitCaller(label string) {
	w.t.Helper()
	w.await(fmt.Sprintf(`document.querySelector(".caller").textContent === %q`, label))
}

func (s site) testPrintedLinks(t *testing.T) {
	var links []string
	pattern := regexp.MustCompile(regexp.QuoteMeta(s.node.URL) + `\S*#token=\S+`)
	testenv.Eventually(t, patience, func() error {
		if links = pattern.FindAllString(s.node.Stdout(), -1); len(links) != 4 {
			return fmt.Errorf("want links to the shop, the console and twice the playground in:\n%s", s.node.Stdout())
		}
		return nil
	})
	w := newWindow(t, s.browser, offlineCDN)
	w.visit(links[0])
	w.buy("demo-1-sticker")
	w.awaitText(product("demo-1-sticker"), "Confirmed: 1 for $2.50")
	w.awaitText(item("#shelves", "demo-drop"), "Waiting room")
	w.inspect("shop-first-run")
	w.visit(links[1])
	w.awaitText("#orders", "demo-buyer")
	w.awaitText("#campaigns", "Jacket drop")
	w.inspect("console-first-run")

	s.open(t, links[2]).runExample("PlaceOrder")
	s.open(t, links[3]).awaitCaller("Staff")
}

func (s site) testCampaignExamples(t *testing.T) {
	if r := s.open(t, s.link(s.buyerToken(t, "queuer"))).runExample("JoinQueue"); !strings.Contains(r.text, `"pollAfterSeconds"`) {
		t.Errorf("joining: %s", r)
	}
	w := s.open(t, s.link(s.staffToken))
	if r := w.runExample("EditCampaign"); !strings.Contains(r.text, `"free": 40`) {
		t.Errorf("editing: %s", r)
	}
	if r := w.runExample("WatchStock"); !strings.Contains(r.text, "ON_SALE") {
		t.Errorf("watching: %s", r)
	}
}

func (s site) testBuyerExamples(t *testing.T) {
	w := s.open(t, s.link(s.buyerToken(t, "zoë")))
	if got := w.text("location.href"); got != s.playground {
		t.Errorf("the address bar shows %s", got)
	}
	w.awaitCaller("Buyer zoë")

	if r := w.run(); !hasID(r.Data.Skus.Nodes, "demo-1-sticker") {
		t.Fatalf("the first tab: %s", r)
	}
	order := w.runExample("PlaceOrder").Data.PlaceOrder.Order
	if order.Status != "CONFIRMED" {
		t.Fatalf("placed %+v", order)
	}
	w.screenshot("graphiql")
	if r := w.run(); r.Data.PlaceOrder.Order != order {
		t.Errorf("a second run gave %s, want %+v", r, order)
	}
	if r := w.runExample("MyOrders"); !slices.Equal(r.Data.Orders.Nodes, []node{order}) {
		t.Errorf("got %s, want only %+v", r, order)
	}
	if r := w.runExample("CancelOrder"); r.Data.CancelOrder.Order != (node{ID: order.ID, Status: "CANCELLED"}) {
		t.Errorf("cancelling %s gave %s", order.ID, r)
	}
}

func (s site) testStaffExample(t *testing.T) {
	w := s.open(t, s.link(s.staffToken))
	w.awaitCaller("Staff")
	want := []node{{ID: "my-first-sku", Status: "ON_SALE", Stock: 50}}
	if r := w.runExample("CreateOrRestock"); !slices.Equal(r.Data.UpsertSkus.Skus, want) {
		t.Fatalf("creating: %s", r)
	}

	w.write(queryEditor, strings.Replace(w.read(queryEditor), "total: 50", "total: 80", 1))
	want[0].Stock = 80
	if r := w.run(); !slices.Equal(r.Data.UpsertSkus.Skus, want) {
		t.Errorf("restocking: %s", r)
	}
}

func (s site) testSubscription(t *testing.T) {
	// Nothing tells a client that its subscription is in place, so orders are placed until one shows.
	watch := func(watcher *window, token string) {
		t.Helper()
		buyer := s.open(t, s.link(token))
		watcher.play()
		buyer.openTab("PlaceOrder")
		for i := range 20 {
			buyer.write(variablesEditor, fmt.Sprintf(`{"key": "watched-%d"}`, i))
			order := buyer.run().Data.PlaceOrder.Order
			if watcher.read(replyEditor) != "" {
				watcher.await(fmt.Sprintf("%s.getValue().includes(%q)", replyEditor, order.ID))
				break
			}
		}
		buyer.runExample("CancelOrder")
		watcher.await(replyEditor + `.getValue().includes("CANCELLED")`)
		watcher.screenshot("subscription")
		watcher.click(`.graphiql-execute-button[aria-label^="Stop"]`)
	}

	first, second := s.buyerToken(t, "watcher-1"), s.buyerToken(t, "watcher-2")
	w := s.open(t, s.link(first))
	w.openTab("WatchMyOrders")
	watch(w, first)

	w.write(headersEditor, fmt.Sprintf(`{"Authorization": "Bearer %s"}`, second))
	watch(w, second)
}

// GraphiQL saves an edit on a timer. A click just after that timer makes React replay the change of tab.
func (s site) testQuickChangeOfTab(t *testing.T) {
	w := s.open(t, s.link(s.buyerToken(t, "quick")))
	order := w.runExample("PlaceOrder").Data.PlaceOrder.Order
	do(w, chromedp.Evaluate[chromedp.Void](`{
		const later = setTimeout;
		window.setTimeout = (save, ms) => later(() => {
			save();
			if (ms === 100) document.querySelector('.graphiql-tab-button[title="CancelOrder"]').click();
		}, ms);
		`+variablesEditor+`.setValue("{}");
		window.setTimeout = later;
	}`))
	w.awaitOperation("CancelOrder")
	if r := w.run(); r.Data.CancelOrder.Order.ID != order.ID {
		t.Errorf("cancelling %s gave %s", order.ID, r)
	}
}

func (s site) testNoToken(t *testing.T) {
	w := s.open(t, s.playground)
	w.awaitCaller("No token")
	w.runExample("ListSkus")
	for _, operation := range []string{"PlaceOrder", "WatchMyOrders"} {
		w.openTab(operation)
		if r := w.run(); !strings.Contains(r.text, "UNAUTHENTICATED") {
			t.Errorf("%s: %s", operation, r)
		}
	}
}

func (s site) testReload(t *testing.T) {
	w := s.open(t, s.link(s.buyerToken(t, "reloader")))
	before := w.runExample("PlaceOrder").Data.PlaceOrder.Order
	w.click(".graphiql-tab-add")
	w.await(queryEditor + `.getValue() === ""`)
	w.awaitReact()
	w.write(queryEditor, "query Mine { orders { nodes { id } } }")
	w.awaitOperation("Mine")
	if r := w.runExample("Mine"); !hasID(r.Data.Orders.Nodes, before.ID) {
		t.Errorf("a new tab: %s", r)
	}

	w.reload()
	w.awaitGraphiQL()
	after := w.runExample("PlaceOrder").Data.PlaceOrder.Order
	if after.ID == before.ID {
		t.Error("the idempotency key outlived the reload")
	}
	if r := w.runExample("Mine"); len(r.Data.Orders.Nodes) != 2 {
		t.Errorf("the user's own tab, after the reload: %s", r)
	}
	if kept := w.text("JSON.stringify(localStorage)"); kept != "{}" {
		t.Errorf("localStorage holds %s", kept)
	}
}

func (s site) testNewLink(t *testing.T) {
	w := s.open(t, s.link(s.buyerToken(t, "first")))
	w.runExample("PlaceOrder")

	for _, next := range []struct{ buyer, page string }{
		{"only-the-fragment-differs", s.playground},
		{"another-address", s.playground + "/"},
	} {
		token := s.buyerToken(t, next.buyer)
		w.visit(next.page + "#token=" + token)
		w.awaitGraphiQL()
		if got := w.text("location.href"); got != next.page {
			t.Errorf("%s: the address bar shows %s", next.buyer, got)
		}
		for _, tab := range []string{"ListSkus", "PlaceOrder", "WatchMyOrders", "CancelOrder", "CreateOrRestock"} {
			w.openTab(tab)
			if headers := w.read(headersEditor); !strings.Contains(headers, token) {
				t.Errorf("%s: %s has the headers %s", next.buyer, tab, headers)
			}
		}
		if r := w.runExample("MyOrders"); len(r.Data.Orders.Nodes) != 0 {
			t.Errorf("%s sees %s", next.buyer, r)
		}
	}
}

func (s site) testStorageBlocked(t *testing.T) {
	w := newWindow(t, s.browser, workingCDN)
	_, err := chromedp.Call(w.ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{
		Source: `for (const name of ["localStorage", "sessionStorage"])
			Object.defineProperty(window, name, { get() { throw new DOMException("blocked", "SecurityError") } })`,
	})
	if err != nil {
		t.Fatal(err)
	}
	w.visit(s.link(s.buyerToken(t, "forgetful")))
	w.awaitGraphiQL()
	w.runExample("PlaceOrder")
}

// The window reports whatever the content security policy blocks in these.
func (s site) testPanels(t *testing.T) {
	w := s.open(t, s.playground)
	w.runExample("ListSkus")
	for _, panel := range []struct{ button, shows string }{
		{"Show Documentation Explorer", ".graphiql-doc-explorer-type-name"},
		{"Show History", ".graphiql-history-item"},
		{"Open settings dialog", ".graphiql-dialog"},
	} {
		w.click(fmt.Sprintf("button[aria-label=%q]", panel.button))
		w.await(fmt.Sprintf("document.querySelector(%q)", panel.shows))
	}
}

func offlineCDN(context.Context, string, []byte) []byte { return nil }

func tamperedCDN(file string) cdn {
	return func(_ context.Context, name string, content []byte) []byte {
		if name == file {
			return append(content, '\n')
		}
		return content
	}
}

func (w *window) awaitFallback(reason string) {
	w.t.Helper()
	w.await(fmt.Sprintf(`["GraphiQL could not load", %q].every((s) => document.body.innerText.includes(s))`, reason))
}

// runCommand pastes the command that the page shows into a shell.
func (w *window) runCommand() reply {
	w.t.Helper()
	findProgram(w.t, "curl")
	command := w.text(`[...document.querySelectorAll("pre")].find((pre) => pre.checkVisibility()).innerText`)
	ctx, cancel := context.WithTimeout(w.ctx, patience)
	defer cancel()
	shell := exec.CommandContext(ctx, findProgram(w.t, "sh"), "-c", command)
	shell.Dir = w.t.TempDir()
	shell.Env = append(shell.Environ(), "no_proxy=*")
	output, err := shell.CombinedOutput()
	if err != nil {
		w.t.Fatalf("%s\n%v: %s", command, err, output)
	}
	r := w.parse(string(output))
	if len(r.Errors) > 0 || !hasID(r.Data.Skus.Nodes, "demo-1-sticker") {
		w.t.Fatalf("%s\n%s", command, r)
	}
	return r
}

func (s site) testCDNFails(t *testing.T) {
	token := s.buyerToken(t, "offline")
	order := s.open(t, s.link(token)).runExample("PlaceOrder").Data.PlaceOrder.Order

	t.Run("offline", func(t *testing.T) {
		w := newWindow(t, s.browser, offlineCDN)
		w.visit(s.playground)
		w.awaitFallback("could not be fetched")
		w.runCommand()

		w.visit(s.link(token))
		w.awaitFallback("could not be fetched")
		w.screenshot("fallback")
		if r := w.runCommand(); !hasID(r.Data.Orders.Nodes, order.ID) {
			t.Errorf("the command does not act as the buyer: %s", r)
		}
	})
	for _, file := range []string{"react.production.min.js", "react-dom.production.min.js", "graphiql.min.js", "graphiql.min.css"} {
		t.Run("wrong hash of "+file, func(t *testing.T) {
			w := newWindow(t, s.browser, tamperedCDN(file))
			w.visit(s.link(s.staffToken))
			w.awaitFallback(file)
			w.runCommand()
		})
	}
}

func (s site) testCDNHangs(t *testing.T) {
	recovered := make(chan struct{})
	w := newWindow(t, s.browser, func(ctx context.Context, _ string, content []byte) []byte {
		select {
		case <-recovered:
		case <-ctx.Done():
		}
		return content
	})
	w.visit(s.link(s.buyerToken(t, "patient")))
	if got := w.text("location.href"); got != s.playground {
		t.Errorf("while loading, the address bar shows %s", got)
	}
	w.awaitFallback("is not answering")
	w.runCommand()

	close(recovered)
	w.awaitGraphiQL()
	w.runExample("PlaceOrder")
}

func (s site) testMalformedLink(t *testing.T) {
	w := newWindow(t, s.browser, offlineCDN)
	for _, fragment := range []string{
		`<b id="marker">`,
		`'; echo marker; '`,
		`\'$(echo marker)`,
		"a.b.c\r\nX-Marker: marker",
	} {
		w.visit(s.link(s.staffToken))
		w.visit(s.link(url.QueryEscape(fragment)))
		w.awaitFallback("token is malformed")
		if markup := w.text("document.documentElement.outerHTML"); strings.Contains(markup, "marker") || strings.Contains(markup, s.staffToken) {
			t.Fatalf("after %q, the page holds it or the earlier token:\n%s", fragment, markup)
		}
		w.runCommand()
	}
}

func (s site) testNoJavaScript(t *testing.T) {
	w := newWindow(t, s.browser, workingCDN)
	if _, err := chromedp.Call(w.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true}); err != nil {
		t.Fatal(err)
	}
	do(w, chromedp.Navigate(s.playground))
	w.awaitFallback("needs JavaScript")
	w.screenshot("no-javascript")
	w.runCommand()
}
