schema: [schema.graphqls]
exec:
  filename: graph/generated.go
  package: graph
model:
  filename: graph/generated_models.go
  package: graph
skip_mod_tidy: true
skip_validation: true
omit_complexity: true
omit_getters: true
omit_root_models: true
nullable_input_omittable: true

directives:
  public: { skip_runtime: true }
  fromRow: { skip_runtime: true }
  rendered: { skip_runtime: true }

models:
  ID: { model: [github.com/99designs/gqlgen/graphql.ID] }
  Int: { model: [github.com/99designs/gqlgen/graphql.Int] }
  DateTime: { model: [flashsale/graph/scalars.DateTime] }
  Decimal: { model: [flashsale/graph/scalars.Decimal] }
  Money: { model: [flashsale/internal/sale.Money] }
  MoneyInput: { model: [flashsale/internal/sale.Price] }
  Sku:
    model: [flashsale/internal/sale.Sku]
    fields:
      status: { resolver: true }
  Campaign: { model: [flashsale/internal/sale.Campaign] }
  CampaignConnection: { model: [flashsale/graph/paging.CampaignConnection] }
  CampaignEdge: { model: [flashsale/graph/paging.CampaignEdge] }
  Units: { model: [flashsale/internal/sale.Units] }
  OrderRate: { model: [flashsale/internal/orders.Rate] }
  Health: { model: [flashsale/internal/orders.Health] }
  QueueLength: { model: [flashsale/internal/waitingroom.Length] }
  WaitingRoom: { model: [flashsale/internal/sale.WaitingRoom] }
  WaitingRoomInput: { model: [flashsale/internal/sale.WaitingRoom] }
  QueueTicket: { model: [flashsale/internal/sale.Ticket] }
  SkuState: { model: [flashsale/internal/sale.SkuState] }
  SkuStatus: { model: [flashsale/internal/sale.SkuStatus] }
  SkuFilter: { model: [flashsale/internal/catalog.Filter] }
  SkuConnection: { model: [flashsale/graph/paging.SkuConnection] }
  SkuEdge: { model: [flashsale/graph/paging.SkuEdge] }
  Order: { model: [flashsale/internal/sale.Order] }
  OrderStatus: { model: [flashsale/internal/sale.OrderStatus] }
  OrderFilter: { model: [flashsale/internal/sale.OrderFilter] }
  OrderConnection: { model: [flashsale/graph/paging.OrderConnection] }
  OrderEdge: { model: [flashsale/graph/paging.OrderEdge] }
  OrderPayload: { model: [flashsale/internal/orders.Result] }
  PageInfo: { model: [flashsale/graph/paging.PageInfo] }
  PlaceOrderInput: { model: [flashsale/internal/orders.Request] }
  UserError: { model: [flashsale/internal/sale.UserError] }
  ErrorCode: { model: [flashsale/internal/sale.ErrorCode] }
