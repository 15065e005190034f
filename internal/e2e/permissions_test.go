package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/validator/core"

	"flashsale/internal/testenv"
)

func TestEveryOperationAndPrivateFieldHasARow(t *testing.T) {
	t.Parallel()
	source, err := os.ReadFile("../../schema.graphqls")
	noError(t, err)
	equal(t, "fields without a row", withoutARow(t, string(source)), nil)
	equal(t, "the same, in a schema with more", withoutARow(t, string(source)+`
		extend type Query { sales: Int @public }
		extend type Sku { cost: Int, color: String @public }
		extend type Order { note: String }`), []string{"Order.note", "Query.sales", "Sku.cost"})
}

// withoutARow lists the fields that the table misses. An operation needs a row of its own, as does a private field
// of a type that anyone can reach. A type with no public field is guarded by the way to it, so a row need only select its fields.
func withoutARow(t *testing.T, source string) (missing []string) {
	schema := gqlparser.MustLoadSchema(&ast.Source{Input: source})
	named, selected := map[string]bool{}, map[string]bool{}
	for _, row := range permissions {
		document, errs := gqlparser.LoadQueryWithRules(schema, row.document, nil)
		if errs != nil {
			t.Fatalf("%s: %v", row.field, errs)
		}
		var observers core.Events
		observers.OnField(func(_ *core.Walker, f *ast.Field) {
			name := f.ObjectDefinition.Name + "." + f.Name
			selected[name], named[name] = true, named[name] || name == row.field
		})
		core.Walk(schema, document, &observers)
	}
	marked := func(directives ast.DirectiveList) bool {
		return directives.ForName("public") != nil || directives.ForName("fromRow") != nil
	}
	for _, object := range schema.Types {
		if object.Kind != ast.Object || object.BuiltIn || marked(object.Directives) {
			continue
		}
		root := object == schema.Query || object == schema.Mutation || object == schema.Subscription
		open := slices.ContainsFunc(object.Fields, func(f *ast.FieldDefinition) bool { return marked(f.Directives) })
		for _, f := range object.Fields {
			name := object.Name + "." + f.Name
			if strings.HasPrefix(f.Name, "__") || (marked(f.Directives) && !root) {
				continue
			}
			if !selected[name] || ((root || open) && !named[name]) {
				missing = append(missing, name)
			}
		}
	}
	slices.Sort(missing)
	return missing
}

func TestWhoMayDoWhat(t *testing.T) {
	t.Parallel()
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		node := shop.Start()
		editCampaign(t, "drop", roomOf(time.Hour, 1, 300), node)
		editCampaign(t, "next", roomOf(time.Hour, 1, 300), node)
		editCampaign(t, "club", testenv.Vars{"requiredScope": "member"}, node)
		node.Admin().UpsertSkus(unlimited("shoe", 10_000), testenv.NewSku("hat", 10).With("perBuyerLimit", 2),
			unlimited("scarf", 10).With("campaignId", "drop"), unlimited("badge", 10_000).With("campaignId", "club"))
		ann, admin := node.Buyer("ann"), node.Admin()
		hat := ann.Buy("hat")
		joins(t, ann, nil)

		for _, row := range permissions {
			kind, _, _ := strings.Cut(row.document, " ")
			ask := func(who, transport, want string) {
				what, order := fmt.Sprintf("%s as %s by %s", row.field, who, transport), hat
				if row.order != "" {
					if order = ann.Buy("shoe"); row.order == "PAID" {
						order = *admin.MarkOrderPaid(order.ID, "payment").Order
					}
				}
				token := ""
				if who != "nobody" {
					token = node.Token(who, time.Hour, scopeOfCaller[who])
				}
				ctx, hangUp := context.WithCancel(t.Context())
				defer hangUp()
				next, err := permissionTransports[transport](ctx, node, token, strings.ReplaceAll(row.document, "$ORDER", order.ID))
				noError(t, err)
				reply, err := firstReply(next, want, func() {
					if row.news {
						ann.Buy("shoe")
					}
				})
				noError(t, err)
				if problem := judgeReply(reply, who, want); problem != nil {
					t.Errorf("%s: %v; the reply is %s %v", what, problem, reply.Data, reply.Errors)
				}
				if row.order != "" && isRefusal(want) {
					equal(t, what+": the order afterwards", *admin.Order(order.ID), order)
				}
			}
			// A reply is stored when it is asked for a second time, so these fill every cache with what the others must not get.
			for _, who := range []string{"admin", "admin", "ann", "ann"} {
				if kind == "query" {
					ask(who, "POST", row.answerTo(who))
					ask(who, "GET", row.answerTo(who))
				}
			}
			for transport := range permissionTransports {
				for _, who := range permissionCallers {
					if (kind == "mutation" && transport == "GET") || (kind == "subscription" && (transport == "GET" || transport == "POST")) {
						ask(who, transport, "INVALID_INPUT")
					} else {
						ask(who, transport, row.answerTo(who))
					}
				}
			}
		}
	}, testenv.Env("FLASHSALE_BUYER_RATE", "10000"))
}

