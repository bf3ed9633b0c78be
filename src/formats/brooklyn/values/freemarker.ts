// Translates the simple part of FreeMarker: `${…}` with a name, a default and no logic.
import { own } from '../../../model/value.ts';
import { quote } from '../../problems/problems.ts';
import type { Place, Scalar } from '../../yaml/node.ts';
import { refuse } from '../refusal.ts';
import { entriesIn, filtered, isNothing, known, type Part, partsOf, type Result, textFrom } from './results.ts';

interface Model {
  config(key: string, place: Place): Result;
  sensor(name: string, place: Place): Result;
}

const TEXT = `"[^"]*"|'[^']*'`;
const PIECE = new RegExp(
  String.raw`^\s*(?:\[#ftl[^\]]*\]|<#ftl[^>]*>)[ \t]*\n?|<#--.*?-->|\[#--.*?--\]|(?<directive>[<[]\/?[#@][a-z]\w*)|\$\{(?<inner>(?:${TEXT}|[^}"'])*)\}`,
  'gs',
);
const LITERAL = new RegExp(`^r?(${TEXT})$`);
const LOOK_UP = new RegExp(
  String.raw`^\(?(?<path>[\w.]+)(?:\[(?<key>${TEXT})\])?\)?(?:\?(?:c|string))?(?<bang>!(?<fallback>${TEXT}|\d+)?)?(?:\?(?:c|string))?$`,
);
const SENSORS: Record<string, string> = {
  'entity.id': 'entity.id',
  'entity.applicationId': 'application.id',
  'driver.runDir': 'run.dir',
  'driver.installDir': 'install.dir',
  'driver.expandedInstallDir': 'install.dir',
  ...Object.fromEntries(
    ['driver.hostname', 'driver.address', 'driver.subnetHostname', 'driver.subnetAddress'].map((path) => [
      path,
      'host.address',
    ]),
  ),
  'location.address.hostAddress': 'host.address',
  'location.address.hostName': 'host.address',
};
const ADVICE = "a template can only look up config['KEY'], attribute['NAME'] and its substitutions";

function unquoted(text: string): string {
  return text.replace(/^(["'])(.*)\1$/s, '$2');
}

function interpolate(inner: string, substitutions: Result, model: Model, place: Place): Result {
  const [, literal] = LITERAL.exec(inner) ?? [];
  if (literal) return known(unquoted(literal), place);
  const { path = '', key, bang, fallback = '' } = LOOK_UP.exec(inner)?.groups ?? {};
  const [root = '', ...steps] = path.split('.');
  const name = key ? unquoted(key) : steps.join('.');
  const sensor = root === 'attribute' ? name : own(SENSORS, path);
  const value =
    entriesIn(substitutions, place).get(path)?.get() ??
    (root === 'config' ? model.config(name, place) : sensor && model.sensor(sensor, place));
  if (!value) return refuse(place, `cannot translate ${quote(`\${${inner}}`)}: ${ADVICE}`);
  const instead = unquoted(fallback);
  if (isNothing(value))
    return bang ? known(instead, place) : refuse(place, `${quote(name)} has no value; set it, or add !"DEFAULT"`);
  if (!instead || value.kind !== 'text') return value;
  return filtered(value, `default: ${JSON.stringify(instead)}, allow_false: true`, (given) => given ?? instead);
}

export function fillFreemarker(node: Scalar, substitutions: Result, model: Model): Result {
  const { text, origin, offset } = node;
  const parts: Part[] = [];
  let end = 0;
  for (const { 0: whole, index, groups: { directive, inner } = {} } of text.matchAll(PIECE)) {
    // An offset into the text is exact only if the template is a file of its own.
    const place = { origin, offset: origin.text === text ? index : offset };
    if (directive) refuse(place, `cannot translate the directive ${quote(directive)}: ${ADVICE}`);
    parts.push(text.slice(end, index));
    if (inner !== undefined) parts.push(...partsOf(interpolate(inner.trim(), substitutions, model, place)));
    end = index + whole.length;
  }
  return textFrom([...parts, text.slice(end)]);
}
