// A page with one table of things, and a button that makes another.

import { fill, h } from "./dom.js";
import { load, reporter } from "./feedback.js";
import { button, heading, rowButton, table } from "./widgets.js";

/**
 * `row(item, action)` gives an item's cells, in which `action(label, whose, work, tone)` makes a button.
 * `create` and each `work` give the words that report them, and then `onchange` is called.
 */
export function listPage({ title, summary, columns, items, row, none, createLabel, create, onchange }) {
  const list = h("div");
  const { report, act } = reporter(() => {
    onchange?.();
    refresh();
  });
  const action = (label, whose, work, tone) => rowButton(label, whose, act(work), tone);

  const refresh = () =>
    load(list, `Loading ${title.toLowerCase()}…`, async () => {
      const rows = (await items()).map((item) => row(item, action));
      return none && !rows.length ? none() : table(columns, rows, { class: "records" });
    });

  const onshow = () => {
    fill(report);
    refresh();
  };
  return h(
    "div",
    { onshow },
    heading(title, summary),
    h("section.card", h("div", button(createLabel, act(create), { class: "primary" })), report, list),
  );
}
