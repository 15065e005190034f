package graph

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"flashsale/internal/sale"
)

func codeOf(response *graphql.Response) any {
	if len(response.Errors) == 0 {
		return nil
	}
	return response.Errors[0].Extensions["code"]
}

func TestHeavyOperationsTakeTurnsAndAreShed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, finish, codes := newGates(1), make(chan struct{}), make(chan any)
		run := func() {
			codes <- codeOf(g.inTurn(maxCost, func(context.Context) *graphql.Response {
				<-finish
				return &graphql.Response{}
			})(t.Context()))
		}
		for range heavyAtOnce/maxCost + 1 {
			go run()
		}
		if code := <-codes; code != string(sale.Unavailable) {
			t.Errorf("the one too many got %v", code)
		}

		go run()
		synctest.Wait()
		close(finish)
		for range heavyAtOnce/maxCost + 1 {
			if code := <-codes; code != nil {
				t.Errorf("one that was running, or whose turn came, got %v", code)
			}
		}
	})
}

func TestRequestsOnSocketsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGates(1)
		ctx, end := context.WithCancel(t.Context())
		admitted := func(socket context.Context) (n int) {
			for g.admit(socket, nil, false) == nil {
				n++
			}
			return n
		}
		for range requestsOnSockets / requestsOnSocket {
			if n := admitted(OnSocket(ctx)); n != requestsOnSocket {
				t.Fatalf("a socket took %d", n)
			}
		}
		if n := admitted(OnSocket(ctx)); n != 0 {
			t.Errorf("a full node took %d", n)
		}
		end()
		synctest.Wait()
		if n := admitted(OnSocket(t.Context())); n != requestsOnSocket {
			t.Errorf("after they ended, a socket took %d", n)
		}
	})
}

func TestLargeRepliesShareTheirRoomUntilSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGates(1)
		ctx, sent := context.WithCancel(t.Context())
		data := make([]byte, smallReplyBytes+largeRepliesBytes)
		check := func(what string, ctx context.Context, kind ast.Operation, bytes int, want any) {
			room := &replyRoom{shared: g.replies, until: ctx}
			if code := codeOf(room.around(graphql.OneShot(&graphql.Response{Data: data[:bytes]}), kind)(ctx)); code != want {
				t.Errorf("%s: got %v, want %v", what, code, want)
			}
		}
		check("a reply that takes all the room", ctx, ast.Query, len(data), nil)
		check("another large one", ctx, ast.Query, smallReplyBytes+1, string(sale.Unavailable))
		check("a small one", ctx, ast.Query, smallReplyBytes, nil)
		check("a mutation's", ctx, ast.Mutation, smallReplyBytes+1, nil)
		sent()
		synctest.Wait()
		check("after the first was sent", t.Context(), ast.Query, len(data), nil)
	})
}
