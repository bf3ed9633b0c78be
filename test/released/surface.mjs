// All that a program can be written against, a line for each: commands, flags, blueprint keys, routes and JSON fields,
// with the types and the fixed values of each.
import { once } from 'node:events';
import { get } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';

/** The help of the command that `words` name and of each below it, as pairs of a command line and its help. */
export async function helpPages(billet, words = []) {
  const help = await billet(...words, '--help');
  const pages = [[['billet', ...words].join(' '), help]];
  const listed = withoutExamples(help).slice(help.indexOf('\nOptions:'));
  for (const [, name] of listed.matchAll(/^ {2}(?!help )([a-z][\w-]*)(?: \[| <| {2})/gm))
    pages.push(...(await helpPages(billet, [...words, name])));
  return pages;
}

const withoutExamples = (help) => help.split(/^Examples?:/m)[0];

/** A command's flags, and the values that are offered as choices for a flag or an argument. */
function flagsIn([command, help]) {
  const lines = [];
  // An entry starts at the third column, and goes on over the lines that are indented further.
  for (const [entry] of withoutExamples(help).matchAll(/^ {2}\S.*(?:\n {3}.*)*/gm)) {
    const [, short, long] = /^ {2}(?:(-\w), )?(--[\w-]+)/.exec(entry) ?? [];
    for (const flag of [short, long].filter(Boolean)) lines.push(`${command} ${flag}`);
    const [, choices = ''] = /\(choices:((?:\s+"[^"]*",?)+)/.exec(entry) ?? [];
    const name = long ?? `<${entry.trim().split(' ')[0]}>`;
    for (const [choice] of choices.matchAll(/"[^"]*"/g)) lines.push(`${command} ${name} = ${choice}`);
  }
  return lines;
}

/** The path of each key in a JSON Schema, alone, with each of its types and with each fixed value. `*` is any name or item. */
function keysIn(schema, root, path, entered = []) {
  if (typeof schema !== 'object' || entered.includes(schema)) return [];
  const inside = (part, step = '') => keysIn(part, root, path + step, [...entered, schema]);
  const referred = schema.$ref?.split('/').reduce((part, name) => (name === '#' ? root : part[name]), root);
  const values = schema.enum ?? ('const' in schema ? [schema.const] : []);
  return [
    ...[schema.type ?? []].flat().map((type) => `${path}: ${type}`),
    ...values.map((value) => `${path} = ${JSON.stringify(value)}`),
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
        ...parameters
          .filter((parameter) => parameter.in === 'query')
          .flatMap(({ name, schema }) => [` ?${name}`, ...keysIn(schema, document, ` ?${name}`)]),
        ...fieldsOf(' request', requestBody),
        ...fieldsOf(' answer', responses[200]),
      ].map((rest) => `${method.toUpperCase()} ${path}${rest}`),
    ),
  );
}

/** `billet` runs the command with `home`, and gives what it printed. `pages` is what `helpPages` gives. */
export async function surfaceOf(billet, home, pages) {
  await billet('controller', 'start');
  const [answer] = await once(
    get({ socketPath: join(home, 'controller/socket'), path: '/v1/openapi.json' }),
    'response',
  );
  const [document, schema] = [await json(answer), JSON.parse(await billet('schema'))];
  const lines = [...pages.flatMap(flagsIn), ...keysIn(schema, schema, 'blueprint'), ...routesIn(document)];
  return [...new Set(lines)].sort();
}
