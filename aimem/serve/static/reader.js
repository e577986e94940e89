// Reading a session or a workstream: its items, loaded as one scrolls, and the outline of its turns.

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

function reveal(node, block) {
  for (let fold = node.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  node.querySelector(".folded + .unfold")?.click();
  node.scrollIntoView({ block: node.offsetHeight > innerHeight / 2 ? "start" : block });
  node.focus({ preventScroll: true });
}

// `source` names a session or a workstream, and `at` is an event's id, `start` or `end`.
async function reader(source, at) {
  const { project } = source, isTimeline = !source.session, list = el(".items"), first = await api("timeline", { ...source, at });
  const items = () => [...list.querySelectorAll(".item")];
  let earliest = first.first, latest = first.last;
  const append = (reply) => {
    const events = reply.events.filter((item) => item.kind !== "tool_result" || !joinsItsCall(item, items(), project));
    list.append(...stretchNodes({ ...reply, events }, project, { isTimeline, before: items().at(-1)?.item }));
    latest = reply.last ?? latest;
    return reply.more;
  };
  const earlier = loader("Earlier", async () => {
    const reply = await api("timeline", { ...source, before: earliest }), fixed = list.querySelector(":scope > :not(h2)"), top = fixed.getBoundingClientRect().top;
    if (list.firstChild.session === reply.events.at(-1)?.session) list.firstChild.remove();
    list.prepend(...stretchNodes(reply, project, { isTimeline }));
    scrollBy(0, fixed.getBoundingClientRect().top - top);
    return (earliest = reply.first);
  });
  const later = loader("Later", async () => append(await api("timeline", { ...source, after: latest })));
  earlier.hidden = !earliest;
  later.hidden = !append(first);
  const anchor = items().find(({ item }) => at.length > 5 && item.ids.some((id) => id.startsWith(at)));
  anchor?.classList.add("anchor");
  return {
    nodes: [earlier, list, later], anchor, items, turn: first.turn, isEmpty: !first.events.length,
    shown: () => (anchor ? reveal(anchor, "center") : at === "end" && (list.lastChild?.scrollIntoView({ block: "end" }), items().at(-1)?.focus({ preventScroll: true }))),
    follow: async () => later.hidden && latest && (later.hidden = !append(await api("timeline", { ...source, after: latest }))),
  };
}

// The turns around one, as links. Further ones load as it scrolls.
async function outline(source, around) {
  const list = el("ol"), ask = (first, count) => api("outline", { ...source, first, count });
  const link = (one) => el("li", el(one.undone ? "a.undone" : "a", { href: eventLink(source.project, one.id), turn: one.turn, title: one.text }, el("b", String(one.turn)), one.text || "…"));
  let first = Math.max(1, around - 50), next = first;
  const onwards = async () => {
    const { turns, total } = await ask(next, 100);
    list.append(...turns.map(link));
    return (next += turns.length) <= total;
  };
  const earlier = loader("Earlier turns", async () => {
    const from = Math.max(1, first - 100), { turns } = await ask(from, first - from), height = list.offsetHeight;
    list.prepend(...turns.map(link));
    made.scrollTop += list.offsetHeight - height;
    return (first = from) > 1;
  });
  const later = loader("Later turns", onwards), made = el("nav.outline", { ariaLabel: "Turns" }, earlier, list, later);
  earlier.hidden = first === 1;
  later.hidden = !(await onwards());
  made.mark = (turn) => {
    for (const one of list.querySelectorAll("a")) {
      const isNew = one.turn === turn && !one.ariaCurrent, offset = one.offsetTop - made.scrollTop;
      if (isNew && (offset < 0 || offset > made.clientHeight - 40)) made.scrollTop = one.offsetTop - made.clientHeight / 2;
      one.ariaCurrent = one.turn === turn ? "location" : null;
    }
  };
  return made;
}

function continuing(session) {
  const own = (name) => name === session.harness && session.has_transcript;
  const names = [...known.harnesses].sort((a, b) => own(b) - own(a) || session.installed.includes(b) - session.installed.includes(a));
  const row = (name) => {
    const command = `aimem run --session ${/^[\w.-]+$/.test(session.short_id) ? session.short_id : `'${session.short_id.replaceAll("'", "'\\''")}'`} ${name}`;
    const code = el("code", command), select = () => getSelection().selectAllChildren(code);
    const copy = () => (navigator.clipboard ? navigator.clipboard.writeText(command).then(() => notify("Copied."), select) : select());
    const note = [own(name) ? "resumes it" : "hears its story", !session.installed.includes(name) && "not installed"];
    return el("li", code, dotted(...note), Object.assign(button("Copy", copy), { ariaLabel: `Copy the command for ${harnessName(name)}` }));
  };
  return el("ul.rows", names.map(row));
}

function toldTo({ told, times_told, zone }) {
  const lost = times_told - told.length;
  return [
    !times_told && el("p.origin", "aimem told this session nothing."),
    lost > 0 && el("p.origin", `${capital(plural(lost, "text"))} that it was told ${lost > 1 ? "are" : "is"} not kept: a side line's news, an old text, or one from before a forget.`),
    told.length > 0 && el("p.origin", `Word for word. Its times are in ${zone}.`), told.map((text) => el("pre", text)),
  ];
}

// What `why` found, just above the edit.
async function whyNode(project, q, at) {
  const { answers } = await api("why", { project, q }), answer = answers.find((one) => one.id.startsWith(at));
  const others = answers.filter((one) => one !== answer).map((one) => el("li", el("a", { href: to("session", { project, id: one.id, at: one.id, why: q }) }, one.session_title ?? "Untitled session"), el("span.origin", one.basis), when(one.time)));
  const facts = answer && { Match: capital(answer.basis) + ".", Asked: answer.request, Reason: answer.reason, Dropped: answer.tried.join("\n") };
  return answer && el(
    "section.panel.why", el("h2", "Why ", el("code", q)),
    el("dl", Object.entries(facts).map(([name, text]) => text && [el("dt", name), el("dd.text", withCode(text))])),
    others.length > 0 && [el("h3", "Also"), el("ul.rows", others)],
  );
}

async function sessionView({ project, id, at = "start", why }) {
  const session = await api("session", { project, id });
  if (!projectOf(session.project)) await loadProjects();
  if (projectOf(session.project) !== projectOf(project)) return { redirect: to("session", { project: session.project, id, at, why }) };
  const source = { project: session.project, harness: session.harness, session: session.session }, here = { project, id: session.session };
  const read = await reader(source, at), [turns, because] = await Promise.all([outline(source, read.turn), why && whyNode(project, why, at)]);
  if (because) (read.anchor.closest(".run") ?? read.anchor).before(because);
  const line = workstreamsOf(project).find(([id]) => id === session.workstream), title = session.title || "Untitled session";
  const jump = (label, at) => el("a", { href: to("session", { ...here, at }) }, label);
  const [start, end] = [jump("Start", "start"), jump("End", "end")];
  const openers = () => read.items().filter((node) => node.item.turn), isAbove = (node) => node.getBoundingClientRect().top < innerHeight / 3;
  const step = (by) => {
    const tops = openers().filter((node) => by * (node.getBoundingClientRect().top - parseFloat(getComputedStyle(node).scrollMarginTop)) > 4);
    const node = by > 0 ? tops[0] : tops.at(-1);
    if (node) return node.scrollIntoView(), node.focus({ preventScroll: true });
    const edge = openers().at(by > 0 ? -1 : 0)?.item.turn, unloaded = edge ? edge + by : read.turn + (by > 0);
    [...turns.querySelectorAll("a")].find((link) => link.turn === unloaded)?.click();
  };
  const forgetSession = button("Forget the session…", () => askToForget(project, "session", session.session, () => go("sessions", { project })), ".quiet.whole");
  const inView = () => read.items().find((node) => node.getBoundingClientRect().bottom > 60);
  const toOutline = () => ($("side").classList.add("open"), (turns.querySelector("[aria-current]") ?? turns.querySelector("a"))?.focus());
  const fromOutline = () => $("side").classList.contains("open") && ($("side").classList.remove("open"), inView()?.focus({ preventScroll: true }));
  const turnsButton = button("Turns", toOutline, ".quiet");
  const [began, ended] = [session.started_at, session.updated_at].map(momentOf), isOneDay = dateOf(session.started_at) === dateOf(session.updated_at);
  const bar = el(".bar", el("b", withCode(title)), forgetText(project, "", ".quiet", (gone) => redrawNear(inView()?.item, gone)), forgetSession, el("span.jumps", turnsButton, start, end));
  const nodes = [
    heading(withCode(title)),
    el(".meta", session.status !== "done" && chip(session.status, session.status), dotted(harnessName(session.harness), session.branch, plural(session.events, "event"), began === ended ? began : `${began} to ${isOneDay ? hourOf(session.updated_at) : ended}`),
      line && el("a.origin", { href: to("timeline", { project, workstream: line[0] }) }, `Workstream ${line[1]}`)),
    el(".about", el("details.panel", el("summary", "Continue it"), continuing(session)), el("details.panel", el("summary", "What it was told"), toldTo(session))),
    bar, read.nodes,
  ];
  const scrolled = () => {
    turns.mark(openers().findLast(isAbove)?.item.turn ?? read.turn);
    bar.classList.toggle("stuck", bar.getBoundingClientRect().top < 1);
  };
  return {
    nodes, title, side: turns, scrolled, shown: () => (read.shown(), because?.scrollIntoView(), scrolled()),
    refresh: read.follow,
    keys: { Home: () => start.click(), End: () => end.click(), j: () => step(1), k: () => step(-1), t: toOutline, Escape: fromOutline },
  };
}
