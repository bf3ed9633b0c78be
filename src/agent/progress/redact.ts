import type { Mask } from '../../model/util/mask.ts';

interface Outcome {
  message: string;
  output?: string[];
  children?: Outcome[];
}

/** Masks secrets in the message and output of a task or result, before they leave the machine. */
export function redact<T extends Outcome>(outcome: T, mask: Mask): T {
  if (mask.isEmpty) return outcome;
  return {
    ...outcome,
    message: mask.apply(outcome.message),
    output: outcome.output?.length ? mask.apply(outcome.output.join('\n')).split('\n') : outcome.output,
    children: outcome.children?.map((child) => redact(child, mask)),
  };
}
