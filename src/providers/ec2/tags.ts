// The tags by which billet recognises what it has created.
import type { Filter, ResourceType, Tag, TagSpecification } from '@aws-sdk/client-ec2';
import type { CloudRequest } from '../common/cloud/cloud.ts';

export const STORE = 'billet:store';
export const TOKEN = 'billet:token';

/** What a resource is created for: one machine, or all the machines with one shared token. */
export interface Owner extends Pick<CloudRequest, 'store' | 'deployment' | 'token'> {
  name: string;
}

export interface Tagged {
  Tags?: Tag[];
}

export function tagsFor({ store, deployment, token, name }: Owner, ...types: ResourceType[]): TagSpecification[] {
  const tags = { Name: name, [STORE]: store, 'billet:deployment': deployment, [TOKEN]: token };
  return types.map((ResourceType) => ({
    ResourceType,
    Tags: Object.entries(tags).map(([Key, Value]) => ({ Key, Value })),
  }));
}

export function tagOf({ Tags }: Tagged, key: string): string | undefined {
  return Tags?.find(({ Key }) => Key === key)?.Value;
}

export function filter(Name: string, ...Values: string[]): Filter {
  return { Name, Values };
}

export function ownedBy({ token }: Owner): Filter {
  return filter(`tag:${TOKEN}`, token);
}

/** Whether the resource has the owner's tags. This is checked before any change, whatever filter found the resource. */
export function isOwnedBy(thing: Tagged, { store, token }: Owner): boolean {
  return tagOf(thing, STORE) === store && tagOf(thing, TOKEN) === token;
}
