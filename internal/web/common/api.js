// A client for the API: fetch for queries and mutations, and one WebSocket for all subscriptions.

/** A top-level error, or a reply that never came. `code` is the API's `extensions.code`. */
export class ApiError extends Error {
  /** @param {{message: string, extensions?: {code?: string}}} error */
  constructor({ message, extensions }) {
    super(message);
    this.code = extensions?.code;
  }
}

/** @param {number} ms */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * Doubles up to 8 s. The random part keeps a crowd that failed together from returning together.
 * @param {number} failures
 */
export const backOff = (failures) => sleep(Math.min(500 * 2 ** failures, 8000) * (0.5 + Math.random() / 2));

/** @typedef {{query: string, variables: object, onData: (data: any) => void, onError: (error: ApiError) => void}} Subscription */

export class Api {
  /** Told whether subscriptions are being served. */
  onLive = (/** @type {boolean} */ _live) => {};

  #headers;
  /** @type {Map<string, Subscription>} */
  #subscriptions = new Map();
  #lastId = 0;
  /** @type {WebSocket | null} */
  #socket = null;
  #acknowledged = false;
  #failures = 0;

  /** @param {string | null} token */
  constructor(token) {
    this.#headers = /** @type {Record<string, string>} */ (token ? { Authorization: `Bearer ${token}` } : {});
  }

  /**
   * Gives the reply's data, and throws its first error.
   * @param {string} query
   * @param {object} [variables]
   */
  async request(query, variables) {
    const { data, error } = await this.send(query, variables);
    if (error) throw error;
    return data;
  }

  /**
   * Like request, for a caller that can use the part of a reply that did not fail.
   * @param {string} query
   * @param {object} [variables]
   * @returns {Promise<{data?: any, error?: ApiError}>}
   */
  async send(query, variables) {
    try {
      const response = await fetch("/graphql", {
        method: "POST",
        headers: { "Content-Type": "application/json", ...this.#headers },
        body: JSON.stringify({ query, variables }),
        signal: AbortSignal.timeout(15_000),
      });
      const { data, errors } = await response.json();
      return { data, error: errors?.[0] && new ApiError(errors[0]) };
    } catch {
      return { error: new ApiError({ message: "The server is not answering.", extensions: { code: "UNAVAILABLE" } }) };
    }
  }

  /**
   * Subscribes, and again after each lost connection. The server sends the present state first, so nothing is missed.
   * @param {string} query
   * @param {object} variables
   * @param {Subscription["onData"]} onData
   * @param {Subscription["onError"]} onError For an error that would come again. The subscription has then ended.
   * @returns {() => void} Unsubscribes.
   */
  subscribe(query, variables, onData, onError) {
    const id = String(++this.#lastId);
    this.#subscriptions.set(id, { query, variables, onData, onError });
    if (this.#socket) this.#start(id);
    else this.#connect();
    return () => {
      if (this.#subscriptions.delete(id)) this.#say({ type: "complete", id });
    };
  }

  #connect() {
    const socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}/graphql`, "graphql-transport-ws");
    this.#socket = socket;
    socket.onopen = () => socket.send(JSON.stringify({ type: "connection_init", payload: this.#headers }));
    socket.onmessage = (event) => this.#receive(JSON.parse(event.data));
    socket.onclose = async ({ code }) => {
      this.#acknowledged = false;
      this.onLive(false);
      if (code === 4403) {
        // A shop with a login would fetch a new token here, and connect again.
        const refused = { message: "The token was refused, or has expired.", extensions: { code: "UNAUTHENTICATED" } };
        for (const id of this.#subscriptions.keys()) this.#fail(id, new ApiError(refused));
        return;
      }
      await backOff(this.#failures++);
      this.#connect();
    };
  }

  /** @param {{type: string, id: string, payload: any}} message */
  #receive({ type, id, payload }) {
    if (type === "connection_ack") {
      this.#acknowledged = true;
      this.#failures = 0;
      for (const waiting of this.#subscriptions.keys()) this.#start(waiting);
      this.onLive(true);
    } else if (type === "ping") this.#say({ type: "pong" });
    else if (type === "error") this.#fail(id, new ApiError(payload[0]));
    else if (type === "next" && payload.errors) this.#fail(id, new ApiError(payload.errors[0]));
    else if (type === "next") this.#subscriptions.get(id)?.onData(payload.data);
    // A server that is stopping completes every subscription, so only the caller ends one.
  }

  /** @param {string} id */
  #start(id) {
    const subscription = this.#subscriptions.get(id);
    if (subscription) this.#say({ type: "subscribe", id, payload: { query: subscription.query, variables: subscription.variables } });
  }

  /**
   * @param {string} id
   * @param {ApiError} error
   */
  async #fail(id, error) {
    if (error.code !== "UNAVAILABLE") {
      const subscription = this.#subscriptions.get(id);
      this.#subscriptions.delete(id);
      return subscription?.onError(error);
    }
    const socket = this.#socket;
    this.#say({ type: "complete", id });
    await backOff(2);
    // A new socket has subscribed already.
    if (socket === this.#socket) this.#start(id);
  }

  /** @param {object} message */
  #say(message) {
    if (this.#acknowledged) this.#socket?.send(JSON.stringify(message));
  }
}
