package httpserver

import (
	"bytes"
	"hash/maphash"
	"net/http"
	"sync/atomic"

	"flashsale/internal/memo"
)

const (
	repliesBytes = 32 << 20
	// largestStored keeps a few huge replies from pushing out all the others.
	largestStored = 1 << 20
	seenSlots     = 1 << 20
)

// replies stores the answers to public queries under the very bytes that asked for them, so a repeated request is not even parsed.
type replies struct {
	stored            *memo.Cache[uint64, *reply]
	getSeed, postSeed maphash.Seed
	// seen holds a mark of recent requests. One is stored only when it comes a second time: many never do, and storing costs a copy.
	seen []atomic.Uint32
}

func newReplies() *replies {
	return &replies{
		// The compressed form is made later, and is at most about a quarter of a reply worth compressing.
		stored:  memo.New("reply", repliesBytes, func(_ uint64, a *reply) int { return 160 + len(a.input) + len(a.body)*5/4 + a.basis.Size() }),
		getSeed: maphash.MakeSeed(), postSeed: maphash.MakeSeed(), seen: make([]atomic.Uint32, seenSlots),
	}
}

// key names a request, and reports whether the same has come lately.
func (s *replies) key(method string, input []byte) (key uint64, seenBefore bool) {
	seed := s.postSeed
	if method == http.MethodGet {
		seed = s.getSeed
	}
	key = maphash.Bytes(seed, input)
	// Two slots, so that two busy requests which share one do not keep each other out for good.
	first, second, mark := &s.seen[key%seenSlots], &s.seen[(key>>20)%seenSlots], uint32(key>>32)
	if first.Load() == mark || second.Load() == mark {
		return key, true
	}
	first.Store(mark)
	second.Store(mark)
	return key, false
}

func (s *replies) get(key uint64, input []byte) *reply {
	if found, ok := s.stored.Get(key, func(a *reply) bool { return a.input == string(input) && a.basis.Holds() }); ok {
		return found
	}
	return nil
}

func (s *replies) store(key uint64, input string, answer *reply) {
	if len(input)+len(answer.body) <= largestStored && answer.basis.Sound() {
		answer.input, answer.body = input, bytes.Clone(answer.body)
		s.stored.Set(key, answer)
	}
}
