// Runs one native unit in process, with real commands and no controller.
import { randomBytes } from 'node:crypto';
import { copyFileSync, existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { BlobCache } from '../../src/agent/blob-cache.ts';
import { NativeUnit } from '../../src/drivers/native/agent/native-unit.ts';
import { hashOf } from '../../src/drivers/native/agent/spec-hash.ts';
import { restartCauses } from '../../src/drivers/native/control/restart-causes.ts';
import { read } from '../formats/support.ts';
import { scratch } from '../support/billet.ts';

/** A command that adds a line to the unit's trace. */
export const note = (what) => `echo "${what}" >>"$BILLET_DIR/trace"`;

/** A service that notes its start, and is ready at once. */
export function service(what = 'start', rest = {}) {
  return { start: `${note(what)}; echo up; exec sleep 1000`, ready: { log: 'up' }, ...rest };
}

export function newUnit() {
  const root = scratch();
  const identity = { id: randomBytes(16).toString('hex'), name: 'web/0', dir: join(root, 'web-0') };
  const stateDir = join(root, 'state');
  mkdirSync(stateDir);
  const blobs = new BlobCache(join(root, 'blobs'));
  const unit = new NativeUnit({ identity, stateDir, blobs, onChange() {} });
  onTestFinished(() => unit.remove());
  const report = () => unit.statusUpdate().report;
  const path = (name) => join(identity.dir, name);

  return {
    report,
    path,
    text: (name) => (existsSync(path(name)) ? readFileSync(path(name), 'utf8') : undefined),
    /** The spec of an application that is written as an object, and has no templates for the controller. */
    async specOf(revision, application, files = {}) {
      const text = JSON.stringify({ name: 'app', applications: { web: application } });
      const { applications, blobs: paths } = await read(text, { files });
      for (const [hash, file] of paths) copyFileSync(file, join(root, 'blobs', hash));
      const { workload } = applications.web.definition;
      const place = { address: '127.0.0.1', sharesHost: true, ports: [] };
      const spec = { revision, ...place, options: {}, workload };
      return { ...spec, restartKey: hashOf(restartCauses(spec, identity.dir) ?? ''), secrets: [] };
    },
    send(spec, rest = {}) {
      const assignment = { ...identity, spec, stopped: false, restart: 0, attempt: 0, migrate: false, ...rest };
      unit.ensure({ ...assignment, digest: hashOf(assignment) });
    },
    async settled() {
      await expect.poll(() => report().busy, { interval: 10 }).toBe(false);
      return report();
    },
    /** Gives the trace since the last call. */
    take() {
      const lines = this.text('trace')?.trimEnd().split('\n') ?? [];
      rmSync(path('trace'), { force: true });
      return lines;
    },
    /** Sends a spec, and gives the trace once the unit has settled. */
    async apply(spec, rest = {}) {
      this.send(spec, rest);
      await this.settled();
      return this.take();
    },
  };
}
