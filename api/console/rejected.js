import { html, note, pagedTable, row } from "./dom.js";
import { get } from "./server.js";

export function rejected(_, signal) {
  const listing = pagedTable(["From", "Cause", "Record"], "No record has been rejected.", async (cursor) => {
    const { rejected, next } = await get("rejected", { cursor }, signal);
    return { rows: rejected.map(({ origin, reason, record }) => row(origin, reason, html("code", {}, record))), next };
  });
  return [html("h1", {}, "Rejected records"), note("These could not be read as events. None of them held up any other."), listing];
}
