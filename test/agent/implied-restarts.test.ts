import { expect, test } from 'vitest';
import { restartCauses } from '../../src/drivers/native/control/restart-causes.ts';
import { withImpliedRestarts } from '../../src/model/blueprint/implied-restarts.ts';
import { canonical } from '../../src/model/value.ts';
import { blueprintOf } from '../controller/support.ts';
import { newUnit, note, service } from './support.ts';

const DIR = '/units/web-0';
const archive = (title, rest = {}) => ({ archive: title, source: 'https://example.org/1.tgz', ...rest });
const link = (file, target) => ({ file, ensure: 'link', target });

async function workloadOf({ env, resources = [archive('app')], ...settings }) {
  const { applications } = await blueprintOf({ applications: { web: { env, resources, service: settings } } });
  return applications.web.definition.workload;
}

test.each([
  [{ start: 'serve', cwd: 'app' }, ['app']],
  [{ start: 'serve', cwd: `${DIR}/app/lib/` }, ['app']],
  [{ start: './app/run' }, ['app']],
  [{ start: 'exec node "$BILLET_DIR"/app/web.js' }, ['app']],
  [{ start: ['java', '-cp', 'lib/a.jar:app/b.jar'] }, ['app']],
  [{ start: 'cd app && npm start' }, ['app']],
  [{ start: '../app/run', cwd: 'data' }, ['app']],
  [{ start: `\${HOME_DIR}/run`, env: { HOME_DIR: '/opt/x' }, resources: [archive('x', { path: '/opt/x' })] }, ['x']],
  [{ start: 'serve', env: { PATH: `${DIR}/app/bin:/bin` } }, ['app']],
  [
    { start: 'jre/java -jar app/a.jar', resources: ['jre', 'docs', 'app'].map((name) => archive(name)) },
    ['jre', 'app'],
  ],
  [{ start: 'run', cwd: 'current', resources: [archive('r/2'), link('current', 'r/2')] }, ['r/2', 'current']],
  [{ start: 'a/run', resources: [archive('app'), link('a', 'b'), link('b', 'a')] }, []],
  [{ start: 'serve app' }, []],
  [{ start: 'apple/run', cwd: '.' }, []],
  [{ start: 'app/run', reload: 'hup', resources: [archive('app', { notify: 'reload' })] }, []],
  [{ start: 'app/run', resources: [archive('app', { require: 'service' })] }, []],
])('the service %j is restarted by %j', async (written, titles) => {
  const notifiers = withImpliedRestarts(await workloadOf(written), DIR).filter(({ notify }) =>
    notify?.some(({ title }) => title === 'service'),
  );
  expect(notifiers.map(({ title }) => title)).toEqual(titles);
});

test.each([
  ['app', true],
  ['data', false],
])('whether the controller expects a new release to restart a service in %s', async (cwd, restarts) => {
  const causes = async (source) => {
    const workload = await workloadOf({ start: 'serve', cwd, resources: [archive('app', { source })] });
    return canonical(restartCauses({ workload }, DIR));
  };
  expect((await causes('https://example.org/1.tgz')) !== (await causes('https://example.org/2.tgz'))).toBe(restarts);
});

test('a new release restarts the service once, after its build', async () => {
  const unit = newUnit();
  const application = {
    resources: [
      { archive: 'app', source: 'release' },
      { exec: `cp version built; ${note('build')}`, cwd: 'app', creates: 'app/built' },
    ],
    service: service('start $(cat built)', { cwd: 'app' }),
  };
  const at = (revision, version) => unit.specOf(revision, application, { 'release/version': version });
  expect(await unit.apply(await at(1, 'one'))).toEqual(['build', 'start one']);
  const { pid } = unit.report();
  expect(await unit.apply(await at(2, 'one'))).toEqual([]);
  expect(await unit.apply(await at(3, 'two'))).toEqual(['build', 'start two']);
  expect(unit.report().pid).not.toBe(pid);
});
