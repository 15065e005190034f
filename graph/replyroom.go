package graph

import (
	"context"
	"io"
	"sync"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"golang.org/x/sync/semaphore"

	"flashsale/internal/sale"
)

const (
	// maxTextBytes is for one reply's descriptions, whose length the cost cannot know.
	maxTextBytes = 16 << 20
	// What replies have beyond smallReplyBytes shares largeRepliesBytes until they are sent, so that
	// clients who ask for much and read slowly cannot use up the memory that orders need.
	smallReplyBytes   = 1 << 20
	largeRepliesBytes = 48 << 20
	// maxFieldErrors is as many as anyone reads.
	maxFieldErrors = 100
)

var errTooMuchText = overLimit("A reply has at most %d bytes of descriptions.", maxTextBytes)

// replyRoom is the memory that an operation's largest reply has been granted. A subscription keeps it, as gqlgen keeps its buffer.
type replyRoom struct {
	// shared is nil if the caller is exempt. It gets its bytes back when until ends, which is after the reply is sent.
	shared *semaphore.Weighted
	until  context.Context

	mu         sync.Mutex
	text, held int
	// refused is why a description of the present reply got no room.
	refused error
}

// addText makes room for a description before it is written.
func (r *replyRoom) addText(bytes int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.text += bytes; r.text > maxTextBytes {
		r.refused = errTooMuchText
	} else if r.refused == nil {
		r.refused = r.grow(r.text)
	}
	return r.refused
}

// tryText is addText for a caller that can leave the descriptions to their resolver, which must not find them counted already.
func (r *replyRoom) tryText(bytes int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	fits := r.refused == nil && r.text+bytes <= maxTextBytes && r.grow(r.text+bytes) == nil
	if fits {
		r.text += bytes
	}
	return fits
}

// unlessRefused saves writing out the descriptions of a query that will be refused. gqlgen writes once all fields are resolved.
func (r *replyRoom) unlessRefused(ctx context.Context, next graphql.RootResolver) graphql.Marshaler {
	field := next(ctx)
	if field == graphql.Null || field == graphql.RequiredNull { // gqlgen looks for these themselves.
		return field
	}
	return graphql.WriterFunc(func(w io.Writer) {
		if r.refused == nil {
			field.MarshalGQL(w)
		}
	})
}

// grow makes room for a reply of so many bytes. The caller holds mu.
func (r *replyRoom) grow(total int) error {
	more := total - smallReplyBytes - r.held
	if more <= 0 || r.shared == nil {
		return nil
	}
	if r.until.Err() != nil || !r.shared.TryAcquire(int64(more)) {
		return sale.Refusal(sale.Unavailable)
	}
	if r.held == 0 {
		context.AfterFunc(r.until, r.release)
	}
	r.held += more
	return nil
}

func (r *replyRoom) release() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.shared.Release(int64(r.held))
	r.held = 0
}

// around keeps each of an operation's replies within bounds.
func (r *replyRoom) around(respond graphql.ResponseHandler, kind ast.Operation) graphql.ResponseHandler {
	return func(ctx context.Context) *graphql.Response {
		response := respond(ctx)
		if response == nil {
			return nil
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		err := r.refused
		if err == nil {
			err = r.grow(len(response.Data))
		}
		r.text, r.refused = 0, nil
		// A mutation has had its effect, so its answer is sent in any case.
		if err != nil && kind != ast.Mutation {
			return refusal(ctx, err)
		}
		response.Errors = response.Errors[:min(len(response.Errors), maxFieldErrors)]
		return response
	}
}
