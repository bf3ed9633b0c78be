import { fail } from '../errors.ts';
import { compare } from '../values/compare.ts';
import { literal } from '../values/display.ts';
import { describeKind, flatten, Hash, isTruthy, unique, type Val } from '../values/value.ts';

/** Combines the values found for a key, which come highest level first, and perhaps lazily. */
type Merge = (values: Iterable<Val>, key: string) => Val | undefined;

/** Takes a strategy's name, or a hash with `strategy` and its options. */
export function mergeOf(setting: Val): Merge {
  const options = setting instanceof Hash ? setting : Hash.of({ strategy: setting ?? 'first' });
  const strategy = options.get('strategy') ?? null;
  if (strategy === 'first') {
    return ([first]) => first;
  }
  const combine = combinerOf(strategy, options);
  return (found, key) => {
    const values = [...found];
    return values.length === 0 ? undefined : combine(values, key);
  };
}

function combinerOf(strategy: Val, options: Hash): (values: Val[], key: string) => Val {
  const wrong = (key: string, value: Val): never =>
    fail(`cannot make a ${strategy} merge of '${key}': one of its values is ${describeKind(value)}`);
  if (strategy === 'unique') {
    return (values, key) =>
      unique(flatten(values.map((value) => (value instanceof Hash && values.length > 1 ? wrong(key, value) : value))));
  }
  if (strategy === 'hash') {
    return (values, key) =>
      values.reduce((high, low) => {
        if (!(high instanceof Hash)) return wrong(key, high);
        return low instanceof Hash ? low.merge(high) : wrong(key, low);
      });
  }
  if (strategy === 'deep') return (values) => values.reduce((high, low) => deepMerge(high, low, options));
  return fail(`${literal(strategy)} is not a way to merge; choose first, unique, hash or deep`);
}

function deepMerge(high: Val, low: Val, options: Hash): Val {
  if (high === null) return low;
  if (!isTruthy(low)) return high;
  const prefix = options.get('knockout_prefix');
  const knocksOut = (item: Val): item is string =>
    typeof prefix === 'string' && typeof item === 'string' && item.startsWith(prefix);
  if (high instanceof Hash && low instanceof Hash) {
    const merged = new Hash(low.entries());
    for (const [key, value] of high.entries())
      merged.set(key, deepMerge(value, isTruthy(low.get(key)) ? (low.get(key) as Val) : value, options));
    return merged;
  }
  if (!Array.isArray(high)) return knocksOut(high) ? '' : high;
  const kept = high.filter((item) => !knocksOut(item));
  if (!Array.isArray(low)) return kept;
  const removed = high.filter(knocksOut).flatMap((item) => [item, item.slice(String(prefix).length)]);
  const rest = removed.includes('') ? [] : low.filter((item) => !removed.includes(item as string));
  const pairwise =
    isTruthy(options.get('merge_hash_arrays')) && [...kept, ...rest].every((item) => item instanceof Hash);
  const merged = pairwise
    ? [...rest.map((item, index) => deepMerge(kept[index] ?? null, item, options)), ...kept.slice(rest.length)]
    : unique([...rest, ...kept]);
  return isTruthy(options.get('sort_merged_arrays')) ? merged.sort(compare) : merged;
}
