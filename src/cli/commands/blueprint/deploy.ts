import { createReadStream } from 'node:fs';
import type { Status } from '../../../model/api/status.ts';
import { deploymentPath, get, post, upload } from '../../client/client.ts';
import { postWithConsent } from '../../confirm.ts';
import type { OperationFlags, RemovalFlags } from '../../flags.ts';
import { coloursFor, print, tell } from '../../output.ts';
import { renderStatus } from '../../views/status.ts';
import { watch } from '../../watch.ts';
import { type PlanFlags, readRequest } from './deploy-request.ts';
import { printWarnings } from './read-file.ts';

export async function deploy(file: string, flags: PlanFlags & RemovalFlags & OperationFlags): Promise<void> {
  const { request, blobs, warnings } = await readRequest(file, flags);
  printWarnings(warnings);
  const missing = new Set(blobs.size > 0 ? await post<string[]>('/blobs/missing', { hashes: [...blobs.keys()] }) : []);
  for (const [hash, path] of blobs) if (missing.has(hash)) await upload(`/blobs/${hash}`, createReadStream(path));

  const path = await deploymentPath(request.blueprint.name);
  const started = await postWithConsent(`${path}/deploy`, request, flags);
  if (started.changes.length === 0) tell('No changes.');
  await watch(started, flags, {
    async onDone() {
      const status = await get<Status>(path);
      print(renderStatus(status, coloursFor(process.stdout)));
    },
  });
}
