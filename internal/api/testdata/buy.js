// Runs one example of the frontend guide, after a campaign's waiting room if one is named, and prints the order.
import WebSocket from "ws";

globalThis.WebSocket ??= WebSocket;
const [client, url, token, campaignId] = process.argv.slice(2);
if (campaignId) {
  const { waitForTurn } = await import("./queue.js");
  await waitForTurn(url, token, campaignId, console.error);
}
const { buyFirst } = await import(`./${client}.js`);
console.log(JSON.stringify(await buyFirst(url, token)));
