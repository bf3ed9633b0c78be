import { expect, test } from 'vitest';
import { treeOf } from '../converge/support.ts';
import { blueprint } from '../deploy/support.ts';
import { scratch, writeFiles } from '../support/billet.ts';
import { newHome } from '../support/home.ts';

test('the plan and the operation say what is undone and what stays, up to the removal of the unit', async () => {
  const etc = scratch({ conf: 'old' });
  const file = (name) => ({ file: `${etc}/${name}`, content: 'new' });
  const home = newHome(
    blueprint({ web: { resources: [file('conf'), file('extra'), file('edited'), { exec: 'true' }] } }),
  );
  await home.ok('deploy', 'app.yaml');

  home.write(blueprint({ web: { resources: [file('conf'), file('edited')] } }));
  const { stdout } = await home.ok('plan', 'app.yaml');
  expect(stdout.replace(/ +/g, ' ')).toContain(
    `Dropped from web\n- file ${etc}/extra is removed, or gets back what it replaced\n? exec true what it did stays\n`,
  );
  expect((await home.json('plan', 'app.yaml')).dropped.web.map(({ outcome }) => outcome)).toEqual(['undone', 'stays']);
  await home.ok('deploy', 'app.yaml');
  expect(treeOf(etc)).toEqual({ conf: 'new', edited: 'new' });

  writeFiles(etc, { edited: 'mine' });
  const { stderr } = await home.ok('remove-unit', 'web/0', '--yes');
  expect(stderr).toContain(`${etc}/edited stays, since it is no longer as billet wrote it`);
  expect(treeOf(etc)).toEqual({ conf: 'old', edited: 'mine' });
  const removal = (await home.operations()).find(({ kind }) => kind === 'remove-unit');
  const { children } = (await home.operations(removal.id)).tasks.find(({ name }) => name === 'unit web/0');
  expect(children.at(-1)).toMatchObject({ name: `undo file ${etc}/conf`, message: `put back ${etc}/conf` });
});
