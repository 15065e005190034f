// The globals that the CDN's files define, typed from the same packages.
// React's declarations define React and ReactDOM themselves.

import type * as graphiqlReact from "@graphiql/react";
import type { createGraphiQLFetcher } from "@graphiql/toolkit";
import type * as graphiql from "graphiql";
import type * as client from "react-dom/client";

// The browser build includes react-dom/client.
declare module "react-dom" {
  const createRoot: typeof client.createRoot;
}

declare global {
  const GraphiQL: typeof graphiql.GraphiQL & {
    createFetcher: typeof createGraphiQLFetcher;
    React: typeof graphiqlReact;
  };
  type GraphiQLProps = graphiql.GraphiQLProps;
}
