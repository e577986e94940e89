// How each item of a session is drawn: talk as a card, a call as a fold, an edit as a diff.

const OUTCOMES = { failed: "failed", refused: "refused", skipped: "never ran" };
const PLAN_STATES = { approved: "Plan, approved", rejected: "Plan, rejected", proposed: "Plan, proposed" };
const rendered = (html) => el(".markdown", { innerHTML: html }); // The server escapes all raw HTML; see markdown.py.

function itemTools(item, project) {
  const forget = el("button.quiet.forget", { type: "button", ariaLabel: `Forget this ${item.name ? "step" : "message"}` }, "Forget");
  forget.onclick = () => askToForget(project, "message", item.ids.join(" "), (gone) => redrawNear(item, gone));
  return el("span.own", forget, el("a.when", { href: eventLink(project, item.id), ariaLabel: `Link to this, of ${momentOf(item.time)}` }, timeNode(item.time, hourOf(item.time))));
}

// After a forget, the reader opens again at the nearest item that is left.
function redrawNear(item, gone) {
  const items = [...document.querySelectorAll(".item")].map((node) => node.item), at = items.indexOf(item), isLeft = (one) => !one.ids.some((id) => gone.includes(id));
  const near = items.slice(0, at + 1).findLast(isLeft) ?? items.find(isLeft), [view, given] = route();
  const isOver = !near && view === "session";
  history.replaceState(null, "", isOver ? to("sessions", { project: given.project }) : to(view, { ...given, id: view === "session" && near.session, at: near?.id, why: "" }));
  return draw();
}

function diffNode({ path, lines }, isNamed) {
  const lineNode = (line) => el({ "+": "ins", "-": "del" }[line[0]] ?? "span", line.replace(/(?<=^.)\t+/, (tabs) => "    ".repeat(tabs.length)) + "\n");
  return el(".diff", isNamed && el("code", path), el("pre", lines.length ? lines.map(lineNode) : el("span.origin", "Deleted or moved")));
}

function stepNode(item, project) {
  const signs = item.diffs?.flatMap((diff) => diff.lines.map((line) => line[0])) ?? [], counted = (sign) => signs.filter((one) => one === sign).length;
  const name = item.diffs ? ["Edit ", el("code", item.diffs.map((diff) => diff.path).join(", "))] : withCode(item.about ? `${item.name} of ${item.about}` : item.name);
  const sizes = item.diffs && el("span.sizes", el("ins", `+${counted("+")}`), el("del", `−${counted("-")}`));
  const output = item.output && (!item.diffs || item.outcome !== "worked") && el("pre.output", item.output);
  return el(
    `details.step${item.diffs ? ".edit" : ""}`, { open: Boolean(item.diffs) && signs.length <= 16 && item.by !== "subagent" },
    el("summary", el("span.name", item.by === "user" && "You ran ", item.by === "subagent" && "Subagent: ", name), sizes, chip(OUTCOMES[item.outcome], "bad")),
    item.diffs ? item.diffs.map((diff) => diffNode(diff, item.diffs.length > 1)) : item.input && el("pre", item.input),
    output, el(".meta", itemTools(item, project)),
  );
}

function talkNode(item, project) {
  const names = { request: item.label.replace("User", "You"), reply: harnessName(item.harness), plan: PLAN_STATES[item.state], question: "Question", answer: "Your answer", refusal: "You refused" };
  const question = ({ text, options }) => [el("p", withCode(text)), el("ul", options.map(([label, about]) => el("li", el("b", label), about && withCode(`: ${about}`))))];
  const body = item.questions ? el(".markdown", item.questions.map(question)) : rendered(item.html);
  body.classList.toggle("typed", item.type === "request" || item.type === "refusal");
  const notes = [item.turn && el("span.origin", `Turn ${item.turn.toLocaleString()}`), item.type === "refusal" && item.about && el("span.origin", withCode(item.about)), item.outcome === "refused" && chip("declined", "bad")];
  return el(
    `article.card.${item.type}`,
    el(".meta", chip(names[item.type], item.state === "rejected" ? "bad" : ""), notes, chip(item.undone && "undone", "bad"), itemTools(item, project)),
    body.textContent.length > (item.type === "reply" ? 6000 : 1500) ? foldable(body) : body,
  );
}

function itemNode(item, project) {
  const folded = (body) => el("details.step", el("summary", el("span.name", item.label)), body, el(".meta", itemTools(item, project)));
  let node;
  if (item.type === "step" || item.type === "edit") node = stepNode(item, project);
  else if (item.type === "report" || item.type === "summary") node = folded(rendered(item.html));
  else if (item.type !== "note") node = talkNode(item, project);
  else if (item.text.includes("\n") || item.text.length > 300) node = folded(el("pre", item.text));
  else node = el(item.failed ? "p.note.failure" : "p.note", el("span", item.label !== "Note" && `${item.label}: `, item.text), itemTools(item, project));
  node.classList.add("item");
  node.classList.toggle("undone", item.undone);
  return Object.assign(node, { item, tabIndex: -1 });
}

// The nodes of one stretch. A run of tool calls folds into one line, and so do a subagent's edits.
function stretchNodes({ events, titles }, project, { isTimeline, before }) {
  const nodes = [];
  let run;
  for (const item of events.filter((one) => !isTimeline || one.kind !== "checkpoint")) {
    const node = itemNode(item, project), isNewLeg = isTimeline && item.session !== before?.session;
    if (isNewLeg) {
      const title = el("a", { href: eventLink(project, item.id) }, withCode(titles[item.session] || "Untitled session"));
      nodes.push(el("h2.leg", { session: item.session }, harnessName(item.harness), el("span.origin", momentOf(item.time)), title));
    } else if (before && dateOf(item.time) !== dateOf(before.time)) nodes.push(el("h2.day", dateOf(item.time)));
    before = item;
    if (item.type !== "step" && !(item.type === "edit" && (isTimeline || item.by === "subagent"))) {
      nodes.push(node);
      continue;
    }
    if (nodes.at(-1) !== run || !run) nodes.push((run = el("details.run", el("summary"))));
    run.append(node);
  }
  return nodes.map((node) => (node.matches(".run") ? summedUp(node) : node));
}

function summedUp(run) {
  const steps = [...run.children].slice(1).map((node) => node.item);
  if (steps.length === 1) return run.lastChild;
  const failed = steps.filter((step) => step.outcome === "failed").length, edits = steps.filter((step) => step.diffs).length;
  fill(run.firstChild, el("span.name", plural(steps.length, "tool call"), edits > 0 && `, ${plural(edits, "edit")}`), chip(failed && `${failed} failed`, "bad"));
  run.classList.toggle("undone", steps.every((step) => step.undone));
  return run;
}

// A result that comes after its call was drawn goes to that call. Says whether this item was one.
function joinsItsCall(result, nodes, project) {
  const node = result.kind === "tool_result" && result.type === "step" && nodes.findLast(({ item }) => item.session === result.session && item.call === result.call);
  if (!node?.matches?.(".step") || node.item.kind !== "tool_call" || node.item.ids.length > 1) return false;
  const whole = itemNode({ ...node.item, outcome: result.outcome, output: result.output, ids: [...node.item.ids, result.id] }, project);
  node.replaceWith(Object.assign(whole, { open: node.open }));
  if (whole.parentElement.matches(".run")) summedUp(whole.parentElement);
  return true;
}
