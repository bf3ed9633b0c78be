// The hook commands about secrets. Libraries look for the words "not found".
import { isUtf8 } from 'node:buffer';
import { randomBytes } from 'node:crypto';
import type { CharmData, Databag, OwnedSecret } from '../../../../model/blueprint/charm.ts';
import { readDuration } from '../../../../model/util/duration.ts';
import { own, same } from '../../../../model/value.ts';
import type { HookContext } from '../context.ts';
import { BASE64, managedSecrets, ownSecrets, ROTATIONS, readableSecrets, secretUri, textsOf } from '../secrets.ts';
import { asLeader, type Call, fail, type HookCommand, misuse, pairsOf } from './call.ts';
import { RELATION_FLAG, relationOf } from './relations.ts';

const SETTINGS = '[--label LABEL] [--description TEXT] [--expire TIME] [--rotate POLICY] [--owner OWNER] [--file PATH]';
const CONTENT = 'KEY[#base64|#file]=VALUE...';
/** An expiry may be further off than other durations, because no single timer waits for it. */
const MAX_LIFETIME_DAYS = 100 * 365;

/** A secret's id, from `secret:ID` or `secret://MODEL/ID`, or else from its label. */
function idOf(written: string | undefined, label: string | undefined, { state, wanted }: HookContext): string {
  if (written !== undefined) return written.replace(/^.*[:/]/, '');
  if (label === undefined) misuse("give a secret's id or --label");
  const named = [...Object.entries(ownSecrets(state, wanted.spec)), ...Object.entries(state.holdings.tracked)];
  return named.find(([, one]) => one.label === label)?.[0] ?? fail(`secret with label "${label}" not found`);
}

function managed(id: string, context: HookContext): { owner: CharmData; secret: OwnedSecret } {
  const { state, wanted } = context;
  if (!own(ownSecrets(state, wanted.spec), id)) fail(`secret "${id}" not found`);
  const owner = own(state.holdings.secrets, id)
    ? state.holdings
    : asLeader(context, "manage its application's secrets");
  return { owner, secret: owner.secrets[id] as OwnedSecret };
}

function decodeBase64(text: string, key: string): Buffer {
  if (!/^[\w+/\s-]*[=\s]*$/.test(text)) misuse(`the value of "${key}#base64" is not base64`);
  return Buffer.from(text, 'base64');
}

/**
 * Reads a secret's content from a call. Content travels as JSON, so a value that is not UTF-8 is stored as base64 under
 * `KEY#base64`.
 */
