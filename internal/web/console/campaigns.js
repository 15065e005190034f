import { drawBadge, fill, find } from "../common/dom.js";
import { count, countdown } from "../common/format.js";
import { save, showEditor, togglePause } from "./forms.js";
import { drawUnits, figure, on, pageFields, pollList, unitFields } from "./panel.js";
import { api, clock } from "./staff.js";

/**
 * @typedef {object} Campaign
 * @property {string} id
 * @property {string} name
 * @property {boolean} paused
 * @property {number | null} perBuyerLimit
 * @property {string | null} requiredScope
 * @property {{opensAt: string, admitPerSecond: number, admissionSeconds: number} | null} waitingRoom
 * @property {{waiting: number, admitted: number} | null} queue
 * @property {import("./panel.js").Units | null} units
 */

const query = `query($after: String) { page: campaigns(first: 12, after: $after) { ${pageFields} nodes {
  id name paused perBuyerLimit requiredScope waitingRoom { opensAt admitPerSecond admissionSeconds } queue { waiting admitted } ${unitFields}
} } }`;
const mutation = "mutation($input: CampaignInput!) { saved: upsertCampaign(input: $input) { errors { message field } } }";

/** @param {Campaign} campaign */
function describeTerms({ id, perBuyerLimit, requiredScope, waitingRoom }) {
  const opensIn = waitingRoom ? Date.parse(waitingRoom.opensAt) - clock.now : 0;
  return [
    id,
    perBuyerLimit && `limit ${count(perBuyerLimit)}`,
    requiredScope && `needs ${requiredScope}`,
    waitingRoom && (opensIn > 0 ? `room opens in ${countdown(opensIn)}` : `admits ${count(waitingRoom.admitPerSecond)} a second`),
  ].filter(Boolean).join(" · ");
}

/** @param {Campaign | null} campaign */
function edit(campaign) {
  return showEditor({
    kind: "campaign",
    title: campaign ? `Edit ${campaign.name}` : "New campaign",
    values: campaign && { id: campaign.id, name: campaign.name, perBuyerLimit: campaign.perBuyerLimit, requiredScope: campaign.requiredScope, ...campaign.waitingRoom },
    toInput: ({ opensAt, admitPerSecond, admissionSeconds, ...rest }) => ({ ...rest, waitingRoom: opensAt && { opensAt, admitPerSecond, admissionSeconds } }),
    mutation,
  });
}

/** @param {(campaign: Campaign) => void} showSkus */
export function startCampaigns(showSkus) {
  const panel = find("#campaigns");
  const list = pollList(panel, { template: "#campaign", read: (after) => api.send(query, { after }), draw });
  on(panel, "new", async () => list.report((await edit(null)) && "Created the campaign."));

  /**
   * @param {HTMLElement} card
   * @param {Campaign} campaign
   */
  function draw(card, campaign) {
    const { id, name, paused, queue } = campaign;
    const setPaused = (/** @type {boolean} */ paused) => save(mutation, { id, paused });
    drawBadge(card, paused ? "PAUSED" : "ACTIVE");
    drawUnits(card, campaign.units);
    fill(card, { name, terms: describeTerms(campaign), waiting: figure(queue?.waiting), admitted: figure(queue?.admitted), pause: paused ? "Resume" : "Pause" });
    for (const part of card.querySelectorAll(".queue")) part.toggleAttribute("hidden", !campaign.waitingRoom);
    on(card, "skus", () => showSkus(campaign), name);
    on(card, "edit", async () => list.report((await edit(campaign)) && "Saved."), name);
    on(card, "pause", async () => list.report(await togglePause(name, paused, setPaused)), name).classList.toggle("danger", !paused);
  }
}
