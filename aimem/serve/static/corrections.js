// Changing the memory: every write has an undo, or a preview if it is for good.

let noticeTimer, lastPress = {};

function notify(text, undo) {
  const close = () => $("notice").replaceChildren();
  fill($("notice"), el("span", withCode(capital(text))), undo && [button("Undo", () => mayLeave() && (close(), undo())), el("button.quiet", { type: "button", ariaLabel: "Dismiss", onclick: close }, "×")]);
  clearTimeout(noticeTimer);
  if (!undo) noticeTimer = setTimeout(close, 6000);
}

const hasDraft = () => [...document.querySelectorAll("textarea")].some((one) => one.value !== one.defaultValue);
const mayLeave = () => !hasDraft() || confirm("Your changes are not saved. Go on without them?");
const post = (name, given) => api(name, given, "POST");
const undoing = (reply, after) => () => post(...reply.undo).then(() => (notify("Undone."), after()), (error) => notify(error.message));

// A button that writes. The second click of a slow double click does nothing, whatever has moved under the pointer.
function writer(label, write, kind = "") {
  const made = button(label, async (event) => {
    const isSameSpot = event.detail && Math.hypot(event.clientX - lastPress.x, event.clientY - lastPress.y) < 6;
    if (made.ariaDisabled === "true" || (isSameSpot && event.timeStamp - lastPress.time < 900)) return;
    lastPress = { x: event.clientX, y: event.clientY, time: event.timeStamp };
    made.ariaDisabled = "true";
    await write().catch((error) => notify(error.message));
    made.ariaDisabled = null;
  }, kind);
  return made;
}

// A write to a page, after which the view is drawn again and a notice offers the undo.
const pageWriter = (label, name, given, done, after = draw) =>
  writer(label, async () => {
    if (!mayLeave()) return;
    const reply = await post(name, given);
    await after();
    notify(done, undoing(reply, after));
  });

function dialog(title, ...body) {
  const made = el("dialog", { ariaLabel: title, onclose: () => made.remove() }, el("h2", title), body);
  document.body.append(made);
  made.showModal();
  return made;
}

function previewOf(plan, by) {
  if (plan.is_empty) return el("p", "Nothing matches.");
  const counts = [[plan.events, "event"], [plan.handoffs, "handoff"], [plan.removed.length, "page"]].filter(([number]) => number).map(([number, noun]) => plural(number, noun));
  if (plan.has_title) counts.push("the session's title");
  const deeds = [counts.length && `forget ${new Intl.ListFormat("en").format(counts)}${plan.sessions > 1 ? `, in ${plan.sessions} sessions` : ""}`, plan.edited.length && `take it out of ${plural(plan.edited.length, "page")}`];
  const pages = [...plan.removed.map((path) => ["Remove", path]), ...plan.edited.map((path) => ["Edit", path])];
  return [
    el("p", el("b", `This would ${deeds.filter(Boolean).join(", and ")}. There is no undo.`)),
    el("ul.rows.preview", { tabIndex: 0 },
      pages.map(([deed, path]) => el("li", el("span", `${deed} `, el("code", path)))),
      plan.shown.map((one) => el("li", el("span", one.text), timeNode(one.time, dateOf(one.time)))),
      plan.events > plan.shown.length && el("li.origin", `and ${plural(plan.events - plan.shown.length, "more event")}`)),
    by === "session" && el("p.origin", "If the session is still running, what it adds until you confirm goes too."),
    plan.team && el("p.banner", `This project has a team, at ${plan.team}. The next sync makes this forget every teammate's too.`),
    plan.problems.map((problem) => el("p.banner", problem)),
    el("p.origin", "It cannot reach the harnesses' own transcripts, other projects, backups, or the same thing said elsewhere in other words. Other machines forget it at their next sync."),
  ];
}

// `by` is message, session or text. A text can still be changed in the dialog. `after` is given the ids that went.
function askToForget(project, by, value = "", after = draw) {
  const shown = el("", { ariaLive: "polite" }), actions = el("span");
  const input = el("input", { value, ariaLabel: "The text to forget", autocomplete: "off", oninput: () => (fill(shown), fill(actions)) });
  const ask = async (mark) => {
    const asked = input.value;
    fill(shown, el("p.origin", mark ? "Forgetting…" : "Looking…"));
    fill(actions);
    try {
      const plan = await post("forget", { project, by, value: by === "text" ? asked : value, mark });
      if (plan.done) return made.close(), notify("Forgotten."), after(plan.ids);
      if (asked !== input.value) return;
      fill(shown, mark && el("p.banner", "More matches now than the preview showed, so nothing was forgotten yet."), previewOf(plan, by));
      fill(actions, !plan.is_empty && writer("Forget for good", () => ask(plan.mark), ".danger"));
    } catch (error) {
      fill(shown, el("p.banner", withCode(capital(error.message))));
    }
  };
  const form = by === "text" && el("form.line", { onsubmit: (event) => (event.preventDefault(), ask()) }, input, el("button", "Preview"));
  const cancel = Object.assign(button("Cancel", () => made.close()), { autofocus: by !== "text" });
  const made = dialog(by === "text" ? "Forget a text" : `Forget this ${by}`, form, shown, el(".actions", cancel, actions));
  if (value) ask();
}

// What is selected is read at the press, since a click clears it.
function forgetText(project, text, kind, after) {
  let selected = "";
  const made = button("Forget a text…", () => askToForget(project, "text", selected || String(getSelection()).trim() || text, after), kind);
  return Object.assign(made, { onpointerdown: () => (selected = String(getSelection()).trim()) });
}
