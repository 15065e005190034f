package testenv

import (
	"context"
	"errors"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/99designs/gqlgen/graphql/handler/testserver"
	"github.com/99designs/gqlgen/graphql/handler/transport"
)

// stubAPI serves gqlgen's own transports, so that the clients are checked
// against another implementation of the protocols.
func stubAPI(t *testing.T) (api *testserver.TestServer, url string) {
	api = testserver.New()
	api.AddTransport(transport.Websocket{
		PingPongInterval: 500 * time.Millisecond,
		InitFunc: func(ctx context.Context, payload transport.InitPayload) (context.Context, *transport.InitPayload, error) {
			if payload.Authorization() != "Bearer good" {
				return ctx, nil, errors.New("bad token")
			}
			return ctx, nil, nil
		},
	})
	api.AddTransport(transport.SSE{})
	api.AddTransport(transport.GET{})
	api.AddTransport(transport.POST{})
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)
	return api, server.URL
}

func TestClientQueries(t *testing.T) {
	_, url := stubAPI(t)
	client := NewClient(t, url, "good")
	for _, do := range []func(string, Vars) Response{client.Post, client.Get, client.Dial().Do} {
		name, err := Field[string](do("{ name }", nil))
		succeed(t, err)
		equal(t, "name", name, "test")
		equal(t, "code", do("{ unknown }", nil).Code(), "GRAPHQL_VALIDATION_FAILED")
	}
	if _, err := NewClient(t, url, "bad").TryDial(t.Context()); err == nil {
		t.Error("a socket opened with a bad token")
	}
}

func TestClientSubscribes(t *testing.T) {
	for _, over := range Transports {
		t.Run(string(over), func(t *testing.T) {
			api, url := stubAPI(t)
			client := NewClient(t, url, "good")
			stream := client.Subscribe(over, "subscription { name }", nil)
			if _, err := stream.Next(100 * time.Millisecond); !errors.Is(err, ErrTimeout) {
				t.Fatalf("got %v before any event", err)
			}
			api.SendNextSubscriptionMessage()
			equal(t, "event", Await[string](t, stream, nil), "test")
			api.SendCompleteSubscriptionMessage()
			equal(t, "end", stream.End(Patience), ErrComplete)

			refused := client.Subscribe(over, "subscription { unknown }", nil)
			equal(t, "code", Code(refused.End(Patience)), "GRAPHQL_VALIDATION_FAILED")
		})
	}
}
