import type { ApplicationDetail } from '../../../model/api/details.ts';
import type { Charm } from '../../../model/blueprint/charm.ts';
import { mapValues } from '../../../model/value.ts';

/** In the words of billet's own actions, where a parameter with no default is required. An empty one is not given. */
export function describeActions(charm: Charm | undefined): ApplicationDetail['actions'] {
  return mapValues(charm?.actions ?? {}, ({ description, properties = {}, required = [] }) => ({
    description,
    params: mapValues(properties, (param, name) => ({
      description: param.description,
      default: param.default ?? (required.includes(name) ? undefined : ''),
    })),
  }));
}
