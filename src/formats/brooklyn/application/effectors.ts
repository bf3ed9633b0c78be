// Translates effectors into actions, and sensors into metrics, actions and exports.
import { variableFor } from '../../../model/blueprint/workload.ts';
import { quote } from '../../problems/problems.ts';
import { entriesOf, get, type Place, textOf } from '../../yaml/node.ts';
import type { Attachment } from '../entities/entity.ts';
import { type Entity, subtree, titleOf } from '../entities/entity.ts';
import { keyName } from '../names.ts';
import { at, type Tree } from '../native-tree.ts';
import { attempt, recover, refuse } from '../refusal.ts';
import { type Found, nativeTime, settingOf, textIn, timeIn } from '../values/config.ts';
import { entriesIn, type Lazy, nativeOf, partsOf } from '../values/results.ts';
import { publishedBy, publisherOf, sensorOf } from '../values/sensors.ts';
import { View } from '../values/view.ts';
import { Variables } from './script.ts';
import type { Software, Wrap } from './software.ts';

const NUMERIC = /^(java\.lang\.)?(int(eger)?|long|short|float|double|number)$/i;
const JSON_PATH = /^\$?(\.?[\w-]+|\.?\[(\d+|'[^'.]+'|"[^".]+")\])*$/;

/** The entities on whose machines an attachment of `owner` runs. */
function targetsOf(view: View, owner: Entity, attachment: Attachment): Entity[] {
  const found = settingOf(view, attachment, 'executionTarget');
  const target = textIn(found)?.toLowerCase() ?? 'entity';
  if (found && !['entity', 'members', 'children'].includes(target))
    refuse(found.place, '"executionTarget" must be ENTITY, MEMBERS or CHILDREN');
  const entities = target === 'entity' ? [owner] : owner.children;
  return entities.flatMap((entity) => view.translation.layout?.around(entity)?.entity ?? []);
}

function runsOnMachine({ type }: Attachment): boolean {
  return /^(SshCommand|HttpRequest)/.test(type);
}

export class Effectors {
  readonly actions: Record<string, Tree> = {};
  readonly metrics: Record<string, Tree> = {};
  readonly exports: Record<string, Tree> = {};
  exportsPolledSensor = false;
  readonly #software: Software;

  /** `scaleBy` is a sensor that must be a metric, whatever its type. */
  constructor(software: Software, scaleBy: string | undefined) {
    this.#software = software;
    const { view, entity, problems } = software;
    for (const owner of subtree(view.translation.root)) {
      for (const attachment of owner.attachments.filter(runsOnMachine)) {
        attempt(problems, () => {
          if (!targetsOf(view, owner, attachment).includes(entity)) return;
          const name = textIn(this.#required(attachment, 'name')) ?? '';
          if (attachment.type === 'SshCommandEffector') this.actions[keyName(name)] = this.#effector(attachment);
          else if (attachment.type === 'HttpRequestSensor') this.metrics[keyName(name)] = this.#httpSensor(attachment);
          else this.#commandSensor(attachment, name, name === scaleBy);
        });
      }
    }
    for (const attachment of entity.attachments.filter((each) => !runsOnMachine(each))) this.#exportUnread(attachment);
  }

  /** Exports a sensor that another application reads. */
  export(entity: Entity, sensor: string): void {
    const { view, problems } = this.#software;
    attempt(problems, () => {
      const publisher = publisherOf(view, entity, sensor);
      const place = publisher?.place ?? entity.place;
      const isPolled = publisher?.type === 'SshCommandSensor';
      this.exportsPolledSensor ||= isPolled;
      this.exports[keyName(sensor)] ??= isPolled
        ? at(place, { command: this.#poll(publisher, untilReady) })
        : at(place, nativeOf(sensorOf(view, entity, sensor, place)));
    });
  }

  /**
   * Exports a sensor that nothing reads yet, for whoever edits the converted blueprint, unless that would add a
   * relation or an input.
   */
  #exportUnread(attachment: Attachment): void {
    const { view, entity, application } = this.#software;
    const scratch = new View(view.translation, application);
    const sensor = recover(
      () => {
        const name = publishedBy(scratch, attachment);
        if (name !== undefined) partsOf(sensorOf(scratch, entity, name, attachment.place));
        return name;
      },
      () => undefined,
    );
    const isFree = scratch.needs.length === 0 && [...scratch.inputs].every((input) => view.inputs.has(input));
    if (sensor !== undefined && isFree && !/password/i.test(attachment.type)) this.export(entity, sensor);
  }

  #required(attachment: Attachment, key: string): Found {
    return (
      settingOf(this.#software.view, attachment, key) ?? refuse(attachment.place, `a ${attachment.type} needs "${key}"`)
    );
  }

  #variablesOf(attachment: Attachment): Map<string, Lazy> {
    const found = settingOf(this.#software.view, attachment, 'shell.env');
    return found ? entriesIn(found.result, found.place) : new Map();
  }

  #script(attachment: Attachment, settings: string[], env: Variables, wrap?: Wrap): Tree {
    const software = this.#software;
    const directory = settingOf(software.view, attachment, 'executionDir');
    const lines = [...settings, software.enter('run')];
    if (directory) {
      const [first, ...rest] = partsOf(directory.result);
      const path = [typeof first === 'string' ? first.replace(/^~(?=\/|$)/, '$HOME') : (first ?? ''), ...rest];
      lines.push(env.script(['mkdir -p "', ...path, '" && cd "$_"\n'], directory.place));
    }
    return software.script(this.#required(attachment, 'command'), lines.join(''), env, wrap) ?? 'true';
  }

  #effector(attachment: Attachment): Tree {
    const { view, problems } = this.#software;
    const env = new Variables(this.#software.env);
    env.setAll(this.#variablesOf(attachment), problems);
    const declared = attachment.config.get('parameters');
    const parameters = entriesOf(declared?.node);
    const params = parameters.map(({ name, key, value }) => {
      const fallback = value.kind === 'scalar' ? undefined : (get(value, 'defaultValue') ?? get(value, 'default'));
      const given = declared && fallback && nativeOf(view.evaluate({ ...declared, node: fallback }));
      const description = textOf(get(value, 'description'))?.trim();
      // Brooklyn lets any parameter be left out.
      return [keyName(name), at(key, { description, default: given ?? '' })];
    });
    const settings = parameters.map(
      ({ name }) => `export ${variableOf(name)}="$${variableFor('PARAM', keyName(name), '')[0]}"\n`,
    );
    const run = this.#script(attachment, settings, env);
    const description = textIn(settingOf(view, attachment, 'description'))?.trim();
    return at(attachment.place, { description, params: Object.fromEntries(params), env: env.tree, run });
  }

  #poll(attachment: Attachment, wrap?: Wrap): Tree {
    const { env } = this.#software;
    const settings = [...this.#variablesOf(attachment)].map(([name, { get, place }]) =>
      env.assignment(name, get(), place),
    );
    return this.#script(attachment, settings, env, wrap);
  }

  #every(attachment: Attachment): string | undefined {
    return nativeTime(timeIn(settingOf(this.#software.view, attachment, 'period')));
  }

  /**
   * Translates a command sensor. A metric holds only a number, so a sensor that may give text also becomes an action.
   */
  #commandSensor(attachment: Attachment, name: string, isScaledBy: boolean): void {
    const type = textIn(settingOf(this.#software.view, attachment, 'targetType'));
    const isNumber = isScaledBy || NUMERIC.test(type ?? '');
    const command = this.#poll(attachment);
    if (isNumber || !type)
      this.metrics[keyName(name)] = at(attachment.place, { command, every: this.#every(attachment) });
    if (!isNumber) this.actions[keyName(name)] ??= { description: `Prints the sensor ${name}.`, run: command };
  }

  #httpSensor(attachment: Attachment): Tree {
    const { view, problems } = this.#software;
    const type = settingOf(view, attachment, 'targetType');
    if (type && !NUMERIC.test(textIn(type) ?? '')) {
      problems.warn(type.place, 'this sensor is left out, since a metric can only be a number');
      return undefined;
    }
    const path = settingOf(view, attachment, 'jsonPath');
    const json = path && jsonPathOf(textIn(path) ?? '', path.place);
    const { result, place } = this.#required(attachment, 'uri');
    return at(attachment.place, { url: at(place, nativeOf(result)), json, every: this.#every(attachment) });
  }
}

/**
 * Wraps a script to poll until it prints a value, as Brooklyn does. billet reads an export only once, as the service
 * comes up.
 */
function untilReady(script: string): string {
  return `sensor() {\n${script.trimEnd()}\n}\nuntil value=$(sensor) && [ -n "$value" ]; do sleep 1; done\nprintf '%s\\n' "$value"\n`;
}

function variableOf(parameter: string): string {
  return parameter.replace(/\W|^(?=\d)/g, '_');
}

function jsonPathOf(path: string, place: Place): string | undefined {
  if (path.includes('..') || !JSON_PATH.test(path.replace(/[\w-]+/g, (word) => (/^\d+$/.test(word) ? '0' : 'a'))))
    refuse(place, `cannot follow ${quote(path)}: a path can have only keys and indexes, as in $.queues[0].size`);
  return path.match(/(?<=['"])[^'"\]]+(?=['"]\])|[\w-]+/g)?.join('.');
}

export function checkTargets(view: View, owner: Entity): void {
  const { problems } = view.translation;
  for (const attachment of owner.attachments.filter(runsOnMachine)) {
    if (attempt(problems, () => targetsOf(view, owner, attachment))?.length === 0)
      problems.warn(attachment.place, `this ${attachment.type} is left out, since ${titleOf(owner)} has no machine`);
  }
}
