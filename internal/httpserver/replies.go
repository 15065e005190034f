package httpserver

import (
	"bytes"
	"crypto/sha256"
	"hash/maphash"
	"net/http"
	"slices"
	"sync/atomic"

	"flashsale/internal/catalog"
	"flashsale/internal/memo"
)

const (
	shortRepliesBytes, longRepliesBytes = 64 << 20, 32 << 20
	// A reply of up to longestShort is copied for each request. A longer one is shared, however slowly it is read.
	longestShort = 4 << 10
	// largestStored keeps a few huge replies from pushing out all the others.
	largestStored = 1 << 20
	seenSlots     = 1 << 20
)

// replies stores the answers to public queries under the very bytes that asked for them, so a repeated request is not even parsed.
type replies struct {
	catalog *catalog.Catalog
	short   *memo.Ring
	long    *memo.Cache[memo.Key, []byte]
	// seen holds a mark of recent requests. Many never come again, and are not worth a look-up.
	seen []atomic.Uint32
	seed maphash.Seed
}

func newReplies(c *catalog.Catalog) *replies {
	return &replies{
		catalog: c, short: memo.NewRing("reply", shortRepliesBytes),
		long: memo.New("long_reply", longRepliesBytes, func(key memo.Key, value []byte) int { return len(key) + cap(value) }),
		seen: make([]atomic.Uint32, seenSlots), seed: maphash.MakeSeed(),
	}
}

// seenBefore reports whether the same input has come lately.
func (s *replies) seenBefore(input []byte) bool {
	hash := maphash.Bytes(s.seed, input)
	// Two slots, so that two busy requests which share one do not keep each other out for good.
	first, second, mark := &s.seen[hash%seenSlots], &s.seen[(hash>>20)%seenSlots], uint32(hash>>32)
	if first.Load() == mark || second.Load() == mark {
		return true
	}
	first.Store(mark)
	second.Store(mark)
	return false
}

// keyOf tells apart the requests whose replies differ in their body, its coding or its ETag.
func keyOf(r *http.Request, input []byte) memo.Key {
	key := sha256.Sum256(input)
	key[0], key[1] = flag(r.Method == http.MethodGet), flag(acceptsGzip(r))
	return key
}

func flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}

// A value is the stamp of its basis, whether it is compressed, the ETag's length, the ETag and the body.

// send reports whether it had a reply that still holds.
func (s *replies) send(w http.ResponseWriter, r *http.Request, input []byte) bool {
	send := func(value []byte) bool {
		rest, holds := s.catalog.CutStamp(value)
		if holds {
			end := 2 + int(rest[1])
			reply{status: http.StatusOK, compressed: rest[0] == 1, etag: string(rest[2:end]), body: rest[end:]}.send(w, r)
		}
		return holds
	}
	key := keyOf(r, input)
	if value, found := s.long.Entries.GetIfPresent(key); found && send(value) {
		s.long.CountHits(1)
		return true
	}
	room := buffers.Get().(*bytes.Buffer)
	defer release(room)
	room.Grow(longestShort)
	return s.short.Get(key, room.AvailableBuffer(), send)
}

// store keeps a long reply only if it has earned its room by being asked for twice.
func (s *replies) store(r *http.Request, input []byte, basis *catalog.Basis, answer reply, seenBefore bool) {
	head, sound := basis.Stamp()
	head = append(append(head, flag(answer.compressed), byte(len(answer.etag))), answer.etag...)
	switch size := len(head) + len(answer.body); {
	case sound && size <= longestShort:
		s.short.Set(keyOf(r, input), append(head, answer.body...))
	case sound && seenBefore && size <= largestStored:
		s.long.Set(keyOf(r, input), slices.Concat(head, answer.body))
	}
}
