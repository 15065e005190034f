/** @typedef {{amount: string, currencyCode: string}} Money */

/** @param {number} n */
export const count = (n) => n.toLocaleString();

/**
 * The amount stays a string, which Intl formats exactly, with the server's number of decimals.
 * @param {Money | null} money
 */
export function price(money) {
  if (!money) return "";
  const minimumFractionDigits = money.amount.split(".")[1]?.length ?? 0;
  const format = new Intl.NumberFormat(undefined, { style: "currency", currency: money.currencyCode, minimumFractionDigits });
  return format.format(/** @type {any} */ (money.amount));
}

/**
 * Such as "1:05", "2:01:05" or "6 d 2:01:05". It rounds up, so 0:00 means that the time has come.
 * @param {number} ms
 */
export function countdown(ms) {
  const total = Math.max(Math.ceil(ms / 1000), 0);
  const days = Math.floor(total / 86400);
  const clock = new Date(total * 1000).toISOString().slice(11, 19);
  return days ? `${days} d ${clock}` : clock.replace(/^(00:)?0?/, "");
}

/** @param {string | null} instant */
export const localTime = (instant) => (instant ? new Date(instant).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" }) : "");
