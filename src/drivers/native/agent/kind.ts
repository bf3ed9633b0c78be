import type { UnitKind } from '../../../agent/unit.ts';

/**
 * billet's own units. This kind also takes units with nothing to run: the built-in `ubuntu` charm, and units with no
 * spec.
 */
export const nativeKind: UnitKind = {
  owns: () => true,
  async load() {
    const { NativeUnit } = await import('./native-unit.ts');
    return (options) => new NativeUnit(options);
  },
};
