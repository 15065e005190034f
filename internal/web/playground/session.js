// What the page remembers. All of it is in sessionStorage, so that a token ends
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

export function tokenInLink() {
  return new URLSearchParams(location.hash.slice(1)).get("token");
}

/**
 * @typedef {object} Login
 * @property {string | null} token
 * @property {boolean} badLink The link had something else where its token should be.
 */

/**
 * Moves the link's token out of the address bar, or else recalls the last one.
 * @returns {Login}
 */
export function takeToken() {
  const given = tokenInLink();
  if (given === null) return { token: recall("token"), badLink: false };

  history.replaceState(null, "", location.pathname + location.search);
  // Anyone can write a link, and its token ends up in a command to be pasted.
  // Shells differ in their quoting, but a JWT's alphabet is plain text in all.
  const token = /^[\w.-]+$/.test(given) ? given : null;
  remember("token", token);
  return { token, badLink: token === null && given !== "" };
}
