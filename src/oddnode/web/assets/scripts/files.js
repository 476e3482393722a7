// Handing the user a file.

import { html } from "./dom.js";

export function download(name, type, parts) {
  const href = URL.createObjectURL(new Blob(parts, { type }));
  html("a", { href, download: name.replace(/[^\p{L}\p{N}._-]+/gu, "_").slice(-120) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

/** Text that a spreadsheet would run as a formula gets an apostrophe, as in the scores file. */
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const text = /^'*[ \t\r\n]*[=+\-@\t\r]/.test(value) ? `'${value}` : value;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export function downloadCsv(name, rows) {
  const lines = rows.map((row) => `${row.map(csvCell).join(",")}\r\n`);
  download(`${name}.csv`, "text/csv", ["\ufeff", ...lines]); // the mark tells a spreadsheet that this is UTF-8
}
