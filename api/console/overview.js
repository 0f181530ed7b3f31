import { chart } from "./chart.js";
import { attempt, card, compact, html, note, percent, problem, row, table, whole } from "./dom.js";
import { get } from "./server.js";

const [pollEvery, keptFor] = [1000, 300_000];
const groupTitles = { all: "All links", repeat: "Repeats", "first-time": "First-time links", unseen: "With an unseen node" };

// The server keeps no history, so the charts show what this tab has seen.
const samples = [];

const over = (read) => samples.map((sample, i) => [sample.at, read(sample.status, samples[i - 1], sample)]).filter(([, value]) => value !== undefined);

// A restart from a backup can take a count back, which is no rate.
const rateOf = (count) => over((status, last, { at }) => last && Math.max(0, (1000 * (count(status) - count(last.status))) / (at - last.at)));

const judged = ({ verdicts: v }) => v.kept + v.held + v.dropped + v.deleted + v.expired;
const listed = (status) => status.quality.find(({ group, listed }) => group === "all" && listed > 0);

function tiles({ events, graph, verdicts, model }) {
  const figures = [
    ["Events", whole(events.stored - events.deletes - events.described)],
    ["Nodes", whole(graph.nodes)],
    ["Clean pairs", whole(verdicts.observed_pairs + verdicts.inferred_pairs)],
    ["Held", whole(verdicts.held)],
    ["Dropped", whole(verdicts.dropped)],
    ["Answered by", model.source],
  ];
  return html("dl", { class: "tiles" }, figures.map(([name, value]) => html("div", { class: "card" }, html("dt", {}, name), html("dd", {}, value))));
}

function charts(status) {
  const plot = (title, ...rest) => card(title, chart(title, ...rest));
  const accuracy = listed(status)?.methods.map(({ method }, i) => [method, over((s) => listed(s)?.methods[i].mrr_at_10)]);
  const accuracyTitle = "Live accuracy, MRR@10";
  return html(
    "div",
    { class: "grid" },
    plot("Events a second", [["stored", rateOf((s) => s.events.stored)], ["judged", rateOf(judged)], ["rejected", rateOf((s) => s.events.rejected)]], compact, 10),
    plot("Lag, in records", ["input", "verdicts", "publish"].map((stage) => [stage, over((s) => s.lag[stage])]), compact, 10),
    plot("Share of recent events that are noise", [["estimated", over((s) => s.noise.share)]], percent, 0.02),
    accuracy ? plot(accuracyTitle, accuracy, (x) => x.toFixed(2), 0.1) : card(accuracyTitle, note("Too few events so far to measure it.")),
  );
}

function accuracyTable({ quality }) {
  const groups = quality.filter((group) => group.listed > 0);
  if (groups.length === 0) return "";
  const rows = groups.map(({ group, listed, methods }) => row(groupTitles[group], whole(listed), ...methods.map((figures) => figures.mrr_at_10.toFixed(3))));
  return card("MRR@10 on recent events, scored before they were learned from", table(["Links", "Trials", ...groups[0].methods.map(({ method }) => method)], html("tbody", {}, rows)));
}

function welcome() {
  const command = `corvid send events.csv --server ${location.origin}`;
  return card("No events yet", html("p", {}, "Write some to the topic, or send a file with the columns src, dst and time:"), html("code", {}, command));
}

export function overview(_, signal) {
  const troubles = html("div");
  const content = html("div", {}, note("Loading…"));
  let shownTroubles;
  // Alerts are replaced only when they change, so that a screen reader says each once.
  const warn = (texts) => {
    if (texts.join() !== shownTroubles) troubles.replaceChildren(...texts.map(problem));
    shownTroubles = texts.join();
  };
  const poll = async () => {
    try {
      const status = await get("status", {}, signal);
      samples.push({ at: Date.now(), status });
      while (samples[0].at < Date.now() - keptFor) samples.shift();
      warn([...(status.group?.whole === false ? ["This instance does not hold its group's whole graph yet."] : []), ...(status.alarms ?? []), ...(status.kafka?.problems ?? [])]);
      content.replaceChildren(...(status.events.stored + status.events.rejected > 0 ? [tiles(status), charts(status), accuracyTable(status)] : [welcome()]));
    } catch (error) {
      if (signal.aborted || !content.querySelector(".card")) throw error;
      warn([`${error.message} The figures below are from ${new Date(samples.at(-1).at).toLocaleTimeString()}.`]);
    }
    setTimeout(() => signal.aborted || attempt(content, poll), pollEvery);
  };
  attempt(content, poll);
  return [html("h1", {}, "Overview"), troubles, content];
}
