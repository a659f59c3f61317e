// The page that makes, changes and erases galleries.

import * as api from "../api.js";
import { ask, confirm } from "../dialogs.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { listPage } from "../list-page.js";
import * as session from "../session.js";
import { field, select, textInput, userText } from "../widgets.js";

const LIGHTS = { infrared: "Infrared", visible: "Visible", mixed: "Both" };
const SPECTRA = [
  ["single", "Only the kind that it holds"],
  ["mixed", "Infrared and visible"],
];

export const galleriesPage = () =>
  listPage({
    title: "Galleries",
    summary: "Separate sets of subjects, each with the chances of error that it accepts.",
    columns: ["Gallery", "Subjects", "Samples", "Stranger verified", "Stranger identified", "Light", ""],
    items: api.galleries,
    row,
    createLabel: "New gallery",
    create,
    onchange: () => session.announce("galleries"),
  });

const row = ({ name, subjects, samples, fmr, fpir, spectrum }, action) => [
  userText(name),
  subjects.toLocaleString("en"),
  samples.toLocaleString("en"),
  format.odds(fmr),
  format.odds(fpir),
  LIGHTS[spectrum] ?? "Not yet known",
  [action("Change", name, () => change(name)), action("Erase", name, () => erase(name), "bad")],
];

function create() {
  const rule = "Up to 64 letters, digits, dots, dashes and underscores, starting with a letter or a digit";
  const name = textInput({
    name: "name",
    required: true,
    pattern: "\\s*[A-Za-z0-9][\\w.\\-]{0,63}\\s*",
    title: rule,
  });
  return ask(
    "New gallery",
    "Make gallery",
    [field("Name", name), h("p.fine", `${rule}.`)],
    async ({ name }) => {
      if (await api.gallery(name))
        throw new api.ApiError("invalid_request", "A gallery has this name already.");
      await api.putGallery(name, {});
      return `Made the gallery ${name}. Choose it in the top bar to work in it.`;
    },
  );
}

async function change(name) {
  const { fmr, fpir, spectrum } = await existing(name);
  const controls = [
    rateField("Chance that a stranger is verified", "fmr", fmr),
    rateField("Chance that a stranger is identified as anyone", "fpir", fpir),
    field("Captures that it takes", select({ name: "spectrum" }, SPECTRA, spectrum)),
    h(
      "p.fine",
      "An infrared and a visible capture of a dark iris may not match, so mixing them misses matches and duplicates.",
    ),
  ];
  return ask(`Change ${name}`, "Save", controls, async (settings) => {
    // Saving would otherwise make it anew, if it was erased meanwhile.
    await existing(name);
    await api.putGallery(name, settings);
    return `Changed the gallery ${name}.`;
  });
}

async function erase(name) {
  const agreed = await confirm(async () => {
    const { subjects, samples } = await existing(name);
    const contents = `${format.count(subjects, "subject")} with ${format.count(samples, "sample")}`;
    const fate = name === "default" ? "The gallery default stays, empty." : `The gallery ${name} goes too.`;
    return {
      title: "Erase this gallery?",
      action: "Erase",
      consequence: h("p", `You will erase ${contents}. ${fate}`),
    };
  });
  if (!agreed) return;
  await api.eraseGallery(name);
  return `${name === "default" ? "Emptied" : "Erased"} the gallery ${name}.`;
}

async function existing(name) {
  const gallery = await api.gallery(name);
  if (!gallery) throw new api.ApiError("gallery_not_found", "It has been erased.");
  return gallery;
}

function rateField(label, name, current) {
  const rates = [...new Set([...format.RATES, current])].sort((a, b) => b - a);
  return field(
    label,
    select(
      { name },
      rates.map((rate) => [rate, format.odds(rate)]),
      current,
    ),
  );
}
