// What a page remembers. All of it is in sessionStorage, so that a token ends
// with its browser tab, and a buyer and staff can be open side by side.

const prefix = "flashsale:";

/**
 * A browser may block storage or find it full. The page then works, but forgets at a reload.
 * @template T
 * @param {(storage: Storage) => T} use
 * @returns {T | null}
 */
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

/** @param {string} key */
export function recall(key) {
  return withStorage((storage) => storage.getItem(prefix + key));
}

/**
 * @param {string} key
 * @param {string | null} value Null forgets it.
 */
export function remember(key, value) {
  withStorage((storage) => (value === null ? storage.removeItem(prefix + key) : storage.setItem(prefix + key, value)));
}

/** @param {string} keyPrefix */
export function forgetAll(keyPrefix) {
  withStorage((storage) => {
    for (const key of Object.keys(storage)) {
      if (key.startsWith(prefix + keyPrefix)) storage.removeItem(key);
    }
  });
}

/** An idempotency key. crypto.randomUUID is missing on plain HTTP, unless the host is loopback. */
export function newKey() {
  return Array.from(crypto.getRandomValues(new Uint8Array(12)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/**
 * @typedef {object} Login
 * @property {string | null} token
 * @property {boolean} badLink The link had something else where its token should be.
 */

/**
 * Keeps a page's token, or forgets it if the text is none. Each page has its own, so the shop never buys as staff by accident.
 * @param {string} page
 * @param {string | null} text
 */
export function keepToken(page, text) {
  // Anyone can write a link, and its token ends up in a command to be pasted.
  // Shells differ in their quoting, but a JWT's alphabet is plain text in all.
  const token = text !== null && /^[\w.-]+$/.test(text) ? text : null;
  remember(`token:${page}`, token);
  return token;
}

/**
 * Moves the link's token out of the address bar, or else recalls the last one.
 * @param {string} page
 * @returns {Login}
 */
export function takeToken(page) {
  const tokenInLink = () => new URLSearchParams(location.hash.slice(1)).get("token");
  // A link that differs only in its fragment does not load the page anew. Reloading
  // takes the new token, and ends the subscriptions that have the old one.
  addEventListener("hashchange", () => {
    if (tokenInLink() !== null) location.reload();
  });

  const given = tokenInLink();
  if (given === null) return { token: recall(`token:${page}`), badLink: false };
  history.replaceState(null, "", location.pathname + location.search);
  const token = keepToken(page, given);
  return { token, badLink: token === null && given !== "" };
}

/**
 * What a token says of itself, for labels; null if it is malformed. Only the server checks it.
 * @param {string | null} token
 * @returns {{sub?: string, scope: string, exp?: number} | null}
 */
export function claimsOf(token) {
  try {
    const payload = (token?.split(".")[1] ?? "").replaceAll("-", "+").replaceAll("_", "/");
    const { sub, scope, exp } = JSON.parse(new TextDecoder().decode(Uint8Array.from(atob(payload), (c) => c.charCodeAt(0))));
    return { sub, exp, scope: [scope ?? []].flat().join(" ") };
  } catch {
    return null;
  }
}
