// Compiles only if the generated types say what the schema does.
import type { FollowSubscription, ListQuery, PlaceOrderMutationVariables } from "./gql/graphql";

export const amount = (list: ListQuery): string => list.skus.nodes[0].price.amount;
export const order: PlaceOrderMutationVariables = { input: { skuId: "shoe", idempotencyKey: "k" } };
// @ts-expect-error The key is required.
export const keyless: PlaceOrderMutationVariables = { input: { skuId: "shoe" } };
// @ts-expect-error There is no such status.
export const shipped = (event: FollowSubscription) => event.orderUpdated.status === "SHIPPED";
