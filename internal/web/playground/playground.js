// Loads GraphiQL, or says why it cannot. The CDN's files are added from here: as
// tags in the page, a CDN that hangs would leave it blank, with the token in view.

import { takeToken } from "../common/session.js";
import { mountEditor } from "./editor.js";

/** @typedef {{url: string, integrity: string}} CDNFile */

const patienceMs = 6000;

/** @type {{scripts: CDNFile[], style: CDNFile, styleNonce: string}} */
const config = JSON.parse(element("config").textContent ?? "");
const endpoint = new URL("/graphql", location.origin);
const login = takeToken("playground");

/** @param {string} id */
function element(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {"loading" | "fallback" | "graphiql"} view */
function show(view) {
  for (const id of ["loading", "fallback", "graphiql"]) element(id).hidden = id !== view;
}

/**
 * @param {HTMLScriptElement | HTMLLinkElement} tag
 * @param {CDNFile} file
 * @returns {Promise<unknown>}
 */
function load(tag, { url, integrity }) {
  return new Promise((resolve, reject) => {
    tag.integrity = integrity;
    tag.crossOrigin = "anonymous";
    tag.onload = resolve;
    // The browser does not tell a page which of the two it was.
    tag.onerror = () => reject(new Error(`${url} could not be fetched, or failed its integrity check.`));
    document.head.append(tag);
  });
}

// One by one, because each needs the one before it and must not run if that failed.
async function loadScripts() {
  for (const file of config.scripts) await load(Object.assign(document.createElement("script"), { src: file.url }), file);
}

function loadGraphiQL() {
  // The name under which GraphiQL's dialogs look for the nonce of their style element.
  Object.assign(window, { __webpack_nonce__: config.styleNonce });
  return Promise.all([
    load(Object.assign(document.createElement("link"), { rel: "stylesheet", href: config.style.url }), config.style),
    loadScripts(),
  ]);
}

/** @param {string} text */
function shellQuote(text) {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}

// The command only reads, so it works for a buyer and for staff, on any catalog.
function curlCommand() {
  const fields = ["skus(first: 5) { nodes { id name stock status } }"];
  const headers = ["Content-Type: application/json"];
  if (login.token) {
    fields.push("orders(first: 5) { nodes { id status } }");
    headers.push(`Authorization: Bearer ${login.token}`);
  }
  return [
    `curl -sS ${shellQuote(endpoint.href)}`,
    ...headers.map((header) => `-H ${shellQuote(header)}`),
    `-d ${shellQuote(JSON.stringify({ query: `{ ${fields.join(" ")} }` }))}`,
  ].join(" \\\n  ");
}

function tokenNote() {
  if (login.token) return "The command holds your link's token, so keep it to yourself.";
  if (login.badLink) return "The link's token is malformed, so the command goes without it.";
  return "Orders need a token, which the command “flashsale token --buyer ID” prints.";
}

/** @param {string} reason */
function showFallback(reason) {
  element("reason").textContent = reason;
  element("curl").textContent = curlCommand();
  element("token-note").textContent = tokenNote();
  show("fallback");
}

show("loading");
const slow = setTimeout(
  () => showFallback(`${new URL(config.style.url).host} is not answering. GraphiQL will open here if it does.`),
  patienceMs,
);
try {
  await loadGraphiQL();
  // First, because the editors measure their container.
  show("graphiql");
  mountEditor(element("graphiql"), endpoint, login);
} catch (error) {
  showFallback(error instanceof Error ? error.message : String(error));
} finally {
  clearTimeout(slow);
}
