package web_test

import (
	"context"
	"fmt"
	"os"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"flashsale/internal/testenv"
)

// markup is a name that a careless page would turn into an element.
const markup = `<b id="marker">Bold</b> & co`

// A stage is a node and a browser for the tests of one page, each of which keeps to SKUs and buyers of its own.
type stage struct {
	browser context.Context
	node    *testenv.Node
}

// open runs script, if any, before each page's own.
func (s stage) open(t *testing.T, link, script string) *window {
	t.Helper()
	w := newWindow(t, s.browser, func(_ context.Context, name string, _ []byte) []byte {
		t.Errorf("the page asked the internet for %s", name)
		return nil
	})
	if _, err := chromedp.Call(w.ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: script}); err != nil {
		t.Fatal(err)
	}
	w.visit(s.node.URL + link)
	return w
}

func upsertCampaign(admin *testenv.Client, input testenv.Vars) {
	admin.Query(`mutation($input: CampaignInput!) { upsertCampaign(input: $input) { errors { code } } }`, testenv.Vars{"input": input}, nil)
}

func item(list, id string) string { return fmt.Sprintf("%s [data-id=%q]", list, id) }

// awaitText waits until an element in view shows all the texts.
func (w *window) awaitText(selector string, texts ...string) {
	w.t.Helper()
	for _, text := range texts {
		w.await(fmt.Sprintf("((e) => e?.checkVisibility() && e.innerText.includes(%q))(document.querySelector(%q))", text, selector))
	}
}

// awaitSlots waits until the slots under an element hold exactly these texts.
func (w *window) awaitSlots(selector string, texts map[string]string) {
	w.t.Helper()
	for name, text := range texts {
		w.await(fmt.Sprintf("document.querySelector(%q).textContent === %q", fmt.Sprintf("%s [data-slot=%s]", selector, name), text))
	}
}

func (w *window) awaitGone(selector string) {
	w.t.Helper()
	w.await(fmt.Sprintf("!document.querySelector(%q)?.checkVisibility()", selector))
}

func (w *window) press(keys string) {
	w.t.Helper()
	do(w, chromedp.KeyEvent(keys))
}

// tabTo reaches a control with the Tab key alone.
func (w *window) tabTo(selector string) {
	w.t.Helper()
	w.await(fmt.Sprintf("document.querySelector(%q)?.checkVisibility()", selector))
	for range 200 {
		if do(w, chromedp.Evaluate[bool](fmt.Sprintf("document.activeElement.matches(%q)", selector))) {
			return
		}
		w.press("\t")
	}
	w.t.Fatalf("Tab never reaches %s", selector)
}

// activate presses Enter on a button once it can be used. A click could miss while a live page moves.
func (w *window) activate(selector string) {
	w.t.Helper()
	w.await(fmt.Sprintf(`((e) => e.ariaDisabled !== "true" && !e.ariaBusy && (e.focus(), e === document.activeElement))(document.querySelector(%q))`, selector))
	w.press("\r")
}

func (w *window) set(selector, value string) {
	w.t.Helper()
	w.await(fmt.Sprintf(`Object.assign(document.querySelector(%q), {value: %q}).dispatchEvent(new Event("input", {bubbles: true}))`, selector, value))
}

func (w *window) resize(width, height int64) {
	w.t.Helper()
	if _, err := chromedp.Call(w.ctx, emulation.SetDeviceMetricsOverride, emulation.SetDeviceMetricsOverrideParams{Width: width, Height: height, DeviceScaleFactor: 1}); err != nil {
		w.t.Fatal(err)
	}
}

// inspect checks the page on a small phone and on a laptop: nothing sticks out, each control has a name, and no text became markup.
func (w *window) inspect(name string) {
	w.t.Helper()
	for _, screen := range []struct {
		name  string
		width int64
	}{{"phone", 360}, {"laptop", 1280}} {
		w.resize(screen.width, 800)
		if faults := w.text(`[
			...[document.documentElement, ...document.querySelectorAll("dialog, .card")].filter((e) => e.scrollWidth > e.clientWidth + 1),
			...[...document.querySelectorAll("button, input, select, textarea")].filter((e) => e.checkVisibility() && !(e.ariaLabel || e.labels.length || e.matches("button:not(:empty)"))),
			...document.querySelectorAll("#marker"),
		].map((e) => e.outerHTML.slice(0, 120)).join("\n")`); faults != "" {
			w.t.Errorf("%s on a %s: too wide, without a name, or made from text:\n%s", name, screen.name, faults)
		}
		if os.Getenv("FLASHSALE_TEST_SCREENSHOTS") != "" {
			w.resize(screen.width, do(w, chromedp.Evaluate[int64](`document.querySelector("dialog") ? 800 : document.documentElement.scrollHeight`)))
			w.screenshot(name + "-" + screen.name)
		}
	}
}
