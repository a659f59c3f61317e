// The page that makes, rotates, expires and revokes API keys.

import * as api from "../api.js";
import { armed, ask, confirm, expiryField, expiryOf, openDialog } from "../dialogs.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { listPage } from "../list-page.js";
import { badge, button, checkbox, empty, field, idField, select, textInput, userText } from "../widgets.js";

const SCOPES = [
  ["match", "Identify, verify and compare, without scores."],
  ["enroll", "Add subjects and samples."],
  ["manage", "See scores and the log. List, change and erase subjects and galleries."],
  ["audit", "Read the audit log."],
];
const OVERLAPS = [
  [86_400, "For a day"],
  [3600, "For an hour"],
  [604_800, "For a week"],
  [0, "No longer: it has leaked"],
];

export const keysPage = () =>
  listPage({
    title: "Keys",
    summary: "Who may use this server. The admin key is a setting, and is not listed.",
    columns: ["Name", "Scopes", "Galleries", "Last used", "Expires", ""],
    items: api.keys,
    row,
    none: () => empty("No keys yet", "Give each device and each person a key of their own."),
    createLabel: "New key",
    create,
  });

function row({ name, scopes, galleries, last_used_at, expires_at, previous_expires_at, revoked_at }, action) {
  const overlapping = previous_expires_at && !format.isPast(previous_expires_at) && !revoked_at;
  return [
    [
      userText(name),
      revoked_at ? badge("bad", "Revoked") : format.isPast(expires_at) && badge("warn", "Expired"),
      overlapping && h("small", `The old secret works until ${format.date(previous_expires_at)}`),
    ],
    scopes.join(", "),
    userText(galleries.join(", ") || "All"),
    last_used_at ? format.date(last_used_at) : "Never",
    expires_at ? format.date(expires_at) : "Never",
    !revoked_at && [
      action("Rotate", name, () => rotate(name)),
      action("Set expiry", `of ${name}`, () => expire(name, expires_at)),
      action("Revoke", name, () => revoke(name), "bad"),
    ],
  ];
}

async function create() {
  const group = (legend, name, choices) =>
    h(
      "fieldset",
      h("legend", legend),
      choices.map(([value, effect]) => checkbox(value, effect, { name, value })),
    );
  const controls = [
    idField("Name", "name"),
    group("Scopes", "scopes", SCOPES),
    group(
      "Only these galleries (none ticked for all)",
      "galleries",
      (await api.galleries()).map(({ name }) => [name]),
    ),
    expiryField(null),
  ];
  const made = await ask("New key", "Make key", controls, async (fields, form) => {
    const [scopes, galleries] = ["scopes", "galleries"].map((name) => new FormData(form).getAll(name));
    if (!scopes.length) throw new api.ApiError("invalid_request", "Tick at least one scope.");
    return api.createKey({ name: fields.name, scopes, galleries, expires_at: expiryOf(fields) });
  });
  if (!made) return;
  await showSecret(made);
  return ["Made the key ", userText(made.name), "."];
}

async function rotate(name) {
  const controls = [
    h("p", userText(name), " gets a new secret, and keeps its scopes, galleries and expiry."),
    field("The old secret works", select({ name: "overlap_seconds" }, OVERLAPS)),
  ];
  const rotated = await ask("Rotate this key", "Rotate", controls, (fields) => api.rotateKey(name, fields));
  if (!rotated) return;
  await showSecret(rotated);
  return ["Rotated ", userText(name), "."];
}

const expire = (name, current) =>
  ask("Set an expiry", "Save", expiryField(current), async (fields) => {
    const { expires_at } = await api.expireKey(name, expiryOf(fields));
    return [userText(name), expires_at ? ` works until ${format.date(expires_at)}.` : " has no expiry."];
  });

async function revoke(name) {
  const agreed = await confirm(() => ({
    title: "Revoke this key?",
    action: "Revoke",
    consequence: h("p", userText(name), " stops working at once, and its name cannot be used again."),
  }));
  if (!agreed) return;
  await api.revokeKey(name);
  return ["Revoked ", userText(name), "."];
}

/** In a dialog, so that it leaves the page with it. */
const showSecret = ({ name, key }) =>
  openDialog("Copy the secret now", (close) => [
    h("p", "The server cannot show the secret of ", userText(name), " again."),
    field(
      "Secret",
      textInput({ class: "secret", value: key, readonly: true, onfocus: ({ target }) => target.select() }),
    ),
    h("div.actions", armed(button("I have copied it", () => close(), { class: "primary" }))),
  ]);