type nextReply func(timeout time.Duration) (testenv.Response, error)

// firstReply calls provoke until a reply comes, since no protocol acknowledges a subscription. Silence is an empty reply.
func firstReply(next nextReply, want string, provoke func()) (reply testenv.Response, err error) {
	const step = 40 * time.Millisecond
	for waited := step; ; waited += step {
		provoke()
		reply, err = next(step)
		switch {
		case errors.As(err, &reply.Errors), want == silence && waited >= 3*step && errors.Is(err, testenv.ErrTimeout):
			return reply, nil
		case !errors.Is(err, testenv.ErrTimeout) || waited > testenv.Patience:
			return reply, err
		}
	}
}

func isRefusal(want string) bool { return want == strings.ToUpper(want) }

func judgeReply(reply testenv.Response, who, want string) error {
	data := string(reply.Data)
	if strings.Contains(data, `"ann"`) && !slices.Contains([]string{"ann", "orders", "payments", "admin"}, who) {
		return errors.New("it names another buyer")
	}
	if !isRefusal(want) {
		if part := strings.ReplaceAll(want, "$ME", who); reply.Errors != nil || !strings.Contains(data, part) || strings.Contains(data, `"code"`) {
			return fmt.Errorf("want %s", part)
		}
		return nil
	}
	var tree any
	_ = json.Unmarshal(reply.Data, &tree) // There may be no data.
	code, values := reply.Code(), 0
	var walk func(name string, node any)
	walk = func(name string, node any) {
		switch node := node.(type) {
		case map[string]any:
			for name, child := range node {
				walk(name, child)
			}
		case []any:
			for _, child := range node {
				walk(name, child)
			}
		case nil:
		default:
			if name == "code" {
				code = fmt.Sprint(node)
			} else if name != "message" && name != "field" {
				values++
			}
		}
	}
	walk("", tree)
	if code == "" && reply.Data != nil {
		code = null
	}
	if code != want || values > 0 {
		return fmt.Errorf("want %q and no value", want)
	}
	return nil
}

var permissionTransports = map[string]func(ctx context.Context, node *testenv.Node, token, document string) (nextReply, error){
	"POST": func(ctx context.Context, node *testenv.Node, token, document string) (nextReply, error) {
		return atOnce(node.Client(token).TryPost(ctx, document, nil))
	},
	"GET": func(ctx context.Context, node *testenv.Node, token, document string) (nextReply, error) {
		return atOnce(node.Client(token).TryGet(ctx, document, nil))
	},
	"SSE": func(ctx context.Context, node *testenv.Node, token, document string) (nextReply, error) {
		return inTime(node.Client(token).TrySubscribe(ctx, testenv.SSE, document, nil))
	},
	"graphql-transport-ws": func(ctx context.Context, node *testenv.Node, token, document string) (nextReply, error) {
		return inTime(node.Client(token).TrySubscribe(ctx, testenv.WebSocket, document, nil))
	},
	"graphql-ws": overLegacySocket,
}

func atOnce(reply testenv.Response, err error) (nextReply, error) {
	return func(time.Duration) (testenv.Response, error) { return reply, nil }, err
}

func inTime(stream testenv.Stream, err error) (nextReply, error) {
	return func(timeout time.Duration) (testenv.Response, error) { return stream.Next(timeout) }, err
}

// overLegacySocket speaks the protocol of subscriptions-transport-ws.
func overLegacySocket(ctx context.Context, node *testenv.Node, token, document string) (nextReply, error) {
	conn, _, err := websocket.Dial(ctx, node.URL+"/graphql", &websocket.DialOptions{Subprotocols: []string{"graphql-ws"}}) //nolint:bodyclose // Dial owns the body.
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(-1)
	context.AfterFunc(ctx, func() { _ = conn.CloseNow() })
	err = errors.Join(
		wsjson.Write(ctx, conn, testenv.Vars{"type": "connection_init", "payload": testenv.Vars{"Authorization": token}}),
		wsjson.Write(ctx, conn, testenv.Vars{"type": "start", "id": "1", "payload": testenv.Vars{"query": document}}))
	var reply testenv.Response
	done := make(chan error, 1)
	go func() {
		for {
			var message struct {
				Type    string
				Payload json.RawMessage
			}
			switch err := wsjson.Read(ctx, conn, &message); {
			case err != nil:
				done <- err
			case message.Type == "data":
				done <- json.Unmarshal(message.Payload, &reply)
			case message.Type == "error":
				done <- json.Unmarshal(message.Payload, &reply.Errors)
			default:
				continue
			}
			return
		}
	}()
	return func(timeout time.Duration) (testenv.Response, error) {
		select {
		case err := <-done:
			return reply, err
		case <-time.After(timeout):
			return testenv.Response{}, testenv.ErrTimeout
		}
	}, err
}
