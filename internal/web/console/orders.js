import { copyOf, drawBadge, drawList, fill, find } from "../common/dom.js";
import { count, localTime, price } from "../common/format.js";
import { showDialog } from "./forms.js";
import { on, pageFields, pollList } from "./panel.js";
import { api } from "./staff.js";

/**
 * @typedef {object} Order
 * @property {string} id
 * @property {string} buyerId
 * @property {{id: string, name: string}} sku
 * @property {number} quantity
 * @property {import("../common/format.js").Money | null} total
 * @property {string} status
 * @property {string | null} failure
 * @property {string} createdAt
 * @property {string} updatedAt
 * @property {string | null} paidAt
 * @property {string | null} expiresAt
 * @property {string | null} paymentReference
 */

const fields = "id buyerId sku { id name } quantity total { amount currencyCode } status failure createdAt updatedAt paidAt expiresAt paymentReference";
const query = `query($text: ID!, $searching: Boolean!, $filter: OrderFilter, $after: String) {
  order(id: $text) @include(if: $searching) { ${fields} }
  page: orders(filter: $filter, first: 10, after: $after) { ${pageFields} nodes { ${fields} } }
}`;

/** @param {Order} order */
function showDetails(order) {
  const details = Object.entries({
    Id: order.id,
    Status: order.status,
    Failure: order.failure,
    Buyer: order.buyerId,
    SKU: `${order.sku.name} (${order.sku.id})`,
    Quantity: count(order.quantity),
    Total: price(order.total),
    Placed: localTime(order.createdAt),
    "Held until": order.status === "CONFIRMED" && localTime(order.expiresAt),
    Paid: localTime(order.paidAt),
    Payment: order.paymentReference,
    Changed: localTime(order.updatedAt),
  }).flatMap(([id, value]) => (value ? { id, value } : []));
  const body = copyOf("#details");
  drawList(body, details, "#detail", (line, { id, value }) => fill(line, { label: id, value }));
  return showDialog("Order", body);
}

/**
 * @param {HTMLElement} row
 * @param {Order} order
 */
function draw(row, order) {
  drawBadge(row, order.status);
  fill(row, {
    id: order.id,
    what: `${count(order.quantity)} × ${order.sku.name}`,
    buyer: order.buyerId,
    placed: localTime(order.createdAt),
    total: price(order.total),
  });
  on(row, "details", () => showDetails(order), order.id);
}

export function startOrders() {
  const panel = find("#orders");
  const input = /** @type {HTMLInputElement} */ (find("input", panel));
  let text = "";

  const list = pollList(panel, {
    template: "#order",
    draw,
    async read(after) {
      const reply = await api.send(query, { text, searching: text !== "", filter: text ? { buyerId: text } : null, after });
      if (reply.data?.order && !after) reply.data.page.nodes.unshift(reply.data.order);
      return reply;
    },
    // In mid-sale the newest orders are replaced every second, which would take a row from under the hand that reaches for it.
    still: () => !text && panel.querySelector("tbody:hover, tbody :is(:focus-visible, [aria-busy])") !== null,
  });

  function lookUp() {
    text = input.value.trim();
    list.restart();
  }
  input.oninput = () => input.value || lookUp();
  find("form", panel).onsubmit = (event) => {
    event.preventDefault();
    lookUp();
  };
}
