// Sets up GraphiQL. React, ReactDOM and GraphiQL are globals from the CDN's files.

import { claimsOf, forgetAll, recall, remember } from "../common/session.js";
import { cancelOrder, editorJSON, examples } from "./examples.js";

/** @import { Tab } from "./examples.js" */
/** @import { Login } from "../common/session.js" */

// Tabs that GraphiQL restored would replace the examples, and bring back an old
// idempotency key. It keeps only its history and settings; ownTabs does the rest.
const tabKeys = new Set(["graphiql:tabState", "graphiql:query", "graphiql:variables", "graphiql:headers"]);

/** @type {GraphiQLProps["storage"]} */
const storage = {
  getItem: recall,
  setItem: (key, value) => remember(key, tabKeys.has(key) ? null : value),
  removeItem: (key) => remember(key, null),
  clear: () => forgetAll("graphiql:"),
  // Only read to word an error from setItem, which never throws here.
  length: 0,
};

/**
 * What the user wrote or changed before the last reload.
 * @returns {Tab[]}
 */
function ownTabs() {
  return JSON.parse(recall("graphiql:ownTabs") ?? "[]");
}

/**
 * GraphiQL's own record of the CancelOrder tab, from which it fills the editors when the tab is opened.
 * Writing to the editor would not last: React may replay a change of tab, and each replay fills it again.
 * @type {{variables?: string | null} | undefined}
 */
let cancelTab;

/** @type {GraphiQLProps["onTabChange"]} */
const noteTabs = ({ tabs }) => {
  cancelTab = tabs.find((tab) => tab.query === cancelOrder);
  const own = tabs.filter((tab) => tab.query && !examples.some((example) => example.query === tab.query));
  remember("graphiql:ownTabs", JSON.stringify(own.map(({ query, variables }) => ({ query, variables }))));
};

/**
 * GraphiQL's own fetcher sends the headers editor's content as HTTP headers, and
 * for a subscription as the connection_init payload of a new socket.
 * @param {URL} endpoint
 * @returns {GraphiQLProps["fetcher"]}
 */
function createFetcher(endpoint) {
  return GraphiQL.createFetcher({
    url: endpoint.href,
    subscriptionUrl: endpoint.href.replace(/^http/, "ws"),
    enableIncrementalDelivery: false,
    async fetch(input, init) {
      const response = await fetch(input, init);
      // A reply that is not JSON is for GraphiQL to report.
      const reply = await response.clone().json().catch(() => null);
      const id = reply?.data?.placeOrder?.order?.id;
      if (id && cancelTab) cancelTab.variables = editorJSON({ id });
      return response;
    },
  });
}

/**
 * Says whose token the headers hold. It is only a label: the server checks the token.
 * @param {string} headers
 * @param {boolean} badLink
 */
function describeCaller(headers, badLink) {
  const token = /Bearer ([\w.-]+)/.exec(headers)?.[1];
  if (!token) return badLink ? "The link's token is malformed" : "No token";
  const claims = claimsOf(token);
  if (!claims) return "The token is malformed";
  if (Number(claims.exp) * 1000 < Date.now()) return "The token has expired";
  return /\bflashsale:/.test(claims.scope) ? "Staff" : `Buyer ${claims.sub}`;
}

/** @param {{badLink: boolean}} props */
function Caller({ badLink }) {
  const { tabs, activeTabIndex } = GraphiQL.React.useEditorContext({ nonNull: true });
  return React.createElement("span", { className: "caller" }, describeCaller(tabs[activeTabIndex]?.headers ?? "", badLink));
}

/**
 * @param {HTMLElement} container
 * @param {URL} endpoint
 * @param {Login} login
 */
export function mountEditor(container, endpoint, { token, badLink }) {
  const headers = token ? editorJSON({ Authorization: `Bearer ${token}` }) : "";
  const editor = React.createElement(
    GraphiQL,
    {
      fetcher: createFetcher(endpoint),
      defaultTabs: [...examples, ...ownTabs()].map((tab) => ({ ...tab, headers })),
      defaultHeaders: headers,
      defaultQuery: "",
      defaultEditorToolsVisibility: "variables",
      shouldPersistHeaders: false,
      storage,
      onTabChange: noteTabs,
    },
    React.createElement(GraphiQL.Logo, null, React.createElement(Caller, { badLink })),
  );
  // At once, so that a failure to render is thrown to the caller.
  ReactDOM.flushSync(() => ReactDOM.createRoot(container).render(editor));
}
