// Signs in, watches the node's health, and starts the panels.

import { drawList, fill, find } from "../common/dom.js";
import { keepToken } from "../common/session.js";
import { startCampaigns } from "./campaigns.js";
import { startOrders } from "./orders.js";
import { startOverview } from "./overview.js";
import { figure, poll } from "./panel.js";
import { startSkus } from "./skus.js";
import { api, badLink, clock, may, token } from "./staff.js";

/** @import { Reply } from "./panel.js" */

/** @param {string} reason */
function showSignIn(reason) {
  find("#sign-in .problem").textContent = reason;
  find("#sign-in").hidden = false;
  find("#sign-in input").focus();
}

function start() {
  document.body.classList.toggle("read-only", !may("catalog"));
  find("#console").hidden = find("#sign-out").hidden = false;
  startOverview();
  startCampaigns(startSkus());
  find("#orders").hidden = !may("orders", "payments");
  if (!find("#orders").hidden) startOrders();
}

/** @param {Reply} reply */
function drawHealth({ data, error }) {
  const started = !find("#console").hidden;
  if (!find("#sign-in").hidden) return;
  if (error?.code === "UNAUTHENTICATED" || error?.code === "FORBIDDEN") {
    // A reload stops the panels and clears what they showed. The next answer is this one again.
    return started ? location.reload() : showSignIn(error.code === "FORBIDDEN" ? "This is not a staff token." : error.message);
  }
  if (data) clock.now = Date.parse(data.serverTime);
  if (!started) start();

  const health = data?.health;
  const checks = health
    ? [
        { id: "Database", up: health.databaseUp, alarm: "The database is down: no order is confirmed, and nothing can be edited." },
        { id: "Redis", up: health.redisUp, alarm: `Redis is down: waiting rooms are closed${health.databaseUp ? ", and other orders go on at a bounded rate" : ""}.` },
        { id: "Node", up: !health.overloaded, fault: "overloaded", alarm: "This node is overloaded: it refuses new orders until it has caught up." },
      ]
    : [{ id: "Node", up: false, alarm: `${error?.message} The sale may be going on without this page.` }];
  drawList(find("#health"), checks, "#check", (badge, { id, up, fault = "down" }) => {
    fill(badge, { label: `${id} ${up ? "up" : fault}` });
    badge.dataset.status = up ? "UP" : "DOWN";
  });
  fill(find("#console"), { alarm: checks.flatMap(({ up, alarm }) => (up ? [] : alarm)).join("\n"), pending: figure(health?.pendingOrders) });
  fill(find("#top"), { clock: data ? new Date(clock.now).toLocaleTimeString() : "" });
}

find("#sign-out").onclick = () => {
  keepToken("console", null);
  location.reload();
};
find("#sign-in form").onsubmit = (event) => {
  event.preventDefault();
  const pasted = /** @type {HTMLInputElement} */ (find("#sign-in input")).value.trim().replace(/^Bearer\s+/i, "");
  if (keepToken("console", pasted)) location.reload();
  else showSignIn("That is not a token.");
};

if (token) poll(() => api.send("{ serverTime health { databaseUp redisUp overloaded pendingOrders } }"), drawHealth);
else showSignIn(badLink ? "The link's token is malformed." : "");
