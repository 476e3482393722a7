// The box for a case's note, which saves itself.

import { find } from "./dom.js";
import { flush, put, unsaved } from "./outbox.js";
import { noteOf } from "./tags.js";

const PAUSE_MS = 700;
let subject = null;
let lastText = ""; // in the box. An edit replaces only that, and so never a line that came from elsewhere
let timer;

export const noteBox = () => find("#note");
export const isWriting = () => document.activeElement === noteBox();
const topicOf = ({ members }) => `note ${members[0].id} ${members.length}`;

/** A group's note is the last lines that the notes of all its members share. */
function sharedNote(members) {
  const [first, ...others] = members.map((member) => noteOf(member).split("\n").reverse());
  const end = first.findIndex((line, at) => others.some((lines) => lines[at] !== line));
  return (end < 0 ? first : first.slice(0, end)).reverse().join("\n");
}

function fitBox() {
  noteBox().rows = Math.min(noteBox().value.split("\n").length, 6);
}

export function showNote(opened) {
  const isSame = opened.key === subject?.key;
  subject = opened;
  const text = unsaved(topicOf(subject))?.body.text ?? sharedNote(subject.members);
  if (isSame && isWriting() && text.trim() === lastText.trim()) return;
  noteBox().value = lastText = text;
  fitBox();
}

/** `onSaved` is called when a note is on disk. */
export function watchNote(onSaved) {
  async function save() {
    clearTimeout(timer);
    if ((await flush()).size) onSaved();
  }
  noteBox().onblur = save;
  noteBox().oninput = () => {
    const topic = topicOf(subject);
    const replaces = unsaved(topic)?.body.replaces ?? lastText;
    lastText = noteBox().value.toWellFormed();
    const body = { ids: subject.members.map((member) => member.id), text: lastText, replaces };
    put(topic, { question: "note", body, title: `the note on ${subject.title}` });
    find("#note-state").textContent = "";
    fitBox();
    clearTimeout(timer);
    timer = setTimeout(save, PAUSE_MS);
  };
}
