package testenv

import (
	"net"
	"sync"
	"testing"
)

// Proxy stands between clients and one server on loopback, to break the link
// in chosen ways and to record what crosses it. Its methods may be called from
// any goroutine.
type Proxy struct {
	Addr string
	// URL reaches the server through the proxy. Via hands it to a node.
	URL string

	t         testing.TB
	target    string
	setting   string
	readFrame frameReader
	workers   sync.WaitGroup

	mu         sync.Mutex
	listener   net.Listener  // Nil while cut.
	healed     chan struct{} // Nil unless hung.
	closed     bool
	links      map[*link]struct{}
	traps      []*Trap
	recordings []*Recording
}

// NewProxy starts a proxy that knows no protocol. For the stores, use
// Database.Proxy and RedisServer.Proxy, which see whole requests.
func NewProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	return startProxy(t, target, readChunk)
}

func startProxy(t testing.TB, target string, readFrame frameReader) *Proxy {
	t.Helper()
	p := &Proxy{Addr: address(FreePort(t)), t: t, target: target, readFrame: readFrame, links: map[*link]struct{}{}}
	t.Cleanup(func() {
		p.mu.Lock()
		p.closed = true
		p.mu.Unlock()
		p.Cut()
		p.workers.Wait()
	})
	p.Heal()
	return p
}

// Cut closes every connection and refuses new ones until Heal.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listener != nil {
		forkMu.Lock()
		_ = p.listener.Close()
		forkMu.Unlock()
		p.listener = nil
	}
	for l := range p.links {
		l.close()
	}
}

// Hang lets clients connect but passes nothing either way until Heal. What was
// sent meanwhile then arrives late, as it does after a real partition, even if
// its sender has given up. Cut before Heal to lose it instead.
func (p *Proxy) Hang() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.healed == nil {
		p.healed = make(chan struct{})
	}
}

// Heal undoes Cut and Hang.
func (p *Proxy) Heal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.healed != nil {
		close(p.healed)
		p.healed = nil
	}
	if p.listener != nil || p.closed {
		return
	}
	listener, err := net.Listen("tcp", p.Addr)
	if err != nil {
		p.t.Errorf("proxy to %s: %v", p.target, err)
		return
	}
	p.listener = listener
	p.workers.Go(func() { p.accept(listener) })
}

func (p *Proxy) accept(listener net.Listener) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		p.workers.Go(func() { p.serve(listener, client) })
	}
}

func (p *Proxy) serve(listener net.Listener, client net.Conn) {
	server, err := net.DialTimeout("tcp", p.target, Patience)
	if err != nil {
		_ = client.Close()
		return
	}
	l := newLink(p, client, server)
	defer l.close()

	p.mu.Lock()
	cutMeanwhile := p.listener != listener
	p.links[l] = struct{}{}
	p.mu.Unlock()
	if !cutMeanwhile {
		l.run()
	}
	p.mu.Lock()
	delete(p.links, l)
	p.mu.Unlock()
}

// observe records a request and returns the trap that it springs, if any.
func (p *Proxy) observe(request *Request) *Trap {
	if request == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, recording := range p.recordings {
		recording.requests = append(recording.requests, *request)
	}
	return p.takeTrap(*request)
}
