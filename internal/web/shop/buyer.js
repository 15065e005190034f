// All that a storefront has to get right when it talks to the API. Nothing here touches the page.

import { Api, ApiError, backOff } from "../common/api.js";
import { newKey, recall, remember } from "../common/session.js";

/** @import { Money } from "../common/format.js" */
/** @typedef {{id: string, name: string, waitingRoom: {opensAt: string} | null}} Campaign */
/** @typedef {{id: string, description: string | null, viewerAllowance: number | null, campaign: Campaign | null}} Listing */
/** @typedef {{id: string, name: string, imageUrl: string | null, price: Money, compareAtPrice: Money | null, stock: number, total: number, status: string, startsAt: string | null, endsAt: string | null}} Sku */
/** @typedef {{id: string, version: number, status: string, failure: string | null, quantity: number, total: Money | null, createdAt: string, expiresAt: string | null, sku: {id: string, name: string}}} Order */
/** @typedef {{admitted: boolean, ahead: number | null, soldOut: boolean}} Ticket */

// These follow from the SKU's row alone, so the server renders an update once for all who watch.
const skuFields = "id name imageUrl price { amount currencyCode } compareAtPrice { amount currencyCode } stock total status startsAt endsAt";
const orderFields = "id version status failure quantity total { amount currencyCode } createdAt expiresAt sku { id name }";
const ticketFields = "admitted ahead soldOut";

export class Buyer extends Api {
  /** @type {Listing[]} */ listings = [];
  /** @type {Map<string, Sku>} */ skus = new Map();
  /** @type {Map<string, Order>} */ orders = new Map();
  /** @type {Map<string, Ticket>} By campaign. */ tickets = new Map();
  /** For errors that no call of the page's is waiting for. */
  onError = (/** @type {Error} */ _error) => {};
  #clockOffset = 0;
  #listingsAsked = 0;

  /** The server's time. The buyer's own clock may be wrong by minutes. */
  now = () => Date.now() + this.#clockOffset;

  /** @param {string | null} buyerId */
  async start(buyerId) {
    await this.#retry(async () => {
      const sent = Date.now();
      const { serverTime } = await this.request("{ serverTime }");
      this.#clockOffset = Date.parse(serverTime) - (sent + Date.now()) / 2;
    });
    await this.#readListings();
    const ids = this.listings.map((listing) => listing.id);
    if (ids.length) {
      const query = `subscription($ids: [ID!]!) { skuUpdated(ids: $ids) { ${skuFields} } }`;
      this.subscribe(query, { ids }, ({ skuUpdated }) => this.skus.set(skuUpdated.id, skuUpdated), this.onError);
    }
    if (buyerId === null) return;

    // A reload loses neither a place in a queue nor an order.
    for (const id of new Set(this.listings.map(({ campaign }) => campaign?.waitingRoom && campaign.id))) if (id) this.#watchTicket(id);
    const query = `query($buyerId: ID) { orders(first: 20, filter: {buyerId: $buyerId}) { nodes { ${orderFields} } } }`;
    for (const order of (await this.#retry(() => this.request(query, { buyerId }))).orders.nodes) this.#watchOrder(order);
  }

  /**
   * Gives the order as soon as it is accepted, or throws the refusal. Its result is pushed into `orders`.
   * @param {string} skuId
   * @param {number} quantity
   * @returns {Promise<Order>}
   */
  async buy(skuId, quantity) {
    // One key for one purchase. It is kept until the server has answered, across retries and reloads, so none of them buys twice.
    const purchase = `purchase:${quantity}:${skuId}`;
    const idempotencyKey = recall(purchase) ?? newKey();
    remember(purchase, idempotencyKey);
    const query = `mutation($input: PlaceOrderInput!) { placeOrder(input: $input) { order { ${orderFields} } errors { code message } } }`;
    const { order, errors } = await this.#mutate(query, { input: { skuId, quantity, idempotencyKey, wait: false } });
    remember(purchase, null);

    if (order) {
      this.#watchOrder(order);
      this.#readListings().catch(this.onError);
      return order;
    }
    if (errors[0].code === "NOT_ADMITTED") {
      // The admission has run out, or the campaign has gained a room.
      this.tickets.delete(this.listings.find(({ id }) => id === skuId)?.campaign?.id ?? "");
      await this.#readListings();
    }
    throw new Error(errors[0].message);
  }

  /** @param {string} id */
  async cancel(id) {
    const { errors } = await this.#mutate("mutation($id: ID!) { cancelOrder(id: $id) { errors { code message } } }", { id });
    if (errors.length) throw new Error(errors[0].message);
  }

  /** @param {string} id A campaign's. */
  async join(id) {
    const { ticket, errors } = await this.#mutate(`mutation($id: ID!) { joinQueue(campaignId: $id) { ticket { ${ticketFields} } errors { code message } } }`, { id });
    if (!ticket) throw new Error(errors[0].message);
    this.tickets.set(id, ticket);
    this.#watchTicket(id);
  }

  async #readListings() {
    const asked = ++this.#listingsAsked;
    const query = "{ skus { nodes { id description viewerAllowance campaign { id name waitingRoom { opensAt } } } } }";
    const { skus } = await this.#retry(() => this.request(query));
    if (asked === this.#listingsAsked) this.listings = skus.nodes;
  }

  /** @param {string} id */
  #watchTicket(id) {
    const stop = this.subscribe(
      `subscription($id: ID!) { queueUpdated(campaignId: $id) { ${ticketFields} } }`,
      { id },
      ({ queueUpdated }) => {
        this.tickets.set(id, queueUpdated);
        if (queueUpdated.admitted) stop();
      },
      (error) => (error.code === "NOT_FOUND" ? this.tickets.delete(id) : this.onError(error)),
    );
  }

  /** @param {Order} order */
  #watchOrder(order) {
    const open = (/** @type {Order} */ { status }) => status === "PENDING" || status === "CONFIRMED";
    if (this.orders.has(order.id)) return;
    this.orders.set(order.id, order);
    if (!open(order)) return;
    const stop = this.subscribe(
      `subscription($id: ID!) { orderUpdated(id: $id) { ${orderFields} } }`,
      { id: order.id },
      ({ orderUpdated: next }) => {
        if (next.version <= order.version) return;
        this.orders.set(order.id, (order = next));
        if (!open(order)) stop();
        this.#readListings().catch(this.onError); // For viewerAllowance.
      },
      this.onError,
    );
  }

  /**
   * Gives a mutation's payload. Each of the API's mutations is safe to repeat.
   * @param {string} query
   * @param {object} variables
   */
  #mutate(query, variables) {
    return this.#retry(async () => {
      const [payload] = Object.values(await this.request(query, variables));
      const { code, message } = payload.errors[0] ?? {};
      if (passing.has(code)) throw new ApiError({ message, extensions: { code } });
      return payload;
    });
  }

  /**
   * @template T
   * @param {() => Promise<T>} attempt
   */
  async #retry(attempt) {
    for (let failures = 0; ; failures++) {
      try {
        return await attempt();
      } catch (error) {
        if (!(error instanceof ApiError && passing.has(error.code)) || failures === 6) throw error;
        await backOff(failures);
      }
    }
  }
}

/** @type {Set<string | undefined>} */
const passing = new Set(["UNAVAILABLE", "RATE_LIMITED"]);
