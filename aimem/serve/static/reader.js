// Reading a session or a workstream: its items, loaded as one scrolls, and the outline of its turns.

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
