import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { blueprint, server } from '../deploy/support.ts';

/** Units write what they do to one file of the test's, in the order in which they do it. */
export function journal(home) {
  const path = join(home.directory, 'journal');
  return {
    note: (what) => `echo "$BILLET_UNIT ${what}" >>'${path}'`,
    /** Gives the lines, and starts afresh. */
    take() {
      const lines = this.lines();
      rmSync(path, { force: true });
      return lines;
    },
    lines: () => (existsSync(path) ? readFileSync(path, 'utf8').trimEnd().split('\n') : []),
  };
}

/**
 * Web units at a version, on one machine with a consumer that notes each list. The version `broken` does not start, and a unit
 * waits before it starts while the test's directory has a file named `hold-UNIT-VERSION`.
 */
export function site(home, version, { hooks, units = 3, ...web } = {}, others = {}, relations = []) {
  const { note } = journal(home);
  const hold = `while [ -e "${home.directory}/hold-\${BILLET_UNIT#*/}-$VERSION" ]; do sleep 0.05; done`;
  const list = '{% for u in needs.backends %}{{ u.name }} {% endfor %}';
  const applications = {
    web: server({
      units,
      to: Array(units).fill(0),
      ports: { http: '8080+' },
      env: { VERSION: version },
      hooks: { 'pre-start': `${note('start $VERSION')}; ${hold}`, 'pre-stop': note('stop'), ...hooks },
      service: { start: '[ $VERSION != broken ] || { echo no such version; exit 1; }; exec node server.cjs' },
      ...web,
    }),
    lb: {
      to: [0],
      needs: { backends: 'optional' },
      resources: [
        { file: 'list', content: list, notify: 'exec:note' },
        { exec: 'note', command: note('has $(xargs <list)'), refreshonly: true },
      ],
    },
    ...others,
  };
  home.write(blueprint(applications, { machines: { 0: {} }, relations: [['lb:backends', 'web:http'], ...relations] }));
}

export async function revisions(home, application = 'web') {
  return Object.values((await home.status()).applications[application].units).map(({ revision }) => revision);
}
