package testenv

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"testing"
)

// Node is a serving process of the product.
type Node struct {
	*Process
	// Addr is host:port, and URL is the same with "http://" before it.
	Addr, URL string
	// OpsURL is where /metrics and pprof are.
	OpsURL string

	secret string
}

// Start starts a node and waits until /readyz answers 200. When the test ends
// the node is killed, and a race or a panic in its log fails the test.
func (s *Shop) Start(opts ...Option) *Node {
	t := s.t
	t.Helper()
	o := s.resolveWithPorts(opts)
	n := &Node{
		Addr:   o.env[settingAddr],
		URL:    "http://" + o.env[settingAddr],
		OpsURL: "http://" + o.env[settingOpsAddr],
		secret: o.env[settingSecret],
	}
	n.Process = &Process{
		t:       t,
		name:    "node " + n.Addr,
		logDir:  t.TempDir(),
		command: func() *exec.Cmd { return s.command(o, o.args) },
		probe: func(ctx context.Context) error {
			_, err := fetch(ctx, n.URL+"/readyz")
			return err
		},
	}
	t.Cleanup(func() {
		n.Kill()
		log := n.Log()
		reportCrash(t, n.name, log)
		if t.Failed() {
			t.Logf("the log of %s ends:\n%s", n.name, tail(log))
		}
	})
	if err := n.launch(); err != nil {
		t.Fatal(err)
	}
	if !o.noWait {
		n.WaitReady()
	}
	return n
}

// Ready returns the body of /readyz, which says what is degraded, whatever its
// status.
func (n *Node) Ready() string {
	n.t.Helper()
	body, err := fetch(n.t.Context(), n.URL+"/readyz")
	if err != nil && body == "" {
		n.t.Fatal(err)
	}
	return body
}

// Proxy starts a proxy in front of the node, for Client.Via. Hanging it makes
// clients that stop reading, or that vanish without a word.
func (n *Node) Proxy(t testing.TB) *Proxy {
	t.Helper()
	p := NewProxy(t, n.Addr)
	p.URL = "http://" + p.Addr
	return p
}

// fetch returns the body, along with an error if the status is not 200.
func fetch(ctx context.Context, url string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := unpooled.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}
