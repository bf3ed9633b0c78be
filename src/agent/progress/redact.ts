import type { Mask } from '../../model/util/mask.ts';

interface Told {
  message: string;
  output?: string[];
  children?: Told[];
}

/** Hides secrets in whatever tells of a command's end, before it leaves the machine. */
export function conceal<T extends Told>(told: T, mask: Mask): T {
  if (mask.isEmpty) return told;
  return {
    ...told,
    message: mask.apply(told.message),
    output: told.output?.length ? mask.apply(told.output.join('\n')).split('\n') : told.output,
    children: told.children?.map((child) => conceal(child, mask)),
  };
}
