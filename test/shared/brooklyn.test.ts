import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { billet, ROOT, scratch } from '../support/billet.ts';

const GENERIC = join(ROOT, '../shared/public/brooklyn/generic');
const JAVA_ONLY = join(GENERIC, '../java-only');
const CATALOGS = {
  'entity-config-override-app.yaml': 'entity-config-catalog.yaml',
  'vanilla-bash-netcat-cluster.yaml': 'vanilla-bash-netcat-catalog.bom',
};
/** What these name and is not there, and the inputs that they then ask for. */
const INCOMPLETE = {
  'jmeter-catalog.bom': [['resources/load.jmx'], ['host=a.example']],
  'nginx-multi.bom': [['scripts/nginx-render-server.sh', 'scripts/nginx-render-upstream.sh'], []],
  'python-webserver.bom': [['org/apache/brooklyn/test/osgi/entities/icon.gif'], []],
};

async function planOf(cwd, ...args) {
  const { code, stdout, stderr } = await billet(['plan', ...args, '--against', '{}', '--json'], { cwd });
  expect(code, stdout + stderr).toBe(0);
  const { deployment, changes } = JSON.parse(stdout);
  return { deployment, changes };
}

test.each(readdirSync(GENERIC))('%s plans, and the same once converted', async (file) => {
  const [missing, inputs] = INCOMPLETE[file] ?? [[], []];
  // Files are also looked for beside a catalog, so an empty one brings stand-ins for the missing.
  const cwd = scratch({
    'empty.bom': 'brooklyn.catalog: { items: [] }',
    ...Object.fromEntries(missing.map((path) => [path, 'x'])),
  });
  const path = join(GENERIC, file);
  if (missing.length > 0) {
    const { stdout } = await billet(['validate', path, '--json']);
    expect(
      JSON.parse(stdout).errors.map(({ message }) => /^cannot find the file "classpath:\/\/(.*?)"/.exec(message)?.[1]),
    ).toEqual(missing);
  }
  const catalog = CATALOGS[file] ? join(GENERIC, CATALOGS[file]) : missing.length > 0 && 'empty.bom';
  const args = [path, ...(catalog ? ['--catalog', catalog] : []), ...inputs.flatMap((pair) => ['--input', pair])];
  const plan = await planOf(cwd, ...args);
  expect(plan.changes).toContainEqual(expect.objectContaining({ kind: 'add-unit' }));
  writeFileSync(join(cwd, 'converted.yaml'), (await billet(['convert', ...args], { cwd })).stdout);
  expect(await planOf(cwd, 'converted.yaml')).toEqual(plan);
});

test.each(readdirSync(JAVA_ONLY))('%s is refused by type', async (file) => {
  const { code, stderr } = await billet(['plan', file, '--against', '{}'], { cwd: JAVA_ONLY });
  expect(code).toBe(1);
  expect(stderr).toMatch(
    new RegExp(`${file}:\\d+:\\d+: cannot use the type \\S+(Tomcat8|JBoss7)Server: .*recipe is "tomcat"`),
  );
});
