// The routes that reach past the records, to the machines themselves.
import * as z from 'zod';
import { audit } from '../controller/audit.ts';
import type { Controller } from '../controller/controller.ts';
import { recordOf } from '../controller/lookup.ts';
import { shellFor } from '../controller/shell.ts';
import { type App, body, lend, named } from './call.ts';

const shellRequest = z.object({ target: z.string().min(1), command: z.array(z.string()), terminal: z.boolean() });

export function addMachineRoutes(app: App, controller: Controller): void {
  app.get('/audit', async (call) => {
    for (const place of controller.places()) {
      const { location } = recordOf(place.ledger) ?? place.ledger.all('tombstones')[0] ?? {};
      if (location) await lend(call, place, location.type);
    }
    return call.json(await audit(controller, call.req.raw.signal));
  });
  app.post('/deployments/:name/shell', async (call) =>
    call.json(shellFor(await named(controller, call), await body(call, shellRequest))),
  );
}
