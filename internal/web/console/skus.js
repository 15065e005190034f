import { copyOf, drawBadge, fill, find } from "../common/dom.js";
import { count, countdown, price } from "../common/format.js";
import { save, showDialog, showEditor, togglePause } from "./forms.js";
import { drawUnits, on, pageFields, pollList, unitFields } from "./panel.js";
import { api, clock } from "./staff.js";

/**
 * @typedef {object} Sku
 * @property {string} id
 * @property {string} name
 * @property {import("../common/format.js").Money} price
 * @property {number} total
 * @property {string} state
 * @property {string} status
 * @property {string | null} startsAt
 * @property {string | null} endsAt
 * @property {import("./panel.js").Units | null} units
 */

const page = `{ ${pageFields} nodes { id name price { amount currencyCode } total state status startsAt endsAt ${unitFields} } }`;
const listQuery = `query($filter: SkuFilter, $after: String) { page: skus(filter: $filter, first: 20, after: $after) ${page} }`;
const campaignQuery = `query($id: ID!, $after: String) { campaign(id: $id) { page: skus(first: 20, after: $after) ${page} } }`;
const termsQuery = `query($id: ID!) { sku(id: $id) {
  id name description imageUrl price { amount currencyCode } compareAtPrice { amount } total perBuyerLimit holdSeconds startsAt endsAt state campaign { id }
} }`;
const mutation = "mutation($input: SkuInput!) { saved: upsertSkus(input: [$input]) { errors { message field } } }";

const panel = find("#skus");
const search = /** @type {HTMLFormElement} */ (find("form", panel));

function filter() {
  const { by, search: typed, status } = Object.fromEntries(new FormData(search));
  const text = String(typed).trim();
  return { status: status ? [status] : null, ...(text && (by === "id" ? { ids: [text] } : { search: text })) };
}

/** @param {string | null} id Null for a new SKU. */
async function edit(id) {
  const sku = id && (await api.request(termsQuery, { id })).sku;
  return showEditor({
    kind: "sku",
    title: sku ? `Edit ${sku.name}` : "New SKU",
    values: sku && { ...sku, ...sku.price, price: sku.price.amount, compareAtPrice: sku.compareAtPrice?.amount, campaignId: sku.campaign?.id },
    toInput({ price, compareAtPrice, currencyCode, ...rest }) {
      const money = (/** @type {unknown} */ amount) => amount && { amount, currencyCode: String(currencyCode).toUpperCase() };
      return { ...rest, price: money(price), compareAtPrice: money(compareAtPrice) };
    },
    mutation,
  });
}

/** @param {Sku} sku */
function restock({ id, name, total }) {
  const body = copyOf("#restock-fields");
  const add = /** @type {HTMLInputElement} */ (find("input", body));
  const target = () => total + (add.valueAsNumber || 0);
  const drawSum = () => fill(body, { sum: add.value ? `The total goes from ${count(total)} to ${count(target())}.` : `The total is ${count(total)}.` });
  add.oninput = drawSum;
  drawSum();
  return showDialog(`Restock ${name}`, body, "Restock", async () => {
    // The API takes a total, which would wipe out a restock that a colleague made meanwhile.
    const present = (await api.request("query($id: ID!) { sku(id: $id) { total } }", { id })).sku.total;
    if (present === total) return save(mutation, { id, total: target() });
    total = present;
    drawSum();
    throw new Error(`The total has become ${count(total)} meanwhile. Restock again to add to that.`);
  });
}

/** @param {Sku} sku */
function describeTime({ status, state, startsAt, endsAt }) {
  if (status === "PAUSED" && state === "ACTIVE") return "by its campaign";
  if (status === "UPCOMING" && startsAt) return `in ${countdown(Date.parse(startsAt) - clock.now)}`;
  return status === "ON_SALE" && endsAt ? `ends in ${countdown(Date.parse(endsAt) - clock.now)}` : "";
}

/** Starts the list of SKUs, and gives a function that narrows it to one campaign. */
export function startSkus() {
  /** @type {string | undefined} */
  let campaignId;
  const list = pollList(panel, { template: "#sku", read, draw });
  const showAll = on(panel, "all", () => narrow(null));
  on(panel, "new", async () => list.report((await edit(null)) && "Created the SKU."));
  search.oninput = list.restart;
  search.onsubmit = (event) => event.preventDefault();
  return narrow;

  /** @param {{id: string, name: string} | null} campaign */
  function narrow(campaign) {
    campaignId = campaign?.id;
    search.hidden = campaign !== null;
    showAll.hidden = campaign === null;
    fill(panel, { campaign: campaign ? `× Only ${campaign.name}` : "" });
    find("h2", panel).focus();
    return list.restart();
  }

  /** @param {string | null} after */
  async function read(after) {
    if (campaignId === undefined) return api.send(listQuery, { filter: filter(), after });
    const { data, error } = await api.send(campaignQuery, { id: campaignId, after });
    return { data: data?.campaign, error };
  }

  /**
   * @param {HTMLElement} row
   * @param {Sku} sku
   */
  function draw(row, sku) {
    const { id, name, state } = sku;
    const setPaused = (/** @type {boolean} */ paused) => save(mutation, { id, state: paused ? "PAUSED" : "ACTIVE" });
    drawBadge(row, sku.status);
    drawUnits(row, sku.units);
    fill(row, { id, name, timer: describeTime(sku), price: price(sku.price), total: count(sku.total), pause: state === "PAUSED" ? "Resume" : "Pause" });
    on(row, "restock", async () => list.report((await restock(sku)) && `Restocked ${name}.`), name);
    on(row, "edit", async () => list.report((await edit(id)) && "Saved."), name);
    on(row, "pause", async () => list.report(await togglePause(name, state === "PAUSED", setPaused)), name).hidden = state === "ARCHIVED";
  }
}
