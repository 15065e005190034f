package testenv

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestMain(m *testing.M) { Main(m, standIn) }

// standIn is as much of a product as the harness needs.
func standIn() {
	if len(os.Args) > 1 {
		fmt.Print(os.Getenv(os.Args[1]))
		fmt.Fprint(os.Stderr, "refused")
		os.Exit(3)
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	fmt.Println("started")
	serve := func(setting, body string) {
		handler := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(body)) })
		server := http.Server{Addr: os.Getenv(setting), Handler: handler, ReadHeaderTimeout: time.Second}
		panic(server.ListenAndServe())
	}
	go serve(settingOpsAddr, "# TYPE n counter\nn{a=\"x y\",b=\"1\"} 2\nn{a=\"z\",b=\"1\"} 3\nn_sum 100\n")
	go serve(settingAddr, "ok")
	<-ctx.Done()
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func briefly(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func TestNodeRestartsOnItsPorts(t *testing.T) {
	Each(t, func(t *testing.T, shop *Shop) {
		node := shop.Start()
		node.Restart()
		equal(t, "readyz", node.Ready(), "ok")
		equal(t, "stdout", node.Stdout(), "started\nstarted\n")
		Eventually(t, Patience, func() error {
			_, err := node.TryMetric(t.Context(), "n")
			return err
		})
		equal(t, "all series", node.Metric("n"), 5)
		equal(t, "one series", node.Metric("n", "b", "1", "a", "x y"), 2)
		equal(t, "no labels", node.Metric("n_sum"), 100)

		node.Pause()
		if _, err := fetch(briefly(t), node.URL); err == nil {
			t.Error("a paused node answered")
		}
		succeed(t, node.Stop())
	})
}

func TestNodeThatCannotStartSaysWhy(t *testing.T) {
	err := Embedded(t).Start(Args("fail"), NoWait()).TryWaitReady()
	if err == nil || !strings.Contains(err.Error(), "refused") {
		t.Errorf("got %v, want the node's log", err)
	}
}

func TestCommandsGetOnlyTheShopsSettings(t *testing.T) {
	t.Setenv(settingDSN, "the developer's own")
	shop := Embedded(t)
	inherited := shop.Run(settingDSN)
	equal(t, "inherited", fmt.Sprint(inherited.Stdout, inherited.Stderr, inherited.Code), "refused3")
	equal(t, "secret", shop.Run(settingSecret).Stdout, shop.Secret())
	equal(t, "no secret", shop.With(NoSecret()).Run(settingSecret).Stdout, "")
}
