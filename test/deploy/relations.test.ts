import { expect, test } from 'vitest';
import { kill, shareController } from '../support/home.ts';
import { blueprint, gate, readIn, server } from './support.ts';

const sharedHome = shareController();

const list = (need) => `{% for u in needs.${need} %}{{ u.name }}@{{ u.address }}:{{ u.port }} {% endfor %}`;
const entries = (units, ...names) => names.map((name) => `${name}@${units[name].address}:8080 `).join('');

test('every command returns with the lists settled, in slot order', async () => {
  const lb = { needs: { backends: 'optional' }, resources: [{ file: 'list', content: list('backends') }] };
  const home = sharedHome(blueprint({ web: server({ units: 2 }), lb }, { relations: [['lb:backends', 'web:http']] }));
  const after = async (command, ...listed) => {
    await home.ok(...command);
    const text = readIn(consumer, 'list');
    expect(text).toBe(entries(await home.units(), ...listed));
  };
  await home.ok('deploy', 'app.yaml');
  const consumer = await home.unit('lb/0');

  await after(['deploy', 'app.yaml'], 'web/0', 'web/1');
  await after(['remove-unit', 'web/0', '--yes'], 'web/1');
  await after(['add-unit', 'web'], 'web/2', 'web/1');
  await after(['stop', 'web/1'], 'web/2');
  await after(['start', 'web'], 'web/2', 'web/1');
  await after(['remove-application', 'web', '--yes']);
});

test('a unit waits for a required need, reads its exports, and keeps it through an outage', async () => {
  const home = sharedHome();
  const db = server({
    hooks: { install: gate(home) },
    exports: { owner: '{{ unit.name }}', key: { command: 'echo "key of $BILLET_UNIT"' } },
  });
  const web = server({
    needs: { db: 'required' },
    env: { DB: '{{ needs.db[0].address }}' },
    resources: [
      { file: 'db', content: '{{ needs.db[0].exports.owner }}, {{ needs.db[0].exports.key }}', notify: 'service' },
    ],
  });
  home.write(blueprint({ db, web }, { relations: [['web:db', 'db:http']] }));
  const deploy = home.launch('deploy', 'app.yaml');
  await expect.poll(() => deploy.result.stderr).toContain('unit web/0: waiting: waiting for a ready unit of db');
  home.write({ open: '' });
  expect((await deploy.done).code).toBe(0);
  const before = await home.units();
  expect(readIn(before['web/0'], 'db')).toBe('db/0, key of db/0');

  await kill(before['db/0'].pid);
  await expect.poll(() => home.unit('db/0')).toMatchObject({ state: 'ready', restarts: 1 });
  await home.ok('stop', 'db');
  await kill(await home.controllerPid());
  await home.ok('remove-unit', 'db/0', '--yes');
  expect(await home.unit('web/0')).toEqual(before['web/0']);

  await home.ok('deploy', 'app.yaml');
  expect(readIn(before['web/0'], 'db')).toBe('db/1, key of db/1');
  expect((await home.unit('web/0')).pid).not.toBe(before['web/0'].pid);

  await home.ok('stop', '--all');
  expect((await home.status()).state).toBe('stopped');
  expect(await home.run('start', 'web')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('waiting for a ready unit of db'),
  });
  await home.ok('start', '--all');
  expect((await home.status()).state).toBe('ready');
});

test('a unit that restarts for its own list stays in the lists of others', async () => {
  const relations = [
    ['mid:back', 'back:http'],
    ['front:mid', 'mid:http'],
  ];
  const home = sharedHome(
    blueprint(
      {
        back: server(),
        mid: server({ needs: { back: 'required' }, env: { BACK: list('back') } }),
        front: {
          to: ['mid'],
          needs: { mid: 'optional' },
          resources: [
            { file: 'list', content: list('mid'), notify: 'exec:count' },
            { exec: 'count', command: 'echo >>changes', refreshonly: true },
          ],
        },
      },
      { relations },
    ),
  );
  await home.ok('deploy', 'app.yaml');
  const before = await home.units();
  const changes = readIn(before['front/0'], 'changes');
  await home.ok('add-unit', 'back');
  expect((await home.unit('mid/0')).pid).not.toBe(before['mid/0'].pid);
  expect(readIn(before['front/0'], 'changes')).toBe(changes);
});

test('a balancer that is not ready without backends gets them', async () => {
  const home = sharedHome();
  const lb = {
    to: ['web'],
    needs: { backends: 'optional' },
    resources: [{ file: 'list', content: list('backends') }],
    service: { start: 'exec sleep 1000', ready: { command: 'test -s list' } },
  };
  home.write(
    blueprint({ web: server({ hooks: { install: gate(home) } }), lb }, { relations: [['lb:backends', 'web:http']] }),
  );
  const deploy = home.launch('deploy', 'app.yaml');
  await expect.poll(() => deploy.result.stderr).toContain('unit lb/0: starting');
  home.write({ open: '' });
  expect((await deploy.done).code).toBe(0);
});

test('peers are all known before any of them starts', async () => {
  const content = '{% for p in peers %}{{ p.slot }}={{ p.address }} {% endfor %}';
  const home = sharedHome(
    blueprint({ node: { units: 3, resources: [{ file: 'peers', content }], hooks: { install: 'cp peers first' } } }),
  );
  await home.ok('deploy', 'app.yaml');
  const units = Object.values(await home.units());
  const expected = units.map(({ slot, address }) => `${slot}=${address} `).join('');
  expect(units.map((unit) => readIn(unit, 'first'))).toEqual([expected, expected, expected]);
});
