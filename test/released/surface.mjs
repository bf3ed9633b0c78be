// All that a program can be written against, a line for each: commands, flags, blueprint keys, routes and JSON fields.
import { once } from 'node:events';
import { get } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';

async function commandsUnder(billet, words) {
  const help = (await billet(...words, '--help')).split(/^Examples?:/m)[0];
  const flags = [...help.matchAll(/^ {2}(?:(-\w), )?(--[\w-]+)/gm)].flatMap(([, ...names]) => names.filter(Boolean));
  const lines = flags.map((flag) => ['billet', ...words, flag].join(' '));
  const listed = help.slice(help.indexOf('\nOptions:'));
  for (const [, name] of listed.matchAll(/^ {2}(?!help )([a-z][\w-]*)(?: \[| <| {2})/gm))
    lines.push(...(await commandsUnder(billet, [...words, name])));
  return lines;
}

/** The path of each key in a JSON Schema. `*` is any name or item. */
function keysIn(schema, root, path, entered = []) {
  if (typeof schema !== 'object' || entered.includes(schema)) return [];
  const inside = (part, step = '') => keysIn(part, root, path + step, [...entered, schema]);
  const referred = schema.$ref?.split('/').reduce((part, name) => (name === '#' ? root : part[name]), root);
  return [
    ...[referred, schema.anyOf, schema.oneOf, schema.allOf, schema.then, schema.else]
      .flat()
      .flatMap((part) => inside(part)),
    ...[schema.items, schema.additionalProperties].flatMap((part) => inside(part, '.*')),
    ...Object.entries(schema.properties ?? {}).flatMap(([name, part]) => [
      `${path}.${name}`,
      ...inside(part, `.${name}`),
    ]),
  ];
}

function routesIn(document) {
  const fieldsOf = (name, { content = {} } = {}) =>
    Object.values(content).flatMap(({ schema }) => keysIn(schema, document, name));
  return Object.entries(document.paths).flatMap(([path, methods]) =>
    Object.entries(methods).flatMap(([method, { parameters = [], requestBody, responses }]) =>
      [
        '',
        ...parameters.flatMap(({ name, in: place }) => (place === 'query' ? ` ?${name}` : [])),
        ...fieldsOf(' request', requestBody),
        ...fieldsOf(' answer', responses[200]),
      ].map((rest) => `${method.toUpperCase()} ${path}${rest}`),
    ),
  );
}

/** `billet` runs the command with `home`, and gives what it printed. */
export async function surfaceOf(billet, home) {
  await billet('controller', 'start');
  const [answer] = await once(
    get({ socketPath: join(home, 'controller/socket'), path: '/v1/openapi.json' }),
    'response',
  );
  const [document, schema] = [await json(answer), JSON.parse(await billet('schema'))];
  const lines = [...(await commandsUnder(billet, [])), ...keysIn(schema, schema, 'blueprint'), ...routesIn(document)];
  return [...new Set(lines)].sort();
}
