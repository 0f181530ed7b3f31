import { html, moment, nodeLink, note, pagedTable, percent, problem, row } from "./dom.js";
import { get, post } from "./server.js";

const lists = {
  drop: { title: "Dropped", empty: "No event has been dropped." },
  hold: { title: "Held", empty: "No event is being held." },
};

// The buttons stay after a click, so that it can be undone and the keyboard keeps its place.
function actions({ src, dst, time }, reason) {
  const buttons = Object.entries({ keep: ["Keep", "Kept"], drop: ["Drop", "Dropped"] }).map(([verdict, [label, done]]) => {
    const send = async (event) => {
      try {
        await post("feedback", { src, dst, time, verdict });
        for (const button of buttons) button.ariaPressed = button === event.target;
        reason.replaceChildren(html("b", { role: "status" }, `${done} on your word`));
      } catch (error) {
        reason.replaceChildren(problem(error.message));
      }
    };
    return html("button", { type: "button", "aria-pressed": "false", "aria-label": `${label} ${src} to ${dst}`, onclick: send }, label);
  });
  return html("td", { class: "actions" }, buttons);
}

function entry(event) {
  const reason = html("td", {}, event.reason);
  return row(nodeLink(event.src), nodeLink(event.dst), moment(event.time), percent(event.noise), reason, actions(event, reason));
}

export function review(query, signal) {
  const verdict = query.get("verdict") === "hold" ? "hold" : "drop";
  const tabs = Object.entries(lists).map(([name, { title }]) => html("a", { href: `#review?verdict=${name}`, "aria-current": name === verdict ? "true" : undefined }, title));
  const listing = pagedTable(["From", "To", "Time", "Noise", "Reason", "Your verdict"], lists[verdict].empty, async (cursor) => {
    const { events, next } = await get("verdicts", { verdict, cursor }, signal);
    return { rows: events.map(entry), next };
  });
  return [
    html("h1", {}, "Review"),
    note("Your verdict stands for good on the pair's events at that time, and the denoiser learns from it."),
    html("nav", { class: "row tabs", "aria-label": "Verdict" }, tabs),
    listing,
  ];
}
