import { lstatSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { jsonSchema } from '../../../formats/blueprint/schema/json-schema.ts';
import { nameFrom } from '../../../formats/common/names.ts';
import { BilletError, errnoOf, messageOf } from '../../../model/errors.ts';
import { shellWord } from '../../../model/util/shell.ts';
import { LOCATION_TYPES } from '../../../providers/location-types.ts';

const SCHEMA_FILE = 'billet.schema.json';

const SERVER = `// billet gives each unit its address, its ports and its options in the environment.
const { createServer } = require('node:http');

const { BILLET_ADDRESS, BILLET_PORT_HTTP, BILLET_OPTION_GREETING, BILLET_UNIT } = process.env;

createServer((request, response) => {
  console.log(request.method, request.url);
  response.end(\`\${BILLET_OPTION_GREETING} from \${BILLET_UNIT}\\n\`);
}).listen(Number(BILLET_PORT_HTTP), BILLET_ADDRESS);
`;

function starter(name: string): string {
  return `# yaml-language-server: $schema=./${SCHEMA_FILE}
name: ${name}
# Each machine is a directory on this host, unless the first deploy names another place: --location ssh:a,b

inputs:
  greeting: { default: Hello } # change it with --input greeting=Hi

applications:
  web:
    units: 2
    options:
      greeting: "{{ inputs.greeting }}"
    ports: { http: 8080 }
    resources:
      - file: server.cjs # in the unit's own directory
        source: server.cjs # beside this blueprint
        notify: service # restart it when the file changes
    service:
      start: node server.cjs
      ready: { http: / }
`;
}

export async function init(directory: string | undefined = '.'): Promise<void> {
  const name = nameFrom(directory);
  const blueprint = join(directory, 'blueprint.yaml');
  const files = new Map([
    [blueprint, starter(name)],
    [join(directory, 'server.cjs'), SERVER],
    [join(directory, SCHEMA_FILE), `${JSON.stringify(await jsonSchema(LOCATION_TYPES.all))}\n`],
  ]);
  try {
    mkdirSync(directory, { recursive: true });
    const taken = [...files.keys()].find((path) => lstatSync(path, { throwIfNoEntry: false }));
    if (taken)
      throw new BilletError(
        'conflict',
        `cannot write ${taken}: it exists; name another directory, as in "billet init demo"`,
      );
    for (const [path, content] of files) writeFileSync(path, content, { flag: 'wx' });
  } catch (error) {
    if (!errnoOf(error)) throw error;
    throw new BilletError(
      'failed',
      `cannot write a starter in ${directory}: ${messageOf(error)}; name another directory`,
    );
  }
  const next = [`plan ${shellWord(blueprint)}`, `deploy ${shellWord(blueprint)}`, `status ${name}`];
  const commands = next.map((command) => `  billet ${command}\n`).join('');
  process.stdout.write(`Wrote ${blueprint}, its server, and a schema for your editor. Next:\n${commands}`);
}
