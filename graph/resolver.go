// Package graph is the GraphQL API: generated code, thin resolvers and loaders.
package graph

//go:generate go tool gqlgen generate

import (
	"flashsale/internal/auth"
	"flashsale/internal/batch"
	"flashsale/internal/catalog"
	"flashsale/internal/orders"
	"flashsale/internal/sale"
	"flashsale/internal/views"
	"flashsale/internal/waitingroom"
)

// Resolver translates between the schema and the services.
type Resolver struct {
	Catalog  *catalog.Catalog
	Orders   *orders.Service
	Figures  *orders.Figures
	Rooms    *waitingroom.Rooms
	Views    *views.Counter
	Queues   *batch.Keyed[*waitingroom.Length]
	Clock    sale.Clock
	Throttle *auth.Throttle
}

type (
	queryResolver        struct{ root *Resolver }
	mutationResolver     struct{ root *Resolver }
	subscriptionResolver struct{ root *Resolver }
	skuResolver          struct{ root *Resolver }
	campaignResolver     struct{ root *Resolver }
	orderResolver        struct{ root *Resolver }
)

func (r *Resolver) Query() QueryResolver               { return queryResolver{r} }
func (r *Resolver) Mutation() MutationResolver         { return mutationResolver{r} }
func (r *Resolver) Subscription() SubscriptionResolver { return subscriptionResolver{r} }
func (r *Resolver) Sku() SkuResolver                   { return skuResolver{r} }
func (r *Resolver) Order() OrderResolver               { return orderResolver{r} }
func (r *Resolver) Campaign() CampaignResolver         { return campaignResolver{r} }
