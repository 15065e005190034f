package rehearse

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"flashsale/internal/auth"
)

const (
	// stopTimeout is longer than a node takes to drain.
	stopTimeout = 25 * time.Second
	// mostLines bounds what is kept of the node's log.
	mostLines = 20
)

// node is this program, serving the scratch shop in a process of its own as it would on the day.
type node struct {
	url    string
	tokens *auth.Tokens
	// stop returns when the process is gone.
	stop func()
	*nodeLog
}

// startNode returns once the node serves. It calls ended, which must end ctx, when the process is gone.
func startNode(ctx context.Context, config Config, ended context.CancelCauseFunc) (*node, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	secret := rand.Text() + rand.Text()
	n := &node{nodeLog: &nodeLog{address: make(chan string, 1)}}
	if n.tokens, err = auth.NewTokens(secret, nil); err != nil {
		return nil, err
	}

	life, end := context.WithCancel(context.WithoutCancel(ctx))
	cmd := exec.CommandContext(life, program, "serve", "--addr=127.0.0.1:0", "--ops-addr=127.0.0.1:0", "--log-format=json", //nolint:gosec // It is this program.
		"--data-dir="+string(config.Stores.Folder), "--redis-mode="+string(config.Stores.RedisMode), "--invalidate-on-order="+string(config.Policy))
	// Every user of the machine can read a command line.
	cmd.Env = append(os.Environ(), "FLASHSALE_JWT_SECRET="+secret, "FLASHSALE_MYSQL_DSN="+config.Stores.MySQLDSN, "FLASHSALE_REDIS_URL="+config.Stores.RedisURL)
	cmd.Stderr, cmd.SysProcAttr, cmd.WaitDelay = n.nodeLog, nodeAttributes(), stopTimeout
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	gone := make(chan struct{})
	n.stop = func() {
		end()
		<-gone
	}
	go func() {
		// The parent-death signal comes when the thread that forked ends, so that thread is kept.
		runtime.LockOSThread()
		defer close(gone)
		err := cmd.Run()
		ended(fmt.Errorf("the scratch node ended (%v)%s", err, n.lastWords())) //nolint:errorlint // It is nil after a stop from outside.
	}()

	select {
	case address := <-n.address:
		n.url = "http://" + address + "/graphql"
		return n, nil
	case <-ctx.Done():
		n.stop()
		return nil, context.Cause(ctx)
	}
}

// nodeLog reads the node's standard error.
type nodeLog struct {
	address chan string

	mu      sync.Mutex
	partial []byte
	// logged is the distinct warnings and errors. plain is what is not a log entry: a refusal to start, or a crash.
	logged, plain []string
}

func (l *nodeLog) Write(text []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.partial = append(l.partial, text...)
	for {
		line, rest, whole := bytes.Cut(l.partial, []byte("\n"))
		if !whole {
			return len(text), nil
		}
		l.read(line)
		l.partial = rest
	}
}

func (l *nodeLog) read(line []byte) {
	keep := func(lines *[]string, line string) {
		if len(*lines) < mostLines && !slices.Contains(*lines, line) {
			*lines = append(*lines, line)
		}
	}
	var entry struct{ Level, Msg, Addr, Error string }
	switch {
	case json.Unmarshal(line, &entry) != nil:
		keep(&l.plain, strings.TrimPrefix(string(line), "flashsale: "))
	case entry.Msg == "serving":
		l.address <- entry.Addr
	case entry.Level != "INFO":
		keep(&l.logged, strings.TrimSuffix(entry.Msg+": "+entry.Error, ": "))
	}
}

func (l *nodeLog) warnings() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.logged)
}

func (l *nodeLog) lastWords() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Join(slices.Concat([]string{""}, l.logged, l.plain), "\n  ")
}
