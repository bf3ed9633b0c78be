// A second opinion that shares no code with the planner: it reads placements by recursion, and tries every pairing.

/** The hosts of a fresh deploy, each as `{ label, constraints, units, containers: [{ type, units }] }`. */
export function freshHosts({ machines, applications }) {
  const hosts = new Map(
    Object.entries(machines).map(([label, { constraints }]) => [
      label,
      { label, constraints, units: [], containers: [] },
    ]),
  );
  const spots = new Map();
  const locate = (name, slot) => {
    const key = `${name}/${slot}`;
    if (spots.has(key)) return spots.get(key);
    const { to, constraints } = applications[name];
    const entryAt = (index) => {
      if (index < to.length) return to[index];
      return ['new', 'application'].includes(to.at(-1)?.kind) ? to.at(-1) : { kind: 'new' };
    };
    const entry = entryAt(slot);
    let leader = entry.slot;
    if (entry.kind === 'application') {
      const earlier = Array.from({ length: slot }, (_, index) => entryAt(index));
      leader = earlier.filter(
        ({ kind, application }) => kind === entry.kind && application === entry.application,
      ).length;
    }
    let spot;
    if (leader < applications[entry.application]?.units) spot = locate(entry.application, leader);
    else {
      const id = entry.machine ?? key;
      if (!hosts.has(id)) hosts.set(id, { constraints, units: [], containers: [] });
      spot = { host: hosts.get(id), on: hosts.get(id) };
    }
    if (entry.container) {
      spot = { host: spot.host, on: { type: entry.container, units: [] } };
      spot.host.containers.push(spot.on);
    }
    spot.on.units.push(name);
    spots.set(key, spot);
    return spot;
  };
  for (const [name, { units }] of Object.entries(applications))
    for (let slot = 0; slot < units; slot++) locate(name, slot);
  return [...hosts.values()];
}

/** The hosts of a model, in the same form. */
export function liveHosts({ machines, units }) {
  const on = (id) => units.filter(({ machine }) => machine === id).map(({ name }) => name.split('/')[0]);
  return machines
    .filter(({ id }) => !id.includes('/'))
    .map((host) => ({
      ...host,
      units: on(host.id),
      containers: machines
        .filter(({ id }) => id.startsWith(`${host.id}/`))
        .map(({ id }) => ({ type: id.split('/')[1], units: on(id) })),
    }));
}

export function isIdle({ units, containers }) {
  return units.length === 0 && containers.every((container) => container.units.length === 0);
}

/** Equal for two lists of hosts that differ only in their ids and order. */
export function outline(hosts, nameOf = () => '') {
  const inside = ({ type, units }) => `${type}(${units.toSorted()})`;
  return hosts
    .map((host) => `${nameOf(host) ?? ''}: ${host.units.toSorted()} ${host.containers.map(inside).sort()}`)
    .sort();
}

/** Units count before machines. */
const UNIT = 1000;

function shared(a, b) {
  const rest = [...b.units];
  return a.units.filter((name) => rest.includes(name) && rest.splice(rest.indexOf(name), 1)).length;
}

/** The best total over every way to pair some of `live` with some of `wanted`. */
function bestPairing(live, wanted, gain) {
  const gains = live.map((has) => wanted.map((wants) => gain(has, wants)));
  const search = (index, free) => {
    if (index === live.length) return 0;
    const options = free
      .filter((choice) => gains[index][choice] > 0)
      .map(
        (choice) =>
          gains[index][choice] +
          search(
            index + 1,
            free.filter((other) => other !== choice),
          ),
      );
    return Math.max(search(index + 1, free), ...options);
  };
  return search(0, [...wanted.keys()]);
}

/** How few units, and then how few machines, can be added to complete the shape, with no history to go by. */
export function fewestAdditions(blueprint, model) {
  const wanted = freshHosts(blueprint);
  const saved = bestPairing(liveHosts(model), wanted, (has, wants) => {
    const inside = bestPairing(has.containers, wants.containers, (a, b) =>
      a.type === b.type && shared(a, b) > 0 ? shared(a, b) * UNIT + 1 : 0,
    );
    const kept = shared(has, wants) * UNIT + inside;
    const tagged = isIdle(has) && wants.label !== undefined && has.constraints && has.constraints === wants.constraints;
    return kept > 0 || tagged ? kept + 1 : 0;
  });
  const machines = wanted.flatMap((host) => [host, ...host.containers]);
  return {
    units: machines.flatMap(({ units }) => units).length - Math.floor(saved / UNIT),
    machines: machines.length - (saved % UNIT),
  };
}
