// What the console's panels share: polling, paging, buttons, and the bar of units.

import { copyOf, drawList, fill, find, setText } from "../common/dom.js";
import { count } from "../common/format.js";

/** @import { ApiError } from "../common/api.js" */
/** @typedef {{held: number, paid: number, writtenOff: number, free: number}} Units */
/** @typedef {{data?: any, error?: ApiError}} Reply */

export const unitFields = "units { held paid writtenOff free }";
export const pageFields = "pageInfo { hasNextPage endCursor }";

const pauseMs = 1000;

/**
 * Reads and draws, again and again while the page is in view. It waits for each answer, so a slow server is asked less often.
 * @param {() => Promise<Reply>} read
 * @param {(reply: Reply) => void} draw
 * @returns {() => Promise<void>} Reads at once, and drops the answer to any earlier read.
 */
export function poll(read, draw) {
  let asked = 0;
  let timer = 0;
  async function refresh() {
    clearTimeout(timer);
    const mine = ++asked;
    const reply = await read();
    if (mine !== asked) return;
    timer = setTimeout(() => document.hidden || refresh(), pauseMs);
    draw(reply);
  }
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  refresh();
  return refresh;
}

/**
 * Greys a panel whose last read failed, so that old figures never pass for live ones.
 * @param {HTMLElement} panel
 * @param {Reply} reply
 */
export function markStale(panel, { data, error }) {
  panel.classList.toggle("stale", !data);
  const reason = error?.code === "UNAVAILABLE" ? "Trying again." : error?.message;
  setText(find(".problem", panel), error ? `${data ? "Some figures are missing" : "Not up to date"}. ${reason}` : "");
}

/**
 * Keeps a panel's list, and its Previous and Next buttons, in step with a connection.
 * @template {{id: string}} T
 * @param {HTMLElement} panel
 * @param {object} list
 * @param {string} list.template
 * @param {(after: string | null) => Promise<Reply>} list.read Its data has `page`, the connection.
 * @param {(element: HTMLElement, item: T) => void} list.draw
 * @param {() => boolean} [list.still] Whether to leave the rows as they are, unless another page was asked for.
 */
export function pollList(panel, { template, read, draw, still }) {
  /** @type {string[]} Those that lead to the page that is wanted. */
  let cursors = [];
  /** @type {string[] | undefined} The same for the page in view. */
  let drawn;
  const pager = find("nav", panel).appendChild(copyOf("#pager"));
  const refresh = poll(() => read(cursors.at(-1) ?? null), (reply) => {
    markStale(panel, reply);
    if (!reply.data || (drawn === cursors && still?.())) return;
    const { nodes, pageInfo } = reply.data.page;
    drawn = cursors;
    drawList(find(".items", panel), nodes, template, draw);
    find(".none", panel).hidden = nodes.length > 0;
    find("nav", panel).hidden = !drawn.length && !pageInfo.hasNextPage;
    fill(pager, { page: `Page ${drawn.length + 1}` });
    turnsTo("previous", drawn.length ? drawn.slice(0, -1) : null);
    turnsTo("next", pageInfo.hasNextPage ? [...drawn, pageInfo.endCursor] : null);
  });

  /**
   * @param {string} action
   * @param {string[] | null} target
   */
  function turnsTo(action, target) {
    on(pager, action, () => target && turn(target)).ariaDisabled = String(!target);
  }

  /** @param {string[]} target */
  function turn(target) {
    cursors = target;
    return refresh();
  }

  /** @param {string | false} done What an action did, in words, unless it was called off. */
  async function report(done) {
    if (!done) return;
    toast(done);
    await refresh();
  }
  return { report, restart: () => turn([]) };
}

/**
 * Sets what a button does. Clicks are ignored until that is done, and a failure is shown.
 * @param {ParentNode} root
 * @param {string} action
 * @param {() => unknown} handle
 * @param {string} [subject] Tells a screen reader which of many like buttons this is.
 */
export function on(root, action, handle, subject) {
  const button = find(`[data-action="${action}"]`, root);
  if (subject) button.ariaLabel = `${button.textContent}: ${subject}`;
  button.onclick = async () => {
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    try {
      await handle();
    } catch (error) {
      toast(`That did not work. ${/** @type {Error} */ (error).message}`, true);
    } finally {
      button.ariaBusy = null;
    }
  };
  return button;
}

let toastTimer = 0;

/** @param {string} text */
function toast(text, failed = false) {
  find("#toast").classList.toggle("failed", failed);
  find("#toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (find("#toast").textContent = ""), 8000);
}

/** @param {number | null | undefined} n */
export const figure = (n) => (typeof n === "number" ? count(n) : "–");

/**
 * @param {HTMLElement} root
 * @param {Units | null} units
 */
export function drawUnits(root, units) {
  fill(root, { paid: figure(units?.paid), held: figure(units?.held), free: figure(units?.free) });
  for (const part of /** @type {const} */ (["paid", "held", "writtenOff", "free"])) find(`.bar .${part}`, root).style.flexGrow = String(units?.[part] ?? 0);
}
