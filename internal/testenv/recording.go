package testenv

import (
	"fmt"
	"slices"
	"strings"
)

// Recording holds the requests that reached a proxy since Record. A request is
// recorded before it is forwarded, so it is here by the time it is answered.
type Recording struct {
	proxy    *Proxy
	requests []Request // Guarded by proxy.mu.
}

// Record starts a recording. A proxy keeps nothing otherwise, since a long
// fault run sends millions of requests.
func (p *Proxy) Record() *Recording {
	p.mu.Lock()
	defer p.mu.Unlock()
	recording := &Recording{proxy: p}
	p.recordings = append(p.recordings, recording)
	return recording
}

// Stop ends the recording and keeps what it has.
func (r *Recording) Stop() {
	r.proxy.mu.Lock()
	defer r.proxy.mu.Unlock()
	r.proxy.recordings = slices.DeleteFunc(r.proxy.recordings, func(other *Recording) bool { return other == r })
}

// Requests returns those that meet all the matches, oldest first.
func (r *Recording) Requests(matches ...Match) []Request {
	r.proxy.mu.Lock()
	requests := slices.Clone(r.requests)
	r.proxy.mu.Unlock()
	return slices.DeleteFunc(requests, func(request Request) bool { return !matchesAll(matches, request) })
}

// Count returns how many requests meet all the matches.
func (r *Recording) Count(matches ...Match) int { return len(r.Requests(matches...)) }

// String lists the start of each request, for a failure message.
func (r *Recording) String() string {
	var list strings.Builder
	for _, request := range r.Requests() {
		fmt.Fprintf(&list, "%.200q\n", request.Text)
	}
	return list.String()
}
