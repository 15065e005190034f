import { newKey } from "../common/session.js";

/** @typedef {{query: string, variables: string}} Tab */

// GraphiQL does not wrap lines, and on a laptop its editor shows about 50 columns.

const listSkus = `# Press the play button, or Ctrl-Enter.
# Each tab above is an example.
query ListSkus {
  serverTime
  skus(first: 20) {
    nodes {
      id
      name
      price { amount currencyCode }
      stock
      total
      status
      startsAt
    }
    pageInfo { hasNextPage endCursor }
  }
}
`;

const placeOrder = `# Needs the buyer link. Running this again returns
# the same order: its key makes a retry harmless.
# For another order, change the key or reload.
mutation PlaceOrder($key: String!) {
  placeOrder(
    input: {
      skuId: "demo-1-sticker"
      quantity: 1
      idempotencyKey: $key
    }
  ) {
    order {
      id
      status
      total { amount currencyCode }
      sku { name stock }
    }
    # A refusal, such as SOLD_OUT, shows here.
    errors { code message }
  }
}
`;

const myOrders = `# Newest first. A buyer sees their own orders,
# and staff see everyone's.
query MyOrders {
  orders(first: 20) {
    nodes {
      id
      status
      quantity
      total { amount currencyCode }
      sku { id name }
      createdAt
    }
  }
}
`;

const watchMyOrders = `# Run this and stay on this tab: leaving it ends
# the subscription. Then open the buyer link in
# a second window and run PlaceOrder there.
subscription WatchMyOrders {
  orderUpdated {
    id
    status
    version
    sku { id name stock }
  }
}
`;

export const cancelOrder = `# Run PlaceOrder first, and its order's id is
# filled in under Variables. Or paste an id from
# MyOrders. The units go back on sale.
mutation CancelOrder($id: ID!) {
  cancelOrder(id: $id) {
    order {
      id
      status
      sku { name stock }
    }
    errors { code message }
  }
}
`;

const createOrRestock = `# Needs the staff link. This creates the SKU.
# To restock, raise total and run it again.
mutation CreateOrRestock {
  upsertSkus(
    input: [
      {
        id: "my-first-sku"
        name: "Enamel mug"
        price: {
          amount: "12.50"
          currencyCode: "USD"
        }
        total: 50
        perBuyerLimit: 2
      }
    ]
  ) {
    skus { id name stock total status }
    errors { code message field }
  }
}
`;

const watchStock = `# Run this and stay on this tab. Then buy a
# sticker in the demo shop, or run PlaceOrder in
# a second window. It needs no token.
subscription WatchStock {
  skuUpdated(ids: ["demo-1-sticker"]) {
    id
    stock
    status
  }
}
`;

const joinQueue = `# Needs the buyer link. Joining again keeps your
# place, so run it until you are admitted. Then
# you can order the campaign's SKUs.
mutation JoinQueue {
  joinQueue(campaignId: "demo-drop") {
    ticket { admitted ahead pollAfterSeconds }
    errors { code message }
  }
}
`;

const editCampaign = `# Needs the staff link. Set paused to true to
# stop all the campaign's SKUs and its queue.
mutation EditCampaign {
  upsertCampaign(
    input: { id: "demo-drop", paused: false }
  ) {
    campaign {
      paused
      waitingRoom { opensAt admitPerSecond }
      queue { waiting admitted }
      units { paid held free }
      skus { nodes { id stock status } }
    }
    errors { code message field }
  }
}
`;

/** @param {Record<string, string>} values */
export function editorJSON(values) {
  return JSON.stringify(values, null, 2);
}

/** @type {Tab[]} */
export const examples = [
  { query: listSkus, variables: "" },
  { query: placeOrder, variables: editorJSON({ key: newKey() }) },
  { query: myOrders, variables: "" },
  { query: watchMyOrders, variables: "" },
  { query: cancelOrder, variables: editorJSON({ id: "run PlaceOrder first" }) },
  { query: watchStock, variables: "" },
  { query: joinQueue, variables: "" },
  { query: createOrRestock, variables: "" },
  { query: editCampaign, variables: "" },
];