async function contentOf(call: Call, { hide }: HookContext): Promise<Databag> {
  const values = new Map<string, Buffer>();
  for (const [written, value] of await pairsOf(call)) {
    const [, key, how] = /^([a-z](?:-?[a-z\d]){2,})(?:#(base64|file))?$/.exec(written) ?? [];
    if (!key) misuse(`key "${written}" not valid: use three or more lower-case letters, digits and "-"`);
    if (how === 'file') values.set(key, await call.read(value));
    else values.set(key, how === 'base64' ? decodeBase64(value, key) : Buffer.from(value));
  }
  const content: Databag = {};
  for (const [key, bytes] of values) {
    if (isUtf8(bytes)) content[key] = bytes.toString();
    else content[key + BASE64] = bytes.toString('base64');
  }
  hide(textsOf(content));
  return content;
}

/** The value of `KEY` or `KEY#base64`: text, or bytes where it is not text. */
function valueIn(content: Databag, asked: string): string | Buffer {
  const wantsBase64 = asked.endsWith(BASE64);
  const key = wantsBase64 ? asked.slice(0, -BASE64.length) : asked;
  const encoded = own(content, key + BASE64);
  if (encoded !== undefined) return wantsBase64 ? encoded : Buffer.from(encoded, 'base64');
  const text = own(content, key) ?? fail(`secret key "${asked}" not found`);
  return wantsBase64 ? Buffer.from(text).toString('base64') : text;
}

function settingsOf({ flags }: Call, id: string, { state, wanted }: HookContext): Partial<OwnedSecret> {
  const { label, description, expire, rotate } = flags;
  if (
    Object.entries(ownSecrets(state, wanted.spec)).some(([other, one]) => label && other !== id && one.label === label)
  )
    fail(`secret with label "${label}" already exists`);
  const settings: Partial<OwnedSecret> = { ...(label && { label }), ...(description && { description }) };
  if (expire !== undefined) {
    const span = readDuration(expire, MAX_LIFETIME_DAYS);
    settings.expires = span ? Date.now() + span : Date.parse(expire);
    if (Number.isNaN(settings.expires)) misuse(`--expire must be a time, or a duration such as 24h, not "${expire}"`);
  }
  if (rotate !== undefined) {
    const every = own(ROTATIONS, rotate);
    if (!every && rotate !== 'never') misuse(`--rotate must be never, ${Object.keys(ROTATIONS).join(', ')}`);
    settings.rotation = every ? { policy: rotate, next: Date.now() + every } : undefined;
  }
  return settings;
}

export const SECRET_COMMANDS: Record<string, HookCommand> = {
  'secret-add': {
    usage: `${SETTINGS} ${CONTENT}`,
    async run(call, context) {
      const { owner = 'application' } = call.flags;
      if (owner !== 'unit' && owner !== 'application') misuse(`--owner must be application or unit, not "${owner}"`);
      const { secrets } =
        owner === 'unit' ? context.state.holdings : asLeader(context, 'add a secret for its application');
      const content = await contentOf(call, context);
      if (Object.keys(content).length === 0) misuse('missing secret value or filename');
      const id = randomBytes(10).toString('hex');
      secrets[id] = { ...settingsOf(call, id, context), latest: 1, revisions: { 1: content }, grants: [] };
      return secretUri(context.wanted.spec, id);
    },
  },
  'secret-set': {
    usage: `${SETTINGS} ID [${CONTENT}]`,
    async run(call, context) {
      const [written, ...args] = call.args;
      const id = idOf(written, undefined, context);
      const { secret } = managed(id, context);
      const settings = settingsOf(call, id, context);
      const content = await contentOf({ ...call, args }, context);
      if (Object.keys(content).length > 0 && !same(content, secret.revisions[secret.latest])) {
        // However often one hook sets a secret, that makes one new revision.
        if (secret.latest === managedSecrets(context.before)[id]?.latest)
          Object.assign(secret, { latest: secret.latest + 1, expires: undefined });
        secret.revisions[secret.latest] = content;
      }
      Object.assign(secret, settings);
    },
  },
  'secret-get': {
    usage: '[--label LABEL] [--peek] [--refresh] [ID] [KEY[#base64]]',
    run({ args, flags }, context) {
      const { state, wanted } = context;
      const isKeyAlone =
        flags.label !== undefined && args.length === 1 && !/^secret:|^[0-9a-f]{20}$/.test(args[0] ?? '');
      const [written, key] = isKeyAlone ? [undefined, args[0]] : args;
      const id = idOf(written, flags.label, context);
      const { latest, revisions } = own(readableSecrets(state, wanted.spec), id) ?? fail(`secret "${id}" not found`);
      const known = state.holdings.tracked[id];
      const revision = known && flags.refresh === undefined && revisions[known.revision] ? known.revision : latest;
      state.holdings.tracked[id] = {
        revision,
        label: own(ownSecrets(state, wanted.spec), id) ? undefined : (flags.label ?? known?.label),
      };
      const content = revisions[flags.peek === undefined ? revision : latest] ?? {};
      return key === undefined ? content : valueIn(content, key);
    },
  },
  'secret-ids': { usage: '', run: (_call, { state }) => Object.keys(managedSecrets(state)) },
  'secret-info-get': {
    usage: '[--label LABEL] [ID]',
    run({ args: [written], flags }, context) {
      const id = idOf(written, flags.label, context);
      const {
        latest,
        label = '',
        description,
        expires,
        rotation,
      } = own(managedSecrets(context.state), id) ?? fail(`secret "${id}" not found`);
      const time = (at: number | undefined): string | undefined =>
        at === undefined ? undefined : new Date(at).toISOString();
      const owner = own(context.state.holdings.secrets, id) ? 'unit' : 'application';
      return {
        [id]: {
          revision: latest,
          label,
          owner,
          description,
          expiry: time(expires),
          rotation: rotation?.policy,
          rotates: time(rotation?.next),
        },
      };
    },
  },
  'secret-grant': {
    usage: `${RELATION_FLAG} [--unit UNIT] ID`,
    run(call, context) {
      const { secret } = managed(idOf(call.args[0], undefined, context), context);
      const grant = { relation: relationOf(call, context).id, unit: call.flags.unit };
      secret.grants = [...secret.grants.filter((other) => !same(other, grant)), grant];
    },
  },
  'secret-revoke': {
    usage: `${RELATION_FLAG} [--app NAME] [--unit UNIT] ID`,
    run(call, context) {
      const { secret } = managed(idOf(call.args[0], undefined, context), context);
      const { relation, app, unit } = call.flags;
      const id = relation === undefined && (app ?? unit) ? undefined : relationOf(call, context).id;
      secret.grants = secret.grants.filter(
        (grant) =>
          (id !== undefined && grant.relation !== id) ||
          (app !== undefined && context.state.seen.relations[grant.relation]?.application !== app) ||
          (unit !== undefined && grant.unit !== unit),
      );
    },
  },
  'secret-remove': {
    usage: '[--revision N] ID',
    run({ args: [written], flags: { revision } }, context) {
      const id = idOf(written, undefined, context);
      const { owner, secret } = managed(id, context);
      if (revision !== undefined && !own(secret.revisions, revision))
        fail(`revision ${revision} of secret "${id}" not found`);
      if (revision !== undefined) delete secret.revisions[revision];
      const left = revision === undefined ? [] : Object.keys(secret.revisions).map(Number);
      if (left.length === 0) delete owner.secrets[id];
      else secret.latest = Math.max(...left);
    },
  },
};
