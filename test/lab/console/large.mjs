/** 5,000 units: ten related applications, each with a unit on each of 500 machines of the LXD at `socket`. */
export function largeBlueprint(socket) {
  const machines = [...Array(500).keys()];
  const names = ['edge', 'web', 'api', 'auth', 'search', 'queue', 'worker', 'cache', 'store', 'logs'];
  const application = (index) => ({ to: machines, ports: { main: 7000 + index }, needs: { next: 'optional' } });
  return JSON.stringify({
    name: 'large',
    location: { type: 'lxd', socket },
    machines: Object.fromEntries(machines.map((label) => [label, {}])),
    applications: Object.fromEntries(names.map((name, index) => [name, application(index)])),
    relations: names.slice(1).map((name, index) => [`${names[index >> 1]}:next`, `${name}:main`]),
  });
}
