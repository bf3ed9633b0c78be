import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect, test } from 'vitest';
import { AT_ONCE, server } from '../deploy/support.ts';
import { newHome } from '../support/home.ts';
import { followEvents, listening, routesOf } from './support.ts';

/** The document lets answers gain fields. Here one that it does not name is an error. */
function closed(document) {
  const isOpen = (part) => part?.type === 'object' && part.properties && !('additionalProperties' in part);
  return JSON.parse(JSON.stringify(document), (_, part) =>
    isOpen(part) ? { ...part, additionalProperties: false } : part,
  );
}

const text = (greeting) =>
  JSON.stringify({
    name: 'app',
    inputs: { password: { secret: true } },
    applications: {
      web: server({
        env: { GREETING: greeting, PASSWORD: '{{ inputs.password }}' },
        service: { start: 'exec node server.cjs', alive: { http: '/', every: '100ms', failures: 1000 } },
        rollout: AT_ONCE,
        actions: { greet: { run: 'echo "hello $BILLET_PARAM_WHO"', params: { who: { default: 'you' } } } },
        metrics: { load: { command: 'echo 7', every: '100ms' } },
      }),
    },
  });

test('a client can do everything from the OpenAPI document, and each answer is as it says', async () => {
  const home = newHome();
  const api = await listening(home);
  const document = (await api.ask('GET /v1/openapi.json')).json;
  const ajv = new Ajv2020({ strict: false }).addSchema(closed(document), 'api');
  const check = ({ $ref }, value) =>
    expect(ajv.validate(`api${$ref}`, value), `${$ref}: ${ajv.errorsText()}`).toBe(true);
  const values = { name: 'app', application: 'web', number: '0', secret: 'password', token: 'other' };
  const unused = new Set(routesOf(document, values).map(({ operationId }) => operationId));
  const call = async (operationId, body) => {
    const { at, responses } = routesOf(document, values).find((route) => route.operationId === operationId);
    const answer = await api.ask(at, body);
    expect(answer.status, answer.text).toBe(200);
    unused.delete(operationId);
    const [[type, { schema }]] = Object.entries(responses[200].content);
    expect(answer.headers['content-type']).toContain(type);
    if (type === 'text/plain') return answer.text;
    const parts = answer.json
      ? [answer.json]
      : answer.text
          .trim()
          .split('\n')
          .map((line) => JSON.parse(line));
    for (const part of parts) check(schema, part);
    return answer.json ?? parts;
  };
  const complete = async (operationId, body) => {
    values.id = (await call(operationId, body)).operation;
    const events = await call('followOperation');
    expect(events.at(-1).operation).toMatchObject({ state: 'done', by: 'ci' });
    return events;
  };
  const stream = await followEvents(api);

  const mistake = await api.ask('POST /v1/blueprints/read', { text: 'name: app\napplications:\n  web:\n    unitz: 1' });
  check({ $ref: '#/components/schemas/Failure' }, mistake.json);
  expect(mistake.json.error.problems).toMatchObject([{ position: { line: 4, column: 5 } }]);
  await complete('deploy', await call('readBlueprint', { text: text('one'), inputs: { password: '@not-a-file' } }));
  expect(await call('getSecret')).toEqual({ value: '@not-a-file' });
  const second = await call('readBlueprint', { text: text('two') });
  expect((await call('plan', second)).restarts).toEqual(['web/0']);
  await complete('deploy', second);
  expect((await call('planRollback')).restarts).toEqual(['web/0']);
  await complete('rollback');
  await complete('switchServices', { verb: 'restart', targets: [] });
  await complete('edit', { edit: { kind: 'add-unit', application: 'web', count: 1 } });
  const job = await complete('startJob', { target: 'web/0', detach: false, job: { kind: 'run', action: 'greet' } });
  expect(job).toContainEqual(expect.objectContaining({ kind: 'output', text: 'hello you\n' }));
  values.id = (
    await call('startJob', { target: 'web/0', job: { kind: 'exec', command: ['sleep', '600'], timeout: 600_000 } })
  ).operation;
  await call('cancel');
  expect((await call('getOperation')).message).toBe('on request of ci');
  await call('pause');
  await complete('resume');

  await expect
    .poll(() => call('getUnit'))
    .toMatchObject({
      processes: [{ main: true, command: 'node server.cjs' }],
      probes: [
        { name: 'ready', last: { passed: true } },
        { name: 'alive', last: { passed: true } },
      ],
      samples: { load: expect.arrayContaining([{ at: expect.any(Number), value: 7 }]) },
    });
  expect((await call('getApplication')).actions).toEqual({ greet: { params: { who: { default: 'you' } } } });
  expect(await call('getMetrics')).toContain('billet_units{deployment="app",application="web",state="ready"} 2\n');
  for (const name of [
    'listDeployments',
    'getStatus',
    'getLogs',
    'listRevisions',
    'getSettings',
    'listLocations',
    'audit',
    'listOperations',
  ])
    await call(name);
  await call('createToken', { name: 'other', role: 'viewer' });
  for (const name of [
    'listTokens',
    'revokeToken',
    'createConsoleLink',
    'getCaller',
    'closeSession',
    'getHealth',
    'getController',
    'getOpenApi',
  ])
    await call(name);
  await call('listMissingFiles', { hashes: ['0'.repeat(64)] });

  const { token } = await call('destroy');
  await complete('destroy', { approve: token });
  for (const { id: _, ...event } of stream.events) check({ $ref: '#/components/schemas/Event' }, event);
  expect(new Set(stream.events.map(({ kind }) => kind)).size).toBeGreaterThanOrEqual(6);
  // Other tests reach these.
  expect([...unused].sort()).toEqual([
    'followEvents',
    'getShellCommand',
    'listen',
    'openSession',
    'stopListening',
    'uploadFile',
  ]);
});

test('pasted text can use the built-in recipes', async () => {
  const api = await listening(newHome());
  const { status, json } = await api.ask('POST /v1/blueprints/read', {
    text: 'applications: { db: { recipe: postgresql, options: { password: p } } }',
    name: 'app',
  });
  expect(status, JSON.stringify(json)).toBe(200);
  expect(json.blueprint.applications.db.definition.ports).toMatchObject([{ port: 5432 }]);
});
