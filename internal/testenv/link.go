package testenv

import (
	"bufio"
	"io"
	"net"
	"sync"
	"sync/atomic"
)

const linkBufferSize = 64 << 10

// link is one client's connection through a proxy.
type link struct {
	proxy          *Proxy
	client, server net.Conn
	closed         chan struct{}
	close          func()
	// replyTrap is set before its request is sent, so no reply can slip past.
	replyTrap atomic.Pointer[Trap]
	// sending is held while requests are written, so that a dropped reply
	// never cuts off the request that it belongs to.
	sending sync.Mutex
}

func newLink(p *Proxy, client, server net.Conn) *link {
	l := &link{proxy: p, client: client, server: server, closed: make(chan struct{})}
	l.close = sync.OnceFunc(func() {
		close(l.closed)
		_ = client.Close()
		_ = server.Close()
	})
	return l
}

func (l *link) run() {
	var requests sync.WaitGroup
	requests.Go(func() {
		l.forwardRequests()
		l.endRequests()
	})
	l.forwardReplies()
	l.close()
	requests.Wait()
}

// forwardRequests sends on together what arrived together, so that a pipeline
// still reaches the server as one.
func (l *link) forwardRequests() {
	reader := bufio.NewReaderSize(l.client, linkBufferSize)
	var batch []byte
	for {
		next, err := l.proxy.readFrame(reader)
		if err != nil {
			l.send(batch, nil)
			return
		}
		trap := l.proxy.observe(next.request)
		if trap != nil && trap.kind == holdRequest {
			if !l.send(batch, nil) || !l.hold(trap) {
				return
			}
			batch, trap = nil, nil
		}
		batch = append(batch, next.raw...)
		if trap != nil || reader.Buffered() == 0 {
			if !l.send(batch, trap) {
				return
			}
			batch = batch[:0]
		}
	}
}

func (l *link) send(batch []byte, replyTrap *Trap) bool {
	if !l.awaitHealed() {
		return false
	}
	l.sending.Lock()
	defer l.sending.Unlock()
	if replyTrap != nil && !l.replyTrap.CompareAndSwap(nil, replyTrap) {
		l.proxy.arm(replyTrap) // Another trap has this reply; wait for the next match.
	}
	_, err := l.server.Write(batch)
	return err == nil
}

// endRequests closes only the sending half, so the server still runs all that
// it was sent before it hangs up.
func (l *link) endRequests() {
	l.sending.Lock()
	defer l.sending.Unlock()
	if server, ok := l.server.(*net.TCPConn); ok {
		_ = server.CloseWrite()
	}
}

func (l *link) forwardReplies() {
	buffer := make([]byte, linkBufferSize)
	for {
		n, err := l.server.Read(buffer)
		trap := l.replyTrap.Swap(nil)
		if err != nil && trap != nil {
			l.proxy.arm(trap) // No reply came; wait for the next match.
		}
		if !l.awaitHealed() || err != nil {
			return
		}
		if trap != nil && trap.kind == dropReply {
			// These bytes may answer an earlier request of a pipeline. Only
			// the server's hang-up proves that the matched one has run.
			l.endRequests()
			_, _ = io.Copy(io.Discard, l.server)
			close(trap.sprung)
			return
		}
		if trap != nil && !l.hold(trap) {
			return
		}
		if _, err := l.client.Write(buffer[:n]); err != nil {
			return
		}
	}
}

func (l *link) hold(trap *Trap) bool {
	close(trap.sprung)
	return l.await(trap.released) && l.awaitHealed()
}

func (l *link) awaitHealed() bool {
	l.proxy.mu.Lock()
	healed := l.proxy.healed
	l.proxy.mu.Unlock()
	return healed == nil || l.await(healed)
}

// await reports false if the link closed first.
func (l *link) await(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	case <-l.closed:
		return false
	}
}
