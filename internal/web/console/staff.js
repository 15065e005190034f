// The signed-in console's client and clock.

import { Api } from "../common/api.js";
import { claimsOf, takeToken } from "../common/session.js";

export const { token, badLink } = takeToken("console");
export const api = new Api(token);

const scopes = claimsOf(token)?.scope.split(" ") ?? [];

/**
 * Whether the token names one of these scopes. It only hides what the server would refuse.
 * @param {string[]} names
 */
export const may = (...names) => ["admin", ...names].some((name) => scopes.includes(`flashsale:${name}`));

/** The server's time at its last answer, which is fresh enough for a page that asks every second. */
export const clock = { now: Date.now() };
