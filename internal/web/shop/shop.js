// Draws what a Buyer knows, ten times a second, which also runs the countdowns.

import { drawBadge, drawList, fill, find } from "../common/dom.js";
import { count, countdown, price } from "../common/format.js";
import { claimsOf, takeToken } from "../common/session.js";
import { Buyer } from "./buyer.js";

/** @import { Campaign, Listing, Order, Sku, Ticket } from "./buyer.js" */

const { token } = takeToken("shop");
const buyerId = claimsOf(token)?.sub ?? null;
const buyer = new Buyer(buyerId === null ? null : token);

/** @type {Map<string, {busy?: boolean, orderId?: string, refusal?: string}>} The last purchase of each SKU. */
const purchases = new Map();

/** @param {string} instant */
const until = (instant) => Date.parse(instant) - buyer.now();

/** @param {Error} [error] */
function complain(error) {
  find("#problem").textContent = error?.message ?? "";
  if (error) find("#problem").scrollIntoView({ block: "nearest" });
}

function draw() {
  const listings = buyer.listings.filter(({ id }) => (buyer.skus.get(id)?.status ?? "ARCHIVED") !== "ARCHIVED");
  const campaigns = new Map(listings.map(({ campaign }) => [campaign?.id ?? "", campaign]));
  drawList(find("#shelves"), Array.from(campaigns, ([id, campaign]) => ({ id, campaign })), "#shelf", (shelf, { campaign }) => {
    fill(shelf, { title: campaign?.name ?? "Products" });
    drawRoom(find(".room", shelf), campaign);
    drawList(find(".products", shelf), listings.filter((listing) => listing.campaign?.id === campaign?.id), "#product", drawProduct);
  });

  const orders = [...buyer.orders.values()].sort((a, b) => Date.parse(b.createdAt) - Date.parse(a.createdAt));
  find("#my-orders").hidden = orders.length === 0;
  drawList(find("#orders"), orders, "#order", drawOrder);
}

/**
 * @param {HTMLElement} room
 * @param {Campaign | null} campaign
 */
function drawRoom(room, campaign) {
  room.hidden = !campaign?.waitingRoom;
  if (!campaign?.waitingRoom) return;
  const ticket = buyer.tickets.get(campaign.id);
  const opensIn = until(campaign.waitingRoom.opensAt);
  fill(room, { opens: opensIn > 0 ? `opens in ${countdown(opensIn)}` : "is open", place: describePlace(ticket, opensIn > 0) });
  const join = find("button", room);
  const closed = Boolean(ticket) || buyerId === null;
  join.ariaDisabled = String(closed);
  join.onclick = () => closed || buyer.join(campaign.id).then(() => complain(), complain);
}

/**
 * @param {Ticket | undefined} ticket
 * @param {boolean} early
 */
function describePlace(ticket, early) {
  if (!ticket) return early ? "All who join before it opens are put in random order." : "Join the queue to buy. Buyers are let in as they came.";
  if (ticket.admitted) return "It is your turn: you can buy now.";
  if (ticket.soldOut) return "Sold out for now. You keep your place in case units come back.";
  if (ticket.ahead === null) return "You have joined. Your place is drawn when the room opens.";
  return ticket.ahead === 0 ? "You are next." : `${count(ticket.ahead)} ahead of you.`;
}

/**
 * Why the button is off, if it is. This only spares a request: the server decides.
 * @param {Listing} listing
 * @param {Sku} sku
 */
function obstacle({ id, campaign, viewerAllowance }, { status, startsAt }) {
  if (purchases.get(id)?.busy) return "Ordering…";
  // The button opens on the countdown, without waiting for the pushed status.
  if (status === "UPCOMING" && startsAt && until(startsAt) > 0) return "Not started";
  if (viewerAllowance === 0) return "Limit reached";
  if (status !== "UPCOMING" && status !== "ON_SALE") return status === "SOLD_OUT" ? "Sold out" : "Not on sale";
  if (buyerId === null) return "Needs a token";
  if (campaign?.waitingRoom && !buyer.tickets.get(campaign.id)?.admitted) return "Queue first";
  return null;
}

/**
 * @param {HTMLElement} card
 * @param {Listing} listing
 */
function drawProduct(card, listing) {
  const sku = /** @type {Sku} */ (buyer.skus.get(listing.id));
  const off = obstacle(listing, sku);
  const [change, at] = sku.status === "UPCOMING" ? ["Starts", sku.startsAt] : ["Ends", sku.endsAt];
  drawBadge(card, sku.status);
  fill(card, {
    name: sku.name,
    description: listing.description ?? "",
    price: price(sku.price),
    was: price(sku.compareAtPrice),
    stock: `${count(sku.stock)} of ${count(sku.total)} left`,
    timer: at && until(at) > 0 ? `${change} in ${countdown(until(at))}` : "",
    buy: off ?? "Buy",
    outcome: describePurchase(sku.id),
  });
  find("progress", card).setAttribute("value", String(sku.stock / (sku.total || 1)));

  const image = find("img", card);
  image.hidden = !sku.imageUrl?.startsWith("https://");
  if (!image.hidden && image.getAttribute("src") !== sku.imageUrl) image.setAttribute("src", String(sku.imageUrl));

  const quantity = /** @type {HTMLInputElement} */ (find("input", card));
  quantity.max = String(Math.min(sku.stock, listing.viewerAllowance ?? Infinity) || 1);
  quantity.ariaLabel = `Quantity of ${sku.name}`;
  Object.assign(find("button", card), { ariaDisabled: String(off !== null), ariaLabel: `${off ?? "Buy"}: ${sku.name}` });
  find("form", card).onsubmit = (event) => {
    event.preventDefault();
    if (obstacle(listing, sku)) return;
    purchases.set(sku.id, { busy: true });
    buyer.buy(sku.id, quantity.valueAsNumber).then(
      (order) => purchases.set(sku.id, { orderId: order.id }),
      (error) => purchases.set(sku.id, { refusal: error.message }),
    );
  };
}

/** @param {string} skuId */
function describePurchase(skuId) {
  const { orderId = "", refusal = "" } = purchases.get(skuId) ?? {};
  const order = buyer.orders.get(orderId);
  if (!order) return refusal;
  if (order.status === "PENDING") return "Accepted. Waiting for confirmation…";
  if (order.status === "FAILED") return `The order failed: ${order.failure}.`;
  if (order.status === "CONFIRMED") return `Confirmed: ${count(order.quantity)} for ${price(order.total)}.`;
  return `Your order is now ${order.status.toLowerCase()}.`;
}

/**
 * @param {HTMLElement} row
 * @param {Order} order
 */
function drawOrder(row, order) {
  const held = order.status === "CONFIRMED";
  drawBadge(row, order.status);
  fill(row, {
    what: `${count(order.quantity)} × ${order.sku.name}`,
    id: order.id,
    total: price(order.total),
    hold: held && order.expiresAt ? `Held for ${countdown(until(order.expiresAt))}` : "",
  });
  Object.assign(find("button", row), { hidden: !held, onclick: () => buyer.cancel(order.id).then(() => complain(), complain) });
}

buyer.onError = complain;
buyer.onLive = (live) => drawBadge(find("#top"), live ? "LIVE" : "OFFLINE");
fill(find("#top"), { buyer: buyerId === null ? "" : `Buying as ${buyerId}` });
find("#no-token").hidden = buyerId !== null;
setInterval(draw, 100);
buyer.start(buyerId).then(() => (find("#empty").hidden = buyer.listings.length > 0), complain);
