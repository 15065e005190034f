package web_test

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/chromedp/chromedp"
)

// GraphiQL's CodeMirror editors, as JavaScript expressions.
const (
	queryEditor     = `document.querySelector(".graphiql-query-editor .CodeMirror").CodeMirror`
	variablesEditor = `document.querySelectorAll(".graphiql-editor-tool .CodeMirror")[0].CodeMirror`
	headersEditor   = `document.querySelectorAll(".graphiql-editor-tool .CodeMirror")[1].CodeMirror`
	replyEditor     = `document.querySelector(".result-window .CodeMirror").CodeMirror`
)

func (w *window) awaitGraphiQL() {
	w.t.Helper()
	w.await(strings.Join([]string{queryEditor, variablesEditor, headersEditor, replyEditor}, " && "))
	w.await(queryEditor + ".getOption('lint').schema")
}

func (w *window) openTab(operation string) {
	w.t.Helper()
	w.click(fmt.Sprintf(".graphiql-tab-button[title=%q]", operation))
	w.awaitOperation(operation)
}

// awaitOperation waits out the moment after an edit in which GraphiQL would still run the old operation.
func (w *window) awaitOperation(operation string) {
	w.t.Helper()
	w.await(fmt.Sprintf("%s.operationName === %q", queryEditor, operation))
	w.awaitReact()
}

// awaitReact waits until React has replayed any change of tab, which resets the editors. A background task runs after that.
func (w *window) awaitReact() {
	w.t.Helper()
	w.text(`window.idle = false; scheduler.postTask(() => { window.idle = true }, { priority: "background" }); ""`)
	w.await("window.idle")
}

func (w *window) write(editor, text string) {
	w.t.Helper()
	do(w, chromedp.Evaluate[chromedp.Void](fmt.Sprintf("%s.setValue(%q)", editor, text)))
}

func (w *window) read(editor string) string {
	w.t.Helper()
	return w.text(editor + ".getValue()")
}

func (w *window) play() {
	w.t.Helper()
	w.write(replyEditor, "")
	w.click(".graphiql-execute-button")
}

// run plays the open tab and returns its reply.
func (w *window) run() reply {
	w.t.Helper()
	w.play()
	w.await(replyEditor + ".getValue()")
	return w.parse(w.read(replyEditor))
}

// runExample also checks that the example brings no error of either kind.
func (w *window) runExample(operation string) reply {
	w.t.Helper()
	w.openTab(operation)
	r := w.run()
	d := r.Data
	if len(r.Errors)+len(d.PlaceOrder.Errors)+len(d.CancelOrder.Errors)+len(d.UpsertSkus.Errors) > 0 {
		w.t.Fatalf("%s: %s", operation, r)
	}
	return r
}

type node struct {
	ID, Status string
	Stock      int
}

type payload struct {
	Order  node
	Skus   []node
	Errors []any
}

// A reply has room for the answer to any of the examples.
type reply struct {
	text string
	Data struct {
		Skus, Orders                        struct{ Nodes []node }
		PlaceOrder, CancelOrder, UpsertSkus payload
	}
	Errors []any
}

func (r reply) String() string { return r.text }

func (w *window) parse(text string) reply {
	w.t.Helper()
	r := reply{text: text}
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		w.t.Fatalf("%v in %s", err, text)
	}
	return r
}
