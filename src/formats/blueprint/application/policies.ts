// Reads an application's `rollout`, `heal` and `scale`.
import { DEFAULT_ROLLOUT, type Policies, type Rollout, type Scale } from '../../../model/blueprint/policies.ts';
import { type Edge, reportCycles } from '../../problems/cycles.ts';
import { type Problems, quote } from '../../problems/problems.ts';
import { unknown } from '../../problems/suggest.ts';
import { entriesOf, get, itemsOf, type Node, textOf } from '../../yaml/node.ts';
import { duration, durationOrZero, number, text } from '../../yaml/scalars.ts';
import { batch, onFailure, units } from '../schema/schema.ts';
import type { Scope } from '../templates/scope.ts';

const HEAL_AFTER_MS = 300_000;
const COOLDOWN_MS = 60_000;

export function readPolicies(body: Node, scope: Scope): Policies {
  const [rollout, heal, scale] = ['rollout', 'heal', 'scale'].map((key) => get(body, key));
  return {
    ...(rollout && { rollout: readRollout(rollout, scope) }),
    ...(heal?.kind === 'mapping' && { heal: { after: scope.setting(heal, 'after', duration) ?? HEAL_AFTER_MS } }),
    ...(scale && { scale: readScale(scale, body, scope) }),
  };
}

function readRollout(node: Node, scope: Scope): Rollout {
  const failure = scope.setting(node, 'on-failure', onFailure);
  const stableFor = scope.setting(node, 'stable-for', durationOrZero);
  const canary = scope.setting(node, 'canary', batch);
  return {
    batch: scope.setting(node, 'batch', batch) ?? DEFAULT_ROLLOUT.batch,
    drainTimeout: scope.setting(node, 'drain-timeout', duration) ?? DEFAULT_ROLLOUT.drainTimeout,
    after: itemsOf(get(node, 'after')).flatMap((item) => textOf(item) ?? []),
    ...(stableFor !== undefined && { stableFor }),
    ...(canary && { canary }),
    ...(failure && { onFailure: failure }),
  };
}

function readScale(node: Node, body: Node, scope: Scope): Scale | undefined {
  const { problems } = scope;
  const missing = ['max', 'metric', 'above', 'below'].filter((key) => !get(node, key));
  if (missing.length > 0 && !problems.has(node) && !problems.within(node))
    problems.add(node, `"scale" needs ${missing.map(quote).join(', ')}`);
  const min = scope.setting(node, 'min', units) ?? 1;
  const max = scope.setting(node, 'max', units);
  const metric = scope.setting(node, 'metric', text);
  const above = scope.setting(node, 'above', number);
  const below = scope.setting(node, 'below', number);
  if (max === undefined || metric === undefined || above === undefined || below === undefined) return undefined;

  const metrics = entriesOf(get(body, 'metrics')).map(({ name }) => name);
  if (!metrics.includes(metric))
    problems.add(get(node, 'metric'), unknown('metric', metric, metrics, 'name it under "metrics"'));
  if (min < 1)
    problems.add(get(node, 'min'), '"min" must be 1 or more, since with no unit there is nothing to measure');
  if (max < min) problems.add(get(node, 'max'), `"max" must be at least "min", which is ${min}`);
  if (below >= above) problems.add(get(node, 'below'), `"below" must be less than "above", which is ${above}`);
  return { min, max, metric, above, below, cooldown: scope.setting(node, 'cooldown', duration) ?? COOLDOWN_MS };
}

/** Checks what each application's `rollout.after` names. */
export function checkRolloutOrder(bodies: Map<string, Node>, problems: Problems): void {
  const edges: Edge[] = [];
  for (const [from, body] of bodies) {
    for (const place of itemsOf(get(get(body, 'rollout'), 'after'))) {
      const to = textOf(place) ?? '';
      if (bodies.has(to)) edges.push({ from, to, place });
      else problems.add(place, unknown('application', to, [...bodies.keys()]));
    }
  }
  reportCycles(edges, problems, (path) => `rollouts wait for each other in a cycle: ${path}; remove one "after"`);
}
