package testenv

import (
	"slices"
	"sync"
	"time"
)

type trapKind int

const (
	dropReply trapKind = iota
	holdRequest
	holdReply
)

// Trap is a fault that strikes once, at the next request that meets all its
// matches. Background work crosses a proxy too, so match narrowly. Note that a
// script's first EVALSHA may be answered NOSCRIPT without running.
type Trap struct {
	proxy    *Proxy
	kind     trapKind
	matches  []Match
	sprung   chan struct{}
	released chan struct{}
	release  sync.Once
}

// DropReply lets the server run the request, swallows the reply and closes the
// connection, so the client cannot know the outcome. Later requests of the
// same pipeline may or may not run.
func (p *Proxy) DropReply(matches ...Match) *Trap { return p.newTrap(dropReply, matches) }

// HoldRequest keeps the request, and all behind it on its connection, from the
// server until Release. It is then delivered even if the client has gone.
func (p *Proxy) HoldRequest(matches ...Match) *Trap { return p.newTrap(holdRequest, matches) }

// HoldReply lets the server run the request and keeps its reply until Release.
// In a pipeline, the hold begins at the first reply still due.
func (p *Proxy) HoldReply(matches ...Match) *Trap { return p.newTrap(holdReply, matches) }

// Sprung is closed once the request or its reply has been caught.
func (t *Trap) Sprung() <-chan struct{} { return t.sprung }

// Wait waits until the trap has sprung, and fails the test if it does not.
func (t *Trap) Wait() {
	t.proxy.t.Helper()
	select {
	case <-t.sprung:
	case <-time.After(Patience):
		t.proxy.t.Fatalf("no request sprang the trap within %v", Patience)
	}
}

// Release lets go of what is held, or disarms a trap that has not sprung.
func (t *Trap) Release() {
	t.release.Do(func() { close(t.released) })
}

func (t *Trap) isReleased() bool {
	select {
	case <-t.released:
		return true
	default:
		return false
	}
}

func (p *Proxy) newTrap(kind trapKind, matches []Match) *Trap {
	trap := &Trap{proxy: p, kind: kind, matches: matches, sprung: make(chan struct{}), released: make(chan struct{})}
	p.arm(trap)
	return trap
}

func (p *Proxy) arm(trap *Trap) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.traps = append(p.traps, trap)
}

// takeTrap needs p.mu held.
func (p *Proxy) takeTrap(request Request) *Trap {
	p.traps = slices.DeleteFunc(p.traps, (*Trap).isReleased)
	for i, trap := range p.traps {
		if matchesAll(trap.matches, request) {
			p.traps = slices.Delete(p.traps, i, i+1)
			return trap
		}
	}
	return nil
}
