import { Hono } from 'hono';
import { stream } from 'hono/streaming';
import { cancel } from '../controller/cancel.ts';
import type { Controller } from '../controller/controller.ts';
import { deploy, settingsOf } from '../controller/deploy.ts';
import { destroy } from '../controller/destroy.ts';
import { edit } from '../controller/edit.ts';
import { readLogs } from '../controller/logs.ts';
import { pause, resume } from '../controller/pause.ts';
import { preview } from '../controller/preview.ts';
import { historyOf, rollback } from '../controller/revisions.ts';
import { showSecret } from '../controller/secrets.ts';
import { switchServices } from '../controller/services.ts';
import { readMetrics, statusOf } from '../controller/status.ts';
import { type ErrorCode, isBilletError, messageOf, type Problem } from '../model/errors.ts';
import { type App, body, type Call, lend, named, parse } from './call.ts';
import { addMachineRoutes } from './machine-routes.ts';
import * as schemas from './schemas.ts';

const HTTP_STATUS = { invalid: 400, 'not-found': 404, conflict: 409, failed: 500, unavailable: 503 } as const;

export function routes(controller: Controller): App {
  const { world } = controller;
  const app: App = (new Hono() as App).basePath('/v1');

  const describe = (error: unknown): { code: ErrorCode; problems: Problem[] } => {
    if (isBilletError(error)) return { code: error.code, problems: error.problems };
    world.log.error({ err: error }, 'request failed');
    return {
      code: 'failed',
      problems: [{ message: `internal error: ${messageOf(error)}; the controller's log has more` }],
    };
  };
  app.onError((error, call) => {
    const described = describe(error);
    return call.json({ error: described }, HTTP_STATUS[described.code]);
  });

  /** Answers with a JSON value to a line. An error after the first of them is the last. */
  const lines = (
    call: Call,
    produce: (send: (value: object) => Promise<void>, signal: AbortSignal) => Promise<void>,
  ): Response => {
    call.header('content-type', 'application/x-ndjson');
    return stream(call, async (output) => {
      const gone = new AbortController();
      output.onAbort(() => gone.abort());
      const send = async (value: object): Promise<void> => void (await output.writeln(JSON.stringify(value)));
      await produce(send, gone.signal).catch((error) => send({ kind: 'error', error: describe(error) }));
    });
  };

  app.get('/controller', (call) => call.json({ pid: process.pid, build: world.agent.build }));

  app.post('/blobs/missing', async (call) => {
    const { hashes } = await body(call, schemas.hashList);
    return call.json(await world.store.blobs.missing(hashes, world.clock.now()));
  });
  app.put('/blobs/:sha256', async (call) => {
    await world.store.blobs.put(call.req.param('sha256'), call.env.incoming, world.clock.now());
    return call.json({});
  });

  app.post('/plan', async (call) => {
    const request = await body(call, schemas.deployRequest);
    const { name, location } = request.blueprint;
    return call.json(await preview(await lend(call, controller.place(name), location.type), request));
  });
  app.post('/deploy', async (call) => {
    const request = await body(call, schemas.deployRequest);
    const { name, location } = request.blueprint;
    return call.json(await deploy(await lend(call, controller.place(name), location.type), request));
  });

  app.get('/deployments', async (call) => call.json(await controller.list()));
  app.get('/deployments/:name', async (call) => {
    const deployment = await named(controller, call);
    return call.json(statusOf(deployment, await readMetrics(deployment)));
  });
  app.get('/deployments/:name/settings', async (call) => {
    const { ledger, name } = await named(controller, call);
    return call.json(settingsOf(ledger, name) as object);
  });
  app.get('/deployments/:name/logs', async (call) => {
    const deployment = await named(controller, call);
    const { target, ...rest } = parse(schemas.logQuery, call.req.query());
    return lines(call, async (send, signal) => {
      for await (const piece of readLogs(deployment, { ...rest, targets: target ? [target] : [] }, signal))
        await send(piece);
    });
  });
  app.get('/deployments/:name/revisions', async (call) => {
    const { ledger, name } = await named(controller, call);
    return call.json(historyOf(ledger, name));
  });
  app.get('/deployments/:name/secrets/:secret', async (call) =>
    call.json({ value: showSecret((await named(controller, call)).ledger, world.vault, call.req.param('secret')) }),
  );
  app.post('/deployments/:name/rollback', async (call) =>
    call.json(await rollback(await named(controller, call), await body(call, schemas.rollbackRequest))),
  );
  app.post('/deployments/:name/pause', async (call) =>
    call.json(await pause(await named(controller, call)).then(() => ({}))),
  );
  app.post('/deployments/:name/resume', async (call) => call.json(await resume(await named(controller, call))));
  app.post('/deployments/:name/edit', async (call) =>
    call.json(await edit(await named(controller, call), await body(call, schemas.editRequest))),
  );
  app.post('/deployments/:name/destroy', async (call) =>
    call.json(await destroy(await named(controller, call), await body(call, schemas.destroyRequest))),
  );
  app.post('/deployments/:name/services', async (call) =>
    call.json(await switchServices(await named(controller, call), await body(call, schemas.servicesRequest))),
  );
  app.post('/deployments/:name/jobs', async (call) =>
    call.json(await (await named(controller, call)).jobs.start(await body(call, schemas.jobRequest))),
  );

  app.get('/operations', async (call) => call.json(await controller.operations(call.req.query('deployment'))));
  app.get('/operations/:id', async (call) => call.json((await controller.operation(call.req.param('id'))) as object));
  app.get('/operations/:id/events', (call) =>
    lines(call, (send, signal) => controller.watch(call.req.param('id'), send, signal)),
  );
  app.post('/operations/:id/cancel', async (call) => {
    const { id, deployment } = await controller.operation(call.req.param('id'));
    return call.json(await cancel(controller.place(deployment), id));
  });
  addMachineRoutes(app, controller);
  return app;
}
